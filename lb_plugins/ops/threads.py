"""Runs kernels that release the GIL on as many threads as PyTorch uses.

Numba's own thread pools either abort in a forked data loader or cannot be entered from two threads.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import torch


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process id, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(os.cpu_count(), "lb-kernel")


def run_jobs(kernel: Callable[..., None], jobs: int, *arguments: object) -> None:
    """Call `kernel(first, stop, *arguments)` on even shares of `range(jobs)`."""
    threads = max(1, min(torch.get_num_threads(), jobs))
    mine, *others = pairwise(jobs * thread // threads for thread in range(threads + 1))
    running = [_pool(os.getpid()).submit(kernel, *share, *arguments) for share in others]
    kernel(*mine, *arguments)
    for future in running:
        future.result()
