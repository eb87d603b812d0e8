import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from lb_plugins import InputError
from lb_plugins.datasets import moments
from lb_plugins.datasets.frames import write_frames
from lb_plugins.video.pictures import read_picture
from lb_plugins.video.reader import Video
from lb_plugins.video.writer import write_video


def film(path, places, night_from=np.inf, view=0):
    """A frame a second, of an animal at each of these of 40 places in turn."""
    floor = np.random.default_rng(view).integers(70, [110, 130, 170], (8, 12, 3), np.uint8)

    def frame(second, place):
        image = floor.repeat(8, 0).repeat(8, 1)
        top, left = 12 * (place // 8), 12 * (place % 8)
        image[top : top + 12, left : left + 12] = 255
        return second, image[..., [0, 0, 0]] if second >= night_from else image

    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, (frame(*pair) for pair in enumerate(places)), (96, 64), 1)
    return path


def test_near_copies_are_dropped_and_the_rare_moment_is_kept(tmp_path):
    video = film(tmp_path / "pen.mp4", [0] * 30 + [9] + [20] * 9)
    table, looked_at, problems = write_frames([video], tmp_path / "out", 10)
    assert table["image"].to_list() == [f"pen_t0000{second}.00s.jpg" for second in ("00", "30", "31")]
    assert (looked_at, problems) == (40, [])
    assert {path.name for path in (tmp_path / "out").iterdir()} == {*table["image"], "frames.csv"}
    assert pl.read_csv(tmp_path / "out" / "frames.csv").equals(table)
    assert table.row(1)[1:] == (str(video), 30, "unlike the other day pictures")
    assert read_picture(tmp_path / "out" / table["image"][1])[14:22, 14:22].min() > 230


def test_cameras_day_and_night_get_equal_shares(tmp_path):
    for day in range(3):
        film(tmp_path / "in" / "east" / f"day{day}" / "pen.mp4", range(40), view=day)
    film(tmp_path / "in" / "west" / "PEN.mp4", range(40), night_from=32, view=5)
    table = write_frames([tmp_path / "in"], tmp_path / "out", 12).table
    assert Counter(name.split("_t0")[0] for name in table["image"]) == {
        "east_day0_pen": 2, "east_day1_pen": 2, "east_day2_pen": 2, "west_PEN": 6,
    }  # fmt: skip
    night = table.filter(pl.col("why").str.contains("night"))
    assert len(night) == 3 and night["time_s"].min() >= 32


def test_files_that_differ_only_in_their_ending_get_names_of_their_own(tmp_path):
    videos = [
        film(tmp_path / name, [0], view=view) for view, name in enumerate(["a.mp4", "a.mov", "a-2.mp4"])
    ]
    table = write_frames(videos, tmp_path / "out").table
    assert table["image"].n_unique() == table["video"].n_unique() == 3


def test_of_very_many_files_only_some_are_opened(tmp_path, monkeypatch):
    video, opened = film(tmp_path / "ch02_20240501_000000.mp4", range(20), view=1), []
    other = film(tmp_path / "ch01_20240501_000000.mp4", range(2))
    for minute in range(1, 600):
        shutil.copy(other, tmp_path / f"ch01_20240501_{minute // 60:02}{minute % 60:02}00.mp4")
    monkeypatch.setattr(moments, "Video", lambda path: opened.append(path) or Video(path))
    table = write_frames([tmp_path / "ch*.mp4"], tmp_path / "out", 2).table
    assert len(opened) == 21 and {path.name[14:16] for path in opened} == {f"0{hour}" for hour in range(10)}
    assert table["video"].to_list().count(str(video)) == 1


def test_a_run_gives_the_frames_that_it_had_trouble_with(pen_run, pen_video, tmp_path):
    run = shutil.copytree(pen_run.folder, tmp_path / "run")
    found = pen_run.scan("detections.parquet").collect().filter(pl.col("confidence") > 0.5)
    first, time_s = pl.int_range(pl.len()).over("time_s") == 0, pl.col("time_s").round(2)
    sure = pen_run.frames.select("time_s").join(found.head(4).drop("time_s"), how="cross")
    sure.with_columns(confidence=pl.when(first & (time_s == 9.2)).then(0.55).otherwise(0.9)).filter(
        ~(first & (time_s == 3.4))
    ).write_parquet(run / "detections.parquet")
    table = write_frames([run], tmp_path / "out", 2).table
    assert table.select("time_s", "why").rows() == [(3.4, "found 3 of 4 animals"), (9.2, "unsure of 1 box")]
    picture = next(Video(pen_video).decoded(3.41)).picture()
    assert np.abs(read_picture(tmp_path / "out" / table["image"][0]).astype(int) - picture).mean() < 2


def test_the_command_reports_an_unreadable_file_and_goes_on(command, tmp_path):
    film(tmp_path / "in" / "牛舍 [1].mp4", range(4))
    (tmp_path / "in" / "broken.mp4").write_bytes(b"nothing")
    result = command("lb", "dataset", "frames", "in", "--out", "out", "--count", 3)
    assert f"Left out: {Path('in/broken.mp4')} is not a video file" in result.stderr
    assert "Picked 3 of the 4 frames" in result.stdout
    assert len(list((tmp_path / "out").glob("牛舍*.jpg"))) == 3


def test_refusals(tmp_path):
    (tmp_path / "broken.mp4").write_bytes(b"nothing")
    (tmp_path / "run" / "unfinished").mkdir(parents=True)
    for source, out, count, message in [
        ("broken.mp4", "out", 5, r"No video can be read.*broken\.mp4"),
        ("broken.mp4", ".", 5, "never overwritten"),
        ("broken.mp4", "out", 2001, "from 1 to 2000"),
        ("absent.mp4", "out", 5, "does not exist"),
        ("run", "out", 5, "not a finished run"),
    ]:
        with pytest.raises(InputError, match=message):
            write_frames([tmp_path / source], tmp_path / out, count)
