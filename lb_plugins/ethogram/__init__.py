"""Tracks to bouts and budgets: plain functions on tables."""
