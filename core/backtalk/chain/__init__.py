"""One channel's Markov chain: its format in Redis, and the walks through it."""
