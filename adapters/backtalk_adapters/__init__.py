"""Translators between the outside world and Backtalk's events: chat platforms and archives."""
