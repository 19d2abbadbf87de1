"""The guide: a small, frozen language model that chooses among the chain's next words.

Start at `guide.py`; `search.py` finds the answers. It runs in this process, and needs the extra `guide`.
"""
