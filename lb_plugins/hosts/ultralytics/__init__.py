"""Teaches an unmodified Ultralytics the layers and model files of every plugin."""
