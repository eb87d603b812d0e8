"""Our trackers beside BoxMOT's, through `lb track`'s code: `tracking.py SEQUENCES [SIMULATOR]`.

SEQUENCES holds MOT sequences whose `seqinfo.ini` gives `animals`. With SIMULATOR, a script called as
`SIMULATOR gt.txt det.txt --fps F --seed N --severity S`, herdsort runs on fresh detections instead:
of those trajectories at other rates and severities and in reverse, and of the simulated pen.
"""

import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from configparser import ConfigParser
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from scoring import as_rows, score, summary

from lb_plugins.analysis.track_file import track_file
from lb_plugins.demo.camera import Camera
from lb_plugins.demo.pen import simulate

LONG = 600  # Frames.
TRACKERS: dict[str, tuple[str, dict[str, Any]]] = {
    "herdsort": ("herdsort", {}),
    "herdsort, number estimated": ("herdsort", {}),
    "extremeid": ("extremeid", {}),
    "Deep SORT": ("extremeid", {"secondary_iou": False, "extreme_id": False}),
    "ByteTrack": ("bytetrack", {}),
    "ByteTrack, long": ("bytetrack", {"track_buffer": LONG}),
    "OC-SORT": ("ocsort", {}),
    "OC-SORT, long": ("ocsort", {"max_age": LONG}),
    "BoT-SORT": ("botsort", {}),
    "BoT-SORT, long": ("botsort", {"track_buffer": LONG}),
}
VARIANTS = {  # Frames per second, severity, reversed.
    "fresh seeds": (5, 1, False),
    "reversed": (5, 1, True),
    "severity 2": (5, 2, False),
    "severity 3, reversed": (5, 3, True),
    "2 fps": (2, 1, False),
    "30 fps": (30, 1, False),
}


class Sequence(NamedTuple):
    truth: np.ndarray
    detections: Path
    fps: float
    animals: int


def given(folder: Path) -> Iterator[Sequence]:
    for info in sorted(folder.glob("*/seqinfo.ini")):
        (parser := ConfigParser()).read(info)
        fps, animals = parser.getfloat("Sequence", "frameRate"), parser.getint("Sequence", "animals")
        truth = np.loadtxt(info.parent / "gt" / "gt.txt", delimiter=",")[:, :6]
        yield Sequence(truth, info.parent / "det" / "det.txt", fps, animals)


def resampled(sequence: Sequence, fps: float, reverse: bool) -> np.ndarray:
    """For sequences that have every animal in every frame."""
    rows = sequence.truth[np.lexsort(sequence.truth[:, 1::-1].T)]
    boxes = np.c_[rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]].reshape(-1, sequence.animals, 4)
    at = np.arange(0, len(boxes) - 1, sequence.fps / fps)
    boxes = np.apply_along_axis(lambda edge: np.interp(at, np.arange(len(edge)), edge), 0, boxes)
    return as_rows(boxes[::-1] if reverse else boxes)


def fresh(sequences: list[Sequence], simulator: str, folder: Path) -> dict[str, list[Sequence]]:
    seeds = count(9000)

    def detect(truth: np.ndarray, fps: float, severity: float) -> Sequence:
        seed = next(seeds)
        np.savetxt(folder / "gt.txt", truth, "%.2f", ",")
        options = f"--fps {fps} --seed {seed} --severity {severity}".split()
        subprocess.run(
            [sys.executable, simulator, folder / "gt.txt", folder / f"{seed}.txt", *options], check=True
        )
        return Sequence(truth, folder / f"{seed}.txt", fps, int(truth[:, 1].max()))

    distinct = list({sequence.truth.tobytes(): sequence for sequence in sequences}.values())
    groups = {
        name: [
            detect(resampled(own, fps, reverse), fps, severity) for own in distinct * (1 if fps > 5 else 2)
        ]
        for name, (fps, severity, reverse) in VARIANTS.items()
    }
    pens = (as_rows(Camera(simulate(seed, 300)).boxes()) for seed in range(200, 204))
    return groups | {"simulated pen": [detect(truth, 5, 1) for truth in pens]}


def run(sequence: Sequence, name: str, online: bool) -> dict[str, float]:
    tracker, options = TRACKERS[name]
    options = {
        key: round(LONG * sequence.fps / 5) if value == LONG else value for key, value in options.items()
    }
    animals = sequence.animals if name == "herdsort" else None
    with TemporaryDirectory() as folder:
        track_file(
            sequence.detections, Path(folder, "out.txt"), sequence.fps, animals, tracker, online, options
        )
        return score(sequence.truth, np.loadtxt(Path(folder, "out.txt"), delimiter=","))


def main(folder: str, simulator: str | None = None) -> None:
    sequences = list(given(Path(folder)))
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        groups = fresh(sequences, simulator, Path(scratch)) if simulator else {"as given": sequences}
        for group, members in groups.items():
            for name in ["herdsort"] if simulator else TRACKERS:
                jobs = [[pool.submit(run, own, name, online) for own in members] for online in (True, False)]
                online, hindsight = (summary([job.result() for job in mode]) for mode in jobs)
                print(f"{group:20} {name:26} online: {online} | hindsight: {hindsight}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
