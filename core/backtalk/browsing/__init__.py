"""What a room hands to plugins: a voice for its sources, and their messages and words."""
