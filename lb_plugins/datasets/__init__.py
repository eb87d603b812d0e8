"""Makes training sets."""
