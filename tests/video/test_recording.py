from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from lb_plugins import InputError
from lb_plugins.ethogram.behavior import recorded_stretches
from lb_plugins.times import time_zone
from lb_plugins.video.names import read_name
from lb_plugins.video.placing import place
from lb_plugins.video.recording import Recording
from lb_plugins.video.sources import find_videos
from lb_plugins.video.writer import write_video

BERLIN, EVENING = time_zone("Europe/Berlin"), datetime(2024, 5, 1, 23, 59, 58)


def record(folder, files, fps=5):
    """Files by name, with their seconds. Each frame's brightness is its count."""
    for index, (name, seconds) in enumerate(files.items()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        frames = (
            (n / fps, np.full((32, 32, 3), (4 * n + index) % 256, np.uint8))
            for n in range(round(seconds * fps))
        )
        write_video(folder / name, frames, (32, 32), fps) if seconds else (folder / name).touch()
    return folder


def opened(*sources, start=None, zone=None, form=None):
    placed, clock = place(find_videos(sources), start, zone, form)
    return Recording(placed), clock


def stretches(recording, *part):
    frames = [frame[:2] for _, frame in recording.frames(5, *part)]
    return recorded_stretches(pl.DataFrame(frames, ["time_s", "end_s"], orient="row")).tolist()


@pytest.mark.parametrize(
    "name",
    [
        "NVR_ch1_main_20230131193000_20230131203000.dav",
        "D01_20230131193000.mp4",
        "2023-01-31/001/dav/19/19.30.00-19.54.00[M][0@0][0].dav",
        "Barn 2023-01-31 19-30-00.mkv",
        "192.168.1.64_01_20230131193000123.mp4",
        "pen3_2023-01-31T19_30.ts",
        "Screen Recording 2023-01-31 at 07.30.00 PM.mov",
        "2023/01/31/19.30.00.mp4",
    ],
)
def test_recorder_names(name):
    read = read_name(Path(name))
    assert datetime.combine(read.day, read.time) == datetime(2023, 1, 31, 19, 30)


@pytest.mark.parametrize("name", ["GX010042.MP4", "cow-barn-45.mp4", "20231331193000.mp4", "10.20.30.40.mp4"])
def test_other_digits_are_no_time(name):
    assert read_name(Path(name)).time is None


def test_seams_overlaps_gaps_and_an_unreadable_file(tmp_path):
    files = {"c_20240501_235950.mp4": 9.6, "c_20240502_000000.mp4": 8, "c_20240502_000005.mp4": 5}
    files |= {
        "c_20240502_000010.mp4": 0,
        "c_20240502_000020.mp4": 2,
        "old-run/annotated.mp4": 1,
        "old-run/run.json": 0,
    }
    recording, clock = opened(record(tmp_path, files))
    assert stretches(recording) == [[0, 20], [30, 32]]
    assert stretches(recording, 12.1, 31) == [[12.1, 20], [30, 31]]
    assert clock.label(30) == "2024-05-02 00:00:20"
    assert ["empty" in (source.error or "") for source in recording.sources] == [False] * 3 + [True, False]


def test_a_hole_in_one_file_is_filled_from_the_next(tmp_path):
    frames = ((time_s, np.zeros((32, 32, 3), np.uint8)) for time_s in np.r_[0:10, 30:40] / 5)
    write_video(tmp_path / "20240501_120000.mp4", frames, (32, 32), 5)
    recording, _ = opened(record(tmp_path, {"20240501_120003.mp4": 7}))
    assert [file for file, _ in recording.frames(1)] == [0, 0, 1, 1, 1, 0, 0, 1, 1]
    assert stretches(recording) == [[0, 2], [3, 10]]


def test_the_form_of_unusual_names_can_be_given(tmp_path):
    record(tmp_path, {"Barn 05-01-2024 01.00.00 PM.mp4": 1, "Barn 05-01-2024 11.59.00 AM.mp4": 1})
    recording, clock = opened(tmp_path, form="%m-%d-%Y %I.%M.%S %p")
    assert stretches(recording) == [[0, 1], [3660, 3661]] and clock.start == datetime(2024, 5, 1, 11, 59)
    assert stretches(opened(tmp_path, form="none")[0]) == [[0, 2]]


def test_the_start_is_that_of_the_first_file_even_if_it_is_unreadable(tmp_path):
    record(tmp_path, {"a/20240501_120000.mp4": 0, "a/20240501_130000.mp4": 1, "b/1.mp4": 0, "b/2.mp4": 1})
    assert opened(tmp_path / "a", start=datetime(2025, 1, 1, 8))[1].start == datetime(2025, 1, 1, 9)
    with pytest.raises(InputError, match="unknown length"):
        opened(tmp_path / "b", start=EVENING)


def test_the_hour_that_comes_twice(tmp_path):
    names = ["015000", "021000", "023000", "025000", "021001", "023001", "025001", "031001"]
    record(tmp_path, {f"20241027_{name}.mp4": 1200 for name in names}, fps=0.01)
    recording, _ = opened(tmp_path, zone=BERLIN)
    assert [source.path.stem[-6:] for source in recording.sources] == names
    assert recording.length_s == 8 * 1200 + 1


def test_the_hour_that_is_skipped_is_no_gap(tmp_path):
    record(tmp_path, {"20240331_015958.mp4": 2, "20240331_030000.mp4": 2})
    assert stretches(opened(tmp_path, zone=BERLIN)[0]) == [[0, 4]]


@pytest.mark.parametrize(("start", "folder"), [(None, "a"), (EVENING, "a"), (EVENING, "trial 2024-05-01")])
def test_names_without_a_date_run_over_midnight(tmp_path, start, folder):
    recording, clock = opened(
        record(tmp_path, {f"{folder}/00.00.03-00.00.05.mp4": 2, f"{folder}/23.59.58-00.00.00.mp4": 2}),
        start=start,
    )
    assert stretches(recording) == [[0, 2], [5, 7]] and clock.start == start


def test_files_without_times_follow_each_other(tmp_path):
    record(tmp_path, {"[a] part10.mp4": 1, "[a] part2.mp4": 2})
    for sources in [tmp_path], [tmp_path / "[a]*"], sorted(tmp_path.iterdir()):
        assert [(s.path.stem[4:], s.start_s) for s in opened(*sources)[0].sources] == [
            ("part2", 0),
            ("part10", 2),
        ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"ch01_20240501_120000.mp4": 1, "ch02_20240501_130000.mp4": 1}, "different cameras"),
        ({"east/20240501_120000.mp4": 4, "west/20240501_120001.mp4": 4}, "same time, but differ"),
        ({"20240501_120000.mp4": 1, "copy.mp4": 1}, "copy.mp4 has no time"),
        ({"20000101_000000.mp4": 1, "20240501_120000.mp4": 1}, "clock reset"),
        ({"20240331_023000.mp4": 1}, "does not follow summer time"),
        ({"20240501_120000_north.mp4": 4, "20240501_120001_south.mp4": 4}, "same time, but differ"),
        ({"01.05.2024 14.30.00.mp4": 1, "02.05.2024 14.29.00.mp4": 1}, "not clear when"),
        ({"Stall 01.05.24.mp4": 1, "Stall 02.05.24.mp4": 1}, "not clear when"),
        ({"20240501_0001.mp4": 70, "20240501_0002.mp4": 9}, "not clear when"),
        ({"a.mp4": 0, "b.mp4": 0}, "None of the 2 files"),
        ({"notes.txt": 0}, "no video files"),
    ],
)
def test_what_cannot_be_one_recording_is_refused(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        opened(record(tmp_path, files), zone=BERLIN)


@pytest.mark.parametrize("fps", [0.7, 3])
def test_reading_on_from_any_frame_gives_the_same(tmp_path, fps):
    recording, _ = opened(record(tmp_path, {"20240501_120000.mp4": 29.6, "20240501_120030.mp4": 5}, fps=25))

    def read(from_s):
        return [(file, *frame[:2], frame.picture().mean()) for file, frame in recording.frames(fps, from_s)]

    whole = read(0)
    for done in range(1, len(whole), len(whole) // 12):
        assert read(whole[done - 1][2]) == whole[done:]
    picked = whole[:: len(whole) - 2]
    assert [image.mean() for image in recording.pictures_at(row[1] for row in picked)] == [
        row[3] for row in picked
    ]
