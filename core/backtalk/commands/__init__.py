"""Commands: declared once as typed functions, and run the same way on every platform."""
