"""The Redis server: reaching or running it, its keys, and its scripts. Nothing here knows about chat."""
