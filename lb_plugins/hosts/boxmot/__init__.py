"""Gives an unmodified BoxMOT every plugin's trackers and ReID networks, and borrows its own."""
