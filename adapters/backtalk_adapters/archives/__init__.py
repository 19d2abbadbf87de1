"""Readers for the chat history that people already have. They stream it as the events of live chat."""
