"""What earlier releases wrote still opens whole. Each folder here is one release's output: never rewrite it.

All is of a simulated pen. `detector.pt` is a tiny network that has every class of layer of the three
detectors, `run` was corrected with `lb report`, and `stopped` is the same analysis, interrupted.
"""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

from lb_plugins import analyze, revise
from lb_plugins.exchange.export import SUFFIXES, export
from lb_plugins.plugins.registry import installed
from lb_plugins.runs.folder import Run
from lb_plugins.runs.tables import ACTIONS, DETECTIONS, SCHEMAS

OPTIONS = {"model": "detector.pt", "recognizer": "recognizer.pth", "pen": "pen.yaml", "animals": 3}
OPTIONS |= {"start": "2024-05-01 14:59:55", "timezone": "Europe/Berlin"}


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda path: path.name)
def stored(request, tmp_path, monkeypatch):
    """The release's run, with a copy of all its files as the working directory."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "copy"))
    return Run(request.param / "run")


def test_a_run_opens_and_is_revised_to_the_same_tables(stored):
    run = revise("run", pen="pen.yaml")
    assert run.info["names"] == {"1": "Ada", "2": "Bea"} and run.info["observed_s"] == 10
    for name in SCHEMAS:
        assert_frame_equal(run.table(name), stored.table(name))
    assert_frame_equal(run.tracks, stored.tracks)
    assert all(path.stat().st_size for kind in SUFFIXES for path, _ in export(run, kind))
    assert_frame_equal(analyze("pen.mp4", out="run", **OPTIONS).budget, stored.budget)


def test_a_stopped_run_resumes_and_the_checkpoints_give_what_they_gave(stored, caplog):
    run = analyze("pen.mp4", out="stopped", **OPTIONS)
    assert f"keeps what lb-plugins {stored.folder.parent.name} found" in caplog.text
    for name in DETECTIONS, ACTIONS:
        assert_frame_equal(run.scan(name), stored.scan(name), rel_tol=0.02, abs_tol=0.02)


@pytest.mark.parametrize(
    ("part", "digest"), [("PBATn", "f98b280391ff9299"), ("TreeMamba", "0593b74d239eee7d")]
)
def test_backbones_too_large_to_store_keep_their_parameters(part, digest):
    weights = installed().find("recognizer part", part).load()().state_dict()
    shapes = json.dumps({name: value.shape for name, value in weights.items()}, sort_keys=True)
    assert hashlib.sha256(shapes.encode()).hexdigest().startswith(digest)
