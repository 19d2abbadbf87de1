"""What counts as a word, what may be learned, and what may be said."""
