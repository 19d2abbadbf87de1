"""What a command is, and how typed text becomes a call of one. Nothing here runs a command."""
