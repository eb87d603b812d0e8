import av
import numpy as np
import pytest

from lb_plugins.video import reader
from lb_plugins.video.reader import Video

KINDS = ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.mpg"]


def counting(path, **container_options):
    """Eight seconds at 25 fps with a key frame each second. A frame's brightness is 20 plus its number."""
    with av.open(path, "w", options=container_options) as container:
        options = {"g": "25", "x264-params": "scenecut=0:b-adapt=0", "bf": "2", "qp": "4"}
        stream = container.add_stream("libx264", 25, options)
        stream.codec_context.width, stream.codec_context.height = 96, 64
        for number in range(200):
            image = np.random.default_rng(number).integers(0, 255, (64, 96, 3), np.uint8)
            image[:32] = 20 + number
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        container.mux(stream.encode())
    return path


def skimmed(path, times, exact):
    found = list(Video(path).skim(times, exact))
    shown = [(picture[:16].mean() - 20) / 25 for _, picture in found]
    assert [time_s for time_s, _ in found] == pytest.approx(shown, abs=0.1)
    return [time_s for time_s, _ in found]


@pytest.mark.parametrize("name", KINDS)
def test_gives_the_frames_that_reading_it_all_gives(tmp_path, name):
    video, numbers = Video(counting(tmp_path / name)), [0, 13, 14, 25, 74, 160, 199]
    frames = list(video.frames(25))
    found = list(video.skim([frames[number].time_s for number in numbers], exact=True))
    assert [time_s for time_s, _ in found] == pytest.approx([frames[number].time_s for number in numbers])
    assert all((one == frames[number].picture).all() for (_, one), number in zip(found, numbers, strict=True))


@pytest.mark.parametrize("name", KINDS)
def test_decodes_only_key_frames_where_they_suffice(tmp_path, name, monkeypatch):
    path, decoded, decode = counting(tmp_path / name), [], reader.intact_frames
    monkeypatch.setattr(
        reader, "intact_frames", lambda *given: (decoded.append(own) or own for own in decode(*given))
    )
    assert skimmed(path, [0.5, 3.5, 7.9], exact=False) == pytest.approx([0, 3, 7])
    assert len(decoded) == 4  # One more, on opening.
    assert skimmed(path, [2.2, 2.21, 2.6], exact=False) == pytest.approx([2.2, 2.6])


def test_carries_on_where_timestamps_restart(tmp_path):
    path = counting(tmp_path / "a.ts")
    path.write_bytes(path.read_bytes() * 2)
    assert [time_s for time_s, _ in Video(path).skim([2.5, 10.5], exact=False)] == pytest.approx([2, 10])


def test_a_packet_with_a_wrong_timestamp_is_still_decoded(tmp_path, monkeypatch):
    video, packets = Video(counting(tmp_path / "a.ts")), reader.packets_of
    wanted = list(video.frames(25))[45].picture

    def misdated(container):
        for number, packet in enumerate(packets(container)):
            if number == 29:
                packet.dts -= 2 * packet.duration
            yield packet

    monkeypatch.setattr(reader, "packets_of", misdated)
    assert (next(video.skim([1.8], exact=True))[1] == wanted).all()


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_file_that_was_cut_short_gives_what_it_has(tmp_path, name, options):
    path = counting(tmp_path / name, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 20])
    times = skimmed(path, [1.5, 5.5, 7.5], exact=False)
    assert times[0] == pytest.approx(1) and max(times) < 4
