"""The Markov bot, its dashboard and its command line."""
