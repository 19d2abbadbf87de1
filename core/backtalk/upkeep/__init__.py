"""The operator's care of the store: checking, repairing, backing up and restoring it."""
