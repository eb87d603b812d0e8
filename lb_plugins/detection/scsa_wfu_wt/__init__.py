"""Enhancing Pig Behavior Recognition in Complex Environments: A Transfer Learning-Assisted YOLO11 Network
with Wavelet Convolution and Synergistic Attention.

Checkpoints pickle the paths and attribute names of the classes in this folder: they must not change.
"""
