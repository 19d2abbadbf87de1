"""Each platform's markup as plain text, shared by its live adapter and the readers of its exports."""
