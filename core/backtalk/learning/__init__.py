"""How messages enter a chain. `admission.py` decides which may."""
