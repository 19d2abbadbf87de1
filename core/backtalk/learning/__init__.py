"""How messages enter a chain.

`learner.py` cuts them into batches, `admission.py` decides which may enter, `sieve.py` picks the text that is
kept, and `batch.py` writes them.
"""
