"""Reading a chain's messages and words, for plugins."""
