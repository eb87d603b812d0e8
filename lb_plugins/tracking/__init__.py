"""Boxes in, identities out. `protocol.py` says what a tracker is."""
