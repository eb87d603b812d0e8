"""Boxes in, identities out."""
