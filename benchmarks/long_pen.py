"""Two simulated hours of marked animals with a shelter to hide under, by the route that needs no labels.

Ten minutes of the pen are analyzed, and ReID is trained on that run's crops. Then `long_pen.py identity`
analyzes the two hours with that network, and `long_pen.py speed` times the trackers with it. Downloads timm's
ImageNet weights.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import torch
from reid import train
from scoring import as_rows, score

from lb_plugins import analyze
from lb_plugins.analysis.trackers import create_tracker
from lb_plugins.boxes import EDGES
from lb_plugins.datasets.reid import write_reid_dataset
from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.camera import Camera
from lb_plugins.demo.datasets import LEAST_VISIBLE
from lb_plugins.demo.pen import BEHAVIORS, SimulatedPen, simulate
from lb_plugins.demo.run import film, true_animals
from lb_plugins.detection.detector import Detector
from lb_plugins.hosts.boxmot.borrowed import Encoder
from lb_plugins.runs.folder import Run
from lb_plugins.video.reader import Video

SEED, FPS, ANIMALS, TEN_MINUTES = 300, 5, 6, 600


def pen_for(seconds: float) -> SimulatedPen:
    return simulate(SEED, seconds, FPS, ANIMALS, shelter=True)


def in_view(pen: SimulatedPen) -> np.ndarray:
    camera = Camera(pen)
    return np.array([camera.visibility(index) >= LEAST_VISIBLE for index in range(len(pen.behavior))])


def learn_looks(folder: Path) -> Path:
    video = film(pen_for(TEN_MINUTES), folder / "first.mp4")
    run = analyze(video, model=WEIGHTS, out=folder / "first", animals=ANIMALS)
    write_reid_dataset(run.folder, folder / "crops")
    return train(folder / "crops", side=64, epochs=4)


def report(run: Run, pen: SimulatedPen) -> None:
    """Animals are paired with the truth once, on the first minute, so that any later swap counts."""
    visible = in_view(pen)
    tracks = run.tracks.filter(~pl.col("interpolated")).collect()
    pairs = true_animals(tracks.filter(pl.col("time_s") < 60), pen)
    truth, boxes = as_rows(Camera(pen).boxes())[visible.ravel()], tracks.select(EDGES).to_numpy()
    numbers = tracks["animal"].replace_strict(pairs) + 1
    rows = np.c_[(tracks["time_s"] * FPS).round() + 1, numbers, boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]
    first, last = (
        (truth[:, 0] - 1) // (TEN_MINUTES * FPS) == part
        for part in (0, len(visible) // (TEN_MINUTES * FPS) - 1)
    )
    for name, part in ("first ten minutes", first), ("last ten minutes", last), ("both as one", first | last):
        own = rows[np.isin(rows[:, 0], truth[part, 0])]
        print(f"IDF1, {name}: {score(truth[part], own)['IDF1']:.1f}")
    print(f"hidden {1 - visible.mean():.0%} of the time; {len(run.doubts)} doubts", *run.info["warnings"])
    for name, counted in ("while in view", visible), ("hidden time included", np.ones_like(visible)):
        errors = [
            abs(
                share
                - (pen.behavior[counted[:, pairs[animal]], pairs[animal]] == BEHAVIORS.index(behavior)).mean()
            )
            for animal, behavior, share in run.budget.select("animal", "behavior", "share")
            .drop_nulls()
            .rows()
        ]
        print(f"largest budget error against the truth, {name}: {100 * max(errors):.1f} points")


def speed(weights: Path, folder: Path) -> None:
    """On the five minutes after those trained on. The trackers take each frame in turn."""
    pen, skipped = pen_for(TEN_MINUTES + 300), TEN_MINUTES * FPS
    detector, encoder = Detector(WEIGHTS, None, "cpu", None), Encoder(weights, torch.device("cpu"))
    trackers = {
        "BoT-SORT": create_tracker("botsort", None, {}, appearance=True),
        "herdsort": create_tracker("herdsort", ANIMALS, {}),
        "herdsort, embedding everything": create_tracker("herdsort", ANIMALS, {"embed_all": True}),
        "extremeid": create_tracker("extremeid", None, {}),
        "Deep SORT": create_tracker("extremeid", None, {"secondary_iou": False, "extreme_id": False}),
    }
    print("Timing the trackers", flush=True)
    seconds, rows = dict.fromkeys(trackers, 0.0), {name: [] for name in trackers}
    for frame, (time_s, _, image) in enumerate(Video(film(pen, folder / "next.mp4")).frames(FPS), 1):
        if frame <= skipped:
            continue
        (found,) = detector([image])
        for name, tracker in trackers.items():
            start = time.perf_counter()
            animals, _, boxes = tracker.update(time_s, found, encoder.on(image, found.boxes))
            seconds[name] += (time.perf_counter() - start) * (frame > skipped + 2)  # Not the loading of code.
            rows[name].append(
                np.c_[np.full(len(animals), frame), animals, boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]
            )
    truth = as_rows(Camera(pen).boxes())[in_view(pen).ravel()]
    for name, own in rows.items():
        result = score(truth[truth[:, 0] > skipped], np.concatenate(own))
        ratio = seconds["BoT-SORT"] / seconds[name]
        print(
            f"{name}: {1000 * seconds[name] / len(own):.1f} ms, {ratio:.1f}× as fast, "
            f"IDF1 {result['IDF1']:.1f}, {result['switches']} switches"
        )


def identity(weights: Path, folder: Path) -> None:
    pen = pen_for(7200)
    video = film(pen, folder / "hours.mp4")
    report(analyze(video, model=WEIGHTS, out=folder / "hours", animals=ANIMALS, reid=weights), pen)


if __name__ == "__main__":
    part = {"identity": identity, "speed": speed}[sys.argv[1]]
    with TemporaryDirectory() as name:
        part(learn_looks(Path(name)), Path(name))
