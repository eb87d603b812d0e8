"""PBATn, the pangolin breeding attention and transfer network."""
