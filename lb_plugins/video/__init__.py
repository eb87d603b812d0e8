"""Files to timestamped frames, and frames to files."""
