import struct
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest

from lb_plugins import InputError
from lb_plugins.video.clock import sample
from lb_plugins.video.placing import place
from lb_plugins.video.reader import Video
from lb_plugins.video.recording import Recording


def clip(path, codec="libx264", stretch=1, **container_options):
    """Six seconds at 25 fps with a key frame each second, and a white top left corner."""
    rng = np.random.default_rng(0)
    with av.open(path, "w", options=container_options) as container:
        stream = container.add_stream(
            codec, 25, {"g": "25", "sc_threshold": "0", "bf": "2", "b_strategy": "0"}
        )
        stream.codec_context.width, stream.codec_context.height = 96, 64
        stream.codec_context.sample_aspect_ratio = Fraction(stretch)
        for _ in range(150):
            image = rng.integers(0, 90, (64, 96, 3), np.uint8)
            image[:16, :16] = 255
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("name", ["牛舍 3 [M][0@0] 5%d.MP4", "a.ts", "a.mkv", "a.avi"])
def test_reads_common_containers(tmp_path, name):
    frames = list(Video(clip(tmp_path / name)).frames(5))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(30) / 5)
    assert frames[-1].end_s == 6


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_skipping_and_threads_change_no_frame(tmp_path, name, monkeypatch):
    video, rng = (
        Video(clip(tmp_path / name, **{"movflags": "faststart"} if "mp4" in name else {})),
        np.random.default_rng(0),
    )
    skipping = list(video.decoded(0, lambda before_s, time_s: True))
    assert sum(frame.picture.func == video._again for frame in skipping) > 30
    monkeypatch.setenv("LB_PLUGINS_CORES", "1")
    every = [frame._replace(picture=frame.picture().tobytes()) for frame in video.decoded()]
    monkeypatch.setenv("LB_PLUGINS_CORES", "4")
    assert [frame._replace(picture=frame.picture().tobytes()) for frame in skipping] == every
    for fps in rng.uniform(0.3, 30, 8):
        assert [frame._replace(picture=frame.picture.tobytes()) for frame in video.frames(fps)] == list(
            sample(every, fps)
        )


def test_damage_gives_the_same_gaps_on_any_cores_and_after_a_resume(tmp_path, monkeypatch):
    path, rng, gaps = clip(tmp_path / "a.mp4", movflags="faststart"), np.random.default_rng(0), 0
    clean = path.read_bytes()
    for at, size in zip(rng.integers(len(clean) // 4, len(clean) * 3 // 4, 12), [100, 6000] * 6, strict=True):
        path.write_bytes(clean[:at] + bytes(size) + clean[at + size :])
        recording, spans = Recording(place([path], None, None, None)[0]), []
        for cores in "1", "2":
            monkeypatch.setenv("LB_PLUGINS_CORES", cores)
            spans.append([frame[:2] for _, frame in recording.frames(5)])
        resumed = [frame[:2] for _, frame in recording.frames(5, spans[0][9][1])]
        assert spans[0] == spans[1] and resumed == spans[0][10:]
        gaps += len(spans[0]) < 30
    assert gaps


def test_tags_in_a_recorders_own_encoding_do_no_harm(tmp_path):
    path = clip(tmp_path / "a.mkv")
    path.write_bytes(path.read_bytes().replace(b"Lavf", "牛舍".encode("gbk")).replace(b"Lavc", b"\xff" * 4))
    video = Video(path)
    assert video.expected_s == pytest.approx(6) and len(list(video.frames(5))) == 30


def test_shows_what_a_player_shows(tmp_path):
    path = clip(tmp_path / "a.mp4", stretch=2)
    data = path.read_bytes()
    at, quarter_turn = (
        data.index(b"tkhd") + 44,
        struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30),
    )
    path.write_bytes(data[:at] + quarter_turn + data[at + 36 :])
    video = Video(path)
    image = next(video.frames(5)).picture
    assert video.size == (64, 192) and image.shape == (192, 64, 3)
    assert image[:28, -12:].min() > 200


def test_damage_becomes_a_gap_and_reading_goes_on(tmp_path):
    path = clip(tmp_path / "a.mp4")
    with av.open(path) as container:
        packet = list(container.demux())[60]
        data, at = bytearray(path.read_bytes()), packet.pos
    data[at : at + 40] = b"\xff" * 40
    path.write_bytes(data)
    frames = list(Video(path).frames(5))
    ((start_s, end_s),) = [(a.end_s, b.time_s) for a, b in pairwise(frames) if b.time_s > a.end_s]
    assert 2.2 <= start_s <= 2.5 and end_s == 3
    assert frames[-1].end_s == 6


def test_damage_at_the_start_does_not_shift_the_clock(tmp_path):
    path = clip(tmp_path / "a.mp4")
    with av.open(path) as container:
        data, at = bytearray(path.read_bytes()), next(container.demux()).pos
    data[at : at + 40] = b"\xff" * 40
    path.write_bytes(data)
    frames = list(Video(path).frames(5))
    assert (frames[0].time_s, frames[-1].end_s) == (1, 6)


def test_a_file_cut_short_shows_it(tmp_path):
    path = clip(tmp_path / "a.mp4", movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    video = Video(path)
    assert video.expected_s == 6
    assert list(video.frames(5))[-1].end_s == pytest.approx(3, abs=0.4)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.mp4", lambda path: None, "does not exist"),
        ("a", lambda path: path.mkdir(), "is a folder"),
        ("a.mp4", lambda path: path.touch(), "is empty"),
        ("a.txt", lambda path: path.write_text("notes\n" * 999), "not a video"),
        ("a.mp4", lambda path: path.write_text("notes\n" * 999), "not a video"),
        ("a.mp4", lambda path: path.write_bytes(clip(path).read_bytes()[:9999]), "no index"),
        ("a.h264", clip, "no timestamps"),
        ("a.jpg", lambda path: av.VideoFrame(64, 64).to_image().save(path), "not a video"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(InputError, match=cause) as refusal:
        Video(tmp_path / name)
    assert str(tmp_path / name) in str(refusal.value)
