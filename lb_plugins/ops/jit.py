"""How Numba code is compiled. Compiling is most of a first run, so helpers skip what only Python needs."""

from numba import njit

kernel = njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
"""For functions that Python calls."""

helper = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
"""For functions that only kernels call. Calling one from Python is a crash."""
