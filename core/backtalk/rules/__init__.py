"""What moderators have decided for each channel, and the one place that keeps it fresh."""
