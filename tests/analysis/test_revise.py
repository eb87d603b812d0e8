import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from lb_plugins import InputError, analyze, revise
from lb_plugins.demo import WEIGHTS
from lb_plugins.demo.camera import Camera
from lb_plugins.demo.run import true_animals
from lb_plugins.runs.folder import Run

PEN = """
zones: {left: [[0, 0], [256, 320]]}
floor: {pixels: [[0, 0], [500, 0]], meters: [[0, 0], [5, 0]]}
names: {1: Ada}
rules:
  - {behavior: walking, faster_than: 0.2 m/s}
  - {behavior: resting left, zone: left, detected_as: lying}
"""


@pytest.fixture
def apply(pen_run, tmp_path):
    shutil.copytree(pen_run.folder, tmp_path / "run")

    def apply(video=False, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.yaml").write_text(text)
        return revise(tmp_path / "run", video=video, **{name: tmp_path / f"{name}.yaml" for name in files})

    return apply


def test_changes_nothing_unasked(pen_run, apply):
    folder = apply().folder
    for path in [*folder.glob("*.csv"), folder / "run.json", folder / "report.html"]:
        assert path.read_bytes() == (pen_run.folder / path.name).read_bytes(), path.name


def test_an_outdated_video_is_drawn_again(pen_run, apply):
    def drawn(**options):
        return (apply(**options).folder / "annotated.mp4").read_bytes()

    first = (pen_run.folder / "annotated.mp4").read_bytes()
    assert drawn(video=None) == drawn(video=False, corrections="names: {2: Bea}") == first
    assert drawn(video=None) != first


def test_zones_rules_and_distance_agree_with_the_simulation(pen, apply):
    run, boxes = apply(pen=PEN), Camera(pen).boxes()
    steps = np.linalg.norm(np.diff(pen.position, axis=0), axis=2) / 100
    for animal, true in true_animals(run.tracks.collect(), pen).items():
        seconds = dict(run.budget.filter(animal=animal).select("behavior", "seconds").rows())
        assert seconds["inside"] == pytest.approx((boxes[:, true, ::2].mean(1) < 256).sum() / 5, abs=0.7)
        assert seconds["walking"] == pytest.approx((steps[:, true] * 5 > 0.2).sum() / 5, abs=1.3)
        meters = run.table("distance.csv").filter(animal=animal)["distance_m"].item()
        assert meters == pytest.approx(steps[:, true].sum(), abs=0.4)
    assert (
        run.budget.group_by("animal", "channel").agg(pl.col("seconds").sum())["seconds"].round(4).eq(12).all()
    )
    assert apply().budget.equals(run.budget)


def test_a_swap_holds_from_its_time_on_and_can_be_taken_back(pen_run, apply):
    text = "swaps:\n- {animals: [1, 2], from: 0:04}\n- {animals: [2, 3], from: 8}\nnames: {2: Bea}"
    for _ in range(2):
        run = apply(corrections=text)
    tracks = run.tracks.collect()
    assert [tracks.filter(time_s=time_s)["tracked_as"].to_list() for time_s in (3.8, 4, 8)] == [
        [1, 2, 3, 4], [2, 1, 3, 4], [3, 1, 2, 4],
    ]  # fmt: skip
    assert tracks.sort("time_s", "tracked_as")["x1"].equals(pen_run.tracks.collect()["x1"])
    assert set(run.budget.filter(animal=2)["name"]) == {"Bea"}
    assert not run.budget["seconds"].equals(pen_run.budget["seconds"])
    assert apply(corrections="").bouts.equals(pen_run.bouts)


def test_an_interrupted_revision_is_never_read_half_done(apply, tmp_path, monkeypatch):
    moves, replace = iter(range(8, -1, -1)), Path.replace
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "replace", lambda *paths: 1 / next(moves) and replace(*paths))
        apply(pen=PEN)
    with pytest.raises(InputError, match="half written"):
        _ = Run(tmp_path / "run").info
    assert apply().info["names"] == {"1": "Ada"}
    with pytest.raises(InputError, match="would spoil names"):
        apply(pen=PEN + "outline: [[0, 0], [256, 320]]")


def test_a_new_outline_gives_what_analyzing_with_it_gives(pen_video, apply, tmp_path):
    run = apply(pen="outline: [[0, 0], [256, 320]]")
    again = analyze(pen_video, model=WEIGHTS, out=tmp_path / "again", animals=4, pen=tmp_path / "pen.yaml")
    assert run.bouts.equals(again.bouts) and run.budget.filter(behavior="unobserved")["seconds"].sum() > 5
    assert run.tracks.select((pl.col("x1") + pl.col("x2")).max()).collect().item() < 520


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("swaps: [{animals: [1, 9], from: 2}]", "swaps.1.animals: there is no animal 9"),
        ("swaps: [{animals: [1, 2], from: 1:00}]", "swaps.1.from: 1:00 is not in the run"),
        ("swaps: [{animals: [1, 2]}]", "swaps.1.from: field required"),
        ("swaps: [{animals: [1, 1], from: 2}]", "one animal twice"),
    ],
)
def test_bad_corrections_leave_the_run_as_it_was(pen_run, apply, tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        apply(corrections=text)
    assert (tmp_path / "run" / "run.json").read_bytes() == (pen_run.folder / "run.json").read_bytes()
