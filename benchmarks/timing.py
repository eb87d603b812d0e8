"""Side-by-side timing that the benchmarks share."""

import os
import statistics
import time
from collections.abc import Callable

from lb_plugins.offline import SWITCHES

os.environ.update(SWITCHES, YOLO_VERBOSE="false", CI="true")  # CI stops OpenVINO's telemetry.


def side_by_side(work: dict[str, Callable[[], object]], rounds: int, warm_up: int = 1) -> dict[str, float]:
    """Median seconds of each, taking turns so that a drifting machine slows all alike."""
    times: dict[str, list[float]] = {name: [] for name in work}
    for _ in range(warm_up + rounds):
        for name, run in work.items():
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(own[warm_up:]) for name, own in times.items()}
