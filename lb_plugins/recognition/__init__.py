"""Behavior from short clips. Only `hosts.mmaction`, which trains these networks, needs MMAction2.

Checkpoints hold the parameter names, and the registered names and arguments, of these classes.
"""
