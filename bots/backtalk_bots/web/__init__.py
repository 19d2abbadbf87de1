"""The dashboard: a read-only view of the store in a browser."""
