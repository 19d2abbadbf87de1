"""Backtalk: one bot framework for every chat platform, and a Markov chain that forgets exactly."""
