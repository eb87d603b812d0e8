"""Detector layers, one folder per paper, and running a detector on frames."""
