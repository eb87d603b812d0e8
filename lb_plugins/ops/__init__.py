"""Tensor operators: each a readable reference and its kernels."""
