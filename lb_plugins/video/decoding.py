"""From a container's packets to its intact frames, with their timestamps."""

import contextlib
import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator

import av

from lb_plugins.cores import usable_cores
from lb_plugins.video.clock import Stamped

Follows = Callable[[float, float], bool]
"""Given the times of two successive frames, whether the second will not be asked for."""

_MOST_THREADS = 8
_REORDERED = 16  # The most frames that H.264 may hold back.


def packets_of(container: av.container.InputContainer) -> Iterator[av.Packet | None]:
    """Where the container itself is unreadable the video ends, short of what its header claims."""
    with contextlib.suppress(av.InvalidDataError, av.EOFError):
        yield from (packet for packet in container.demux(video=0) if packet.size)
    yield None  # Flushes the decoder.


def intact_frames(
    container: av.container.InputContainer,
    packets: Iterable[av.Packet | None] | None = None,
    threads: int = 1,
) -> Iterator[Stamped[av.VideoFrame]]:
    """Decode past damage. Pictures from there to the next key frame are wrong, and are dropped."""
    stream = container.streams.video[0]
    if not stream.codec_context.is_open:  # By default threads share out slices, which hides damage.
        stream.codec_context.thread_type, stream.codec_context.thread_count = "FRAME", threads
    spare, has_units = deque[int | None](maxlen=4 * _REORDERED), _has_units(stream)
    later_keys = deque[bool](maxlen=threads - 1)  # With threads, an error is told that many packets late.
    broken = lost = False
    key_frame_sent = True
    time_s = 0.0
    for packet in packets or packets_of(container):
        later_keys.append(is_key := bool(packet and packet.is_keyframe))
        if has_units and packet and _is_spare(packet):
            spare.append(packet.pts)
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            broken, lost, key_frame_sent = True, True, any(later_keys)
            continue
        key_frame_sent |= is_key
        for frame in frames:
            spreads = frame.is_corrupt and (frame.pts is None or frame.pts not in spare)
            broken = spreads or (broken and not (frame.key_frame and key_frame_sent))
            # AVI keeps decoding times only, and its last pictures come out with none.
            stamp = frame.dts if container.format.name == "avi" else frame.pts
            if stamp is None:
                time_s += float(1 / (stream.guessed_rate or 25))
            else:
                time_s = float(stamp * (stream.time_base or 0))
            if not broken:
                yield Stamped(time_s, lost, frame)
            lost = broken


def quick_frames(
    container: av.container.InputContainer, unwanted: Follows | None
) -> Iterator[Stamped[av.VideoFrame | None]]:
    """As `intact_frames`, on several threads. An unwanted frame that no other builds on has no picture."""
    recent, due = deque[float](maxlen=_REORDERED), list[tuple[float, bool]]()

    def packets() -> Iterator[av.Packet | None]:
        for packet in packets_of(container):
            skipped = False
            if unwanted and packet and packet.pts is not None and not packet.is_discard:
                time_s = float(packet.pts * packet.time_base)
                before = [own for own in recent if own < time_s]
                skipped = bool(before) and _is_spare(packet) and unwanted(max(before), time_s)
                heapq.heappush(due, (time_s, skipped))
                recent.append(time_s)
            if not skipped:
                yield packet

    # Frames wait for one another, so it takes more threads than cores to fill those.
    for number, frame in enumerate(
        intact_frames(container, packets(), min(usable_cores() ** 2, _MOST_THREADS))
    ):
        missing = []
        while due and due[0][0] <= frame.time_s:
            if (own := heapq.heappop(due))[0] < frame.time_s:
                missing.append(own)
        # Beside a frame that the decoder has lost, those skipped would have been lost too.
        if number and not frame.after_loss and all(skipped for _, skipped in missing):
            for time_s, _ in missing:
                yield Stamped(time_s, False, None)
        yield Stamped(*frame)


def can_skip(stream: av.VideoStream, first: av.VideoFrame) -> bool:
    """A frame of interlaced video may come in two packets."""
    return _has_units(stream) and not first.interlaced_frame


def _has_units(stream: av.VideoStream) -> bool:
    """Whether it is H.264 as MP4 and Matroska store it: units after four bytes of length."""
    setup = stream.codec_context.extradata or b""
    has_lengths = len(setup) > 4 and setup[0] == 1 and setup[4] & 3 == 3
    return stream.codec_context.name == "h264" and has_lengths


def _is_spare(packet: av.Packet) -> bool:
    """Whether it has only slices that are no reference (1), notes (6), delimiters (9) and filler (12)."""
    content, at = memoryview(packet), 0
    while at + 4 < len(content) and content[at + 4] in (1, 6, 9, 12):
        at += 4 + int.from_bytes(content[at : at + 4])
    return at == len(content)
