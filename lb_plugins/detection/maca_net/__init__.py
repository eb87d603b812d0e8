"""MACA-Net: Mamba-Driven Adaptive Cross-Layer Attention Network for Multi-Behavior Recognition in
Group-Housed Pigs.

Checkpoints pickle the paths and attribute names of the classes in this folder: they must not change.
"""
