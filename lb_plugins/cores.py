"""How many processor cores this process may use."""

import os

VARIABLE = "LB_PLUGINS_CORES"


def usable_cores() -> int:
    """Those that the variable gives, or else all that the system allows."""
    if (given := os.environ.get(VARIABLE, "")).isdecimal() and int(given):
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
