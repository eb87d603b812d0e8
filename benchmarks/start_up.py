"""What the start-up hook adds to every Python process, and how soon the quick commands answer."""

import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from timing import side_by_side


def hook_s() -> float:
    """Python's own account of importing the hook."""
    report = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", ""], capture_output=True, text=True
    ).stderr
    (line,) = [line for line in report.splitlines() if line.endswith(" _lb_plugins_hook")]
    return int(line.split("|")[1]) / 1e6


if __name__ == "__main__":
    print(f"start-up hook: {1000 * statistics.median(hook_s() for _ in range(50)):.2f} ms")
    lb = Path(sys.executable).with_name("lb")
    work = {word: partial(subprocess.check_output, [lb, word]) for word in ("--help", "plugins")}
    for word, seconds in side_by_side(work, 10).items():
        print(f"lb {word}: {seconds:.2f} s")
