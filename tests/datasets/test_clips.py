import json
import shutil
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from lb_plugins import InputError
from lb_plugins.datasets.clips import write_clip_dataset
from lb_plugins.datasets.intervals import Cut, tiles
from lb_plugins.datasets.sampling import held_out
from lb_plugins.formats.clip_lists import read_clips, read_subject
from lb_plugins.video.reader import Video
from lb_plugins.video.writer import write_video

LABELS = "Video;Behaviour;Start (s);Stop (s)\n" + "".join(
    f"{name};rest;0;0:10\nC:\\films\\{name}.mp4;Breeding;4,0;6\n" for name in "abc"
)


@pytest.fixture
def videos(tmp_path):
    """Ten seconds each, whose brightness is twenty times the time."""
    (tmp_path / "videos").mkdir()
    for name in "abc":
        frames = ((n / 10, np.full((32, 48, 3), 2 * n, np.uint8)) for n in range(100))
        write_video(tmp_path / "videos" / f"{name}.mp4", frames, (48, 32), 10)
    return tmp_path / "videos"


def build(folder, sources, labels, **options):
    (folder / "labels.csv").write_text(labels)
    return write_clip_dataset(sources, folder / "clips", folder / "labels.csv", **options)


def test_intervals_are_cut_by_priority_and_split_by_video(videos, tmp_path, command):
    (tmp_path / "labels.csv").write_text(LABELS)
    command("lb", "dataset", "clips", videos, "--labels", "labels.csv", "--priority", "breeding")
    folder = tmp_path / "data" / "clips"
    assert (
        pl.read_csv(folder / "clips.csv").group_by("source").agg(pl.col("split").n_unique())["split"].max()
        == 1
    )
    shown = [
        (name, Video(path).length_s, round(next(Video(path).frames(10)).picture.mean() / 20))
        for path, name in read_clips(folder, "val.txt")
    ]
    assert shown == [("rest", 2, 0), ("rest", 2, 2), ("Breeding", 2, 4), ("rest", 2, 6), ("rest", 2, 8)]
    assert len(read_clips(folder, "train.txt")) == 10 and read_subject(folder) == "view"


@pytest.mark.parametrize(
    ("more", "options", "cause"),
    [
        ("", {"priority": []}, "lines 2 and 3 overlap"),
        ("", {"priority": ["mating"]}, "names 'mating'"),
        ("", {"seconds": 3}, "Two classes are needed.*3 of Breeding"),
        ("d;rest;0;1", {}, "line 8: none of the sources are named 'd'"),
        ("a;rest;5;50", {}, "line 8: 5 to 50 is not a stretch"),
    ],
)
def test_bad_labels_are_named_and_leave_nothing(videos, tmp_path, more, options, cause):
    with pytest.raises(InputError, match=cause):
        build(tmp_path, [videos], LABELS + more, **{"priority": ["breeding"]} | options)
    assert not (tmp_path / "clips").exists()


def test_boris_times_lose_their_offset_and_must_be_of_one_video(videos, tmp_path):
    header = "Source,Time offset (s),Behavior,Behavior type,Start (s),Stop (s),Media file name\n"
    rows = "{0},2.0,early,STATE,2,6,a.mp4\n{0},2.0,late,STATE,6,10,a.mp4\n"
    with pytest.raises(InputError, match="run on through"):
        build(tmp_path, [videos], header + rows.format("player #1:b.mp4;a.mp4"))
    build(tmp_path, [videos], header + rows.format("player #1:a.mp4"))
    origins = pl.read_csv(tmp_path / "clips" / "clips.csv")["origin"]
    assert origins.to_list() == ["0.00 s", "2.00 s", "4.00 s", "6.00 s"]


def test_files_of_one_name_in_a_run_are_told_apart_by_folder(videos, tmp_path):
    sources = []
    for day in range(2):
        (tmp_path / f"day{day}").mkdir()
        path = Path(shutil.copy(videos / "a.mp4", tmp_path / f"day{day}"))
        sources.append({"path": str(path), "error": None, "bytes": path.stat().st_size, "start_s": 10 * day})
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 1, "sources": sources, "start": None}))
    labels = "video,behavior,start,end\n{0}a.mp4,lie,0,4\n{0}a.mp4,walk,4,8"
    with pytest.raises(InputError, match="2 of the sources are named"):
        build(tmp_path, [tmp_path], labels.format(""))
    build(tmp_path, [tmp_path], labels.format("D:\\day1\\"))
    assert set(pl.read_csv(tmp_path / "clips" / "clips.csv")["source"]) == {sources[1]["path"]}


def test_a_runs_animals_are_cropped(pen_run, tmp_path):
    counts, notes = build(tmp_path, [pen_run.folder], "animal,behavior,start,end\n1,a,0,8\nAnimal 2,b,1,7")
    assert counts.rows() == [("a", 3, 1), ("b", 2, 1)] and "cannot be split by source" in notes[0]
    width, height = Video(read_clips(tmp_path / "clips", "val.txt")[0][0]).size
    assert width == height < 300 and read_subject(tmp_path / "clips") == "animals"


def test_a_folder_per_class_is_split_by_the_names_of_the_source_videos(videos, tmp_path):
    for behavior in "lie", "walk":
        (tmp_path / "sorted" / behavior).mkdir(parents=True)
        for name in "pen1_001", "pen1_002", f"{behavior}_pen2_clip3", "pen3 (2)":
            shutil.copy(videos / "a.mp4", tmp_path / "sorted" / behavior / f"{name}.mp4")
    counts, _ = write_clip_dataset([tmp_path / "sorted"], tmp_path / "clips")
    assert counts.rows() == [("lie", 3, 1), ("walk", 3, 1)]
    assert set(pl.read_csv(tmp_path / "clips" / "clips.csv")["source"]) == {"pen1", "pen2", "pen3"}


def test_clips_named_for_their_start_and_end_stay_with_their_video(videos, tmp_path):
    for behavior, name, start in product(["lie", "walk"], ["barnA", "barnB"], [0, 4]):
        (tmp_path / "sorted" / behavior).mkdir(parents=True, exist_ok=True)
        at = start + len(behavior)
        shutil.copy(videos / "a.mp4", tmp_path / "sorted" / behavior / f"{name}_{at}_{at + 1}.mp4")
    assert (
        "1 of the 2 source videos" in write_clip_dataset([tmp_path / "sorted"], tmp_path / "clips").notes[0]
    )


def test_rounding_never_starts_a_clip_before_its_interval():
    assert [clip.start_s for clip in tiles(Cut(None, 0, 0, 2.4, "a", 1), 0.8)] == [0, 0.8, 1.6]


def test_a_class_that_one_video_has_stays_in_training():
    groups = {"a": Counter(x=1, rare=1), "b": Counter(x=5), "c": Counter(x=5)}
    assert held_out(groups, 0.1) in ({"b"}, {"c"})
