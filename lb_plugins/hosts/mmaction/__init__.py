"""Teaches an unmodified MMAction2 and mim the recognizer parts and configs of every plugin."""
