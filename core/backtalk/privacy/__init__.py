"""How messages leave a chain, and what keeps them out afterwards. `erasure.py` is the door."""
