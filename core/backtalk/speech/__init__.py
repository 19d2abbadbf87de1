"""Choosing what to say: many walks are grown, and the best one is kept."""
