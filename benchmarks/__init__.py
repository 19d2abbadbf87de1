"""Backtalk beside cobe and markovify, in one run. See docs/performance.md."""
