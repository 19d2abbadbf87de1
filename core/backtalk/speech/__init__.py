"""Choosing what to say. Start at `speaker.py`; `choosing.py` runs the four steps.

A line is one sentence of a stored message, and a state is `order` words in a row. A splice joins the start of
one line to the end of another at a state that both hold, which is its seam. A lead is a line that splices are
built on, and a partner supplies the other half. A word is telling if it says much about a message's subject.
"""
