import errno
import os
import shutil

import filelock
import pytest

from lb_plugins import InputError, analyze
from lb_plugins.analysis import journal, watch
from lb_plugins.demo import WEIGHTS
from lb_plugins.runs.folder import Run
from lb_plugins.tracking import hindsight


class Killed(BaseException):
    pass


def dying(stage, at_s):
    def progress(name, done_s, total_s):
        if name == stage and done_s >= at_s:
            raise Killed

    return progress


def assert_same(one, other):
    for path in [*one.folder.glob("*.csv"), one.folder / "report.html"]:
        assert path.read_bytes() == (other.folder / path.name).read_bytes(), path.name
    for path in one.folder.glob("*.parquet"):
        assert one.scan(path.name).collect().equals(other.scan(path.name).collect()), path.name


@pytest.fixture(autouse=True)
def saving_often(monkeypatch):
    monkeypatch.setattr(journal, "LONGEST_UNSAVED_S", 0)


def test_a_run_that_is_killed_again_and_again_gives_the_same(pen_video, pen_run, tmp_path):
    options = {"model": WEIGHTS, "out": tmp_path, "animals": 4, "video": True}
    for stage, at_s in ("Analyzing", 3), ("Analyzing", 9), ("Measuring", 0), ("Drawing", 5):
        with pytest.raises(Killed):
            analyze(pen_video, **options, progress=dying(stage, at_s))
        assert (tmp_path / "run.json").exists() == (stage == "Drawing")
        assert stage == "Drawing" or len(list(tmp_path.glob("unfinished/frames/*.parquet"))) >= max(at_s, 3)
    assert_same(pen_run, analyze(pen_video, **options))
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in pen_run.folder.iterdir()}


def test_resumes_with_reid_while_the_tracker_counts_ahead(pen_video, reid_weights, tmp_path, monkeypatch):
    for module in hindsight, watch:
        monkeypatch.setattr(module, "PICTURES_AHEAD", 10)
    options = {"model": WEIGHTS, "reid": reid_weights}
    with pytest.raises(Killed):
        analyze(pen_video, out=tmp_path / "a", **options, progress=dying("Analyzing", 8))
    assert_same(*(analyze(pen_video, out=tmp_path / name, **options) for name in "ab"))


def test_a_full_disk_stops_the_run_and_loses_nothing(pen_video, pen_run, tmp_path, monkeypatch):
    room = iter(range(20, -1, -1))

    def sync(handle):
        if not next(room):
            raise OSError(errno.ENOSPC, "No space left on device")

    with (
        monkeypatch.context() as patch,
        pytest.raises(InputError, match=r"No space left.*repeat the command"),
    ):
        patch.setattr(os, "fsync", sync)
        analyze(pen_video, model=WEIGHTS, out=tmp_path, animals=4)
    with pytest.raises(InputError, match="to resume"):
        _ = Run(tmp_path).info
    with pytest.raises(InputError, match=r"unfinished run with different fps \(5.0, not 2.0\)"):
        analyze(pen_video, model=WEIGHTS, out=tmp_path, animals=4, fps=2)
    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="Another process"):
        analyze(pen_video, model=WEIGHTS, out=tmp_path, animals=4)
    assert_same(pen_run, analyze(pen_video, model=WEIGHTS, out=tmp_path, animals=4))


def test_another_video_of_the_same_name_is_not_mixed_in(pen_video, pen_run, tmp_path):
    shutil.copy(pen_run.folder / "annotated.mp4", tmp_path / pen_video.name)
    with pytest.raises(InputError, match="different videos"):
        analyze(tmp_path / pen_video.name, model=WEIGHTS, out=pen_run.folder, animals=4)
