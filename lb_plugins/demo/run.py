"""Films a simulated pen, analyzes the film, and compares the result with the truth."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment

from lb_plugins.analysis.pipeline import analyze
from lb_plugins.boxes import EDGES, iou
from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.camera import Camera, film
from lb_plugins.demo.pen import BEHAVIORS, SimulatedPen, simulate
from lb_plugins.progress import Progress
from lb_plugins.runs.folder import Run
from lb_plugins.runs.outputs import require_empty

SECONDS = 60


def run_demo(out: Path, seed: int, progress: Progress) -> pl.DataFrame:
    """Write a run folder with an annotated video, and return `budget_beside_truth`."""
    require_empty(out)
    pen = simulate(seed, SECONDS)
    with TemporaryDirectory() as folder:
        video = film(pen, Path(folder, "simulated-pen.mp4"))
        run = analyze(
            video, model=WEIGHTS, out=out, animals=pen.behavior.shape[1], video=True, progress=progress
        )
    return budget_beside_truth(run, pen)


def true_animals(tracks: pl.DataFrame, pen: SimulatedPen) -> dict[int, int]:
    """Pair each of a run's animals with one of the pen's, by their boxes alone."""
    truth = Camera(pen).boxes()
    together = np.zeros((truth.shape[1], truth.shape[1]))
    for (time_s,), rows in tracks.partition_by("time_s", as_dict=True).items():
        overlaps = iou(rows.select(EDGES).to_numpy(), truth[round(time_s * pen.fps)])
        together[rows["animal"].to_numpy() - 1] += overlaps
    return dict(enumerate(linear_sum_assignment(-together)[1].tolist(), 1))


def budget_beside_truth(run: Run, pen: SimulatedPen) -> pl.DataFrame:
    """Each `share` of the budget beside its `true_share`."""
    shares = [
        (animal, behavior, float((pen.behavior[:, true] == code).mean()))
        for animal, true in true_animals(run.tracks.collect(), pen).items()
        for code, behavior in enumerate(BEHAVIORS)
    ]
    table = pl.DataFrame(
        shares, {"animal": pl.Int32, "behavior": pl.String, "true_share": pl.Float64}, orient="row"
    )
    joined = table.join(run.budget, on=["animal", "behavior"], how="left", maintain_order="left")
    return joined.select("animal", "behavior", pl.col("share").fill_null(0), "true_share")
