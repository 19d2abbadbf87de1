"""The Redis server, and what it holds around the chains: channels, consent and unfinished chores."""
