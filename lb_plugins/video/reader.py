"""Reads a video file as upright pictures with their true times."""

import contextlib
import math
import re
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np

from lb_plugins.errors import InputError
from lb_plugins.video.clock import SHORTEST_HOLE_S, Stamped, Timed, on_clock, same_slot, sample
from lb_plugins.video.converting import as_bgr
from lb_plugins.video.decoding import Follows, can_skip, intact_frames, packets_of, quick_frames

Pending = Callable[..., np.ndarray]
"""Gives a decoded frame as a BGR picture, which costs more than decoding it. It may be given a size."""

_NO_TIMESTAMPS = {"h264", "hevc", "mjpeg", "m4v", "jpeg_pipe"}
_INDEXED = {"mov", "matroska", "avi"}  # Their timestamps never restart, so a seek is safe.
_RUN_UP_FRAMES = 8  # Decoded before those wanted, since the clock judges a frame by its neighbors.


class Video:
    """One video file. `size` is the (width, height) that a player shows; `expected_s` the header's claim."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as container:
            stream = container.streams.video[0]
            first = next(intact_frames(container), None)
            if first is None:
                raise InputError(
                    f"{path}: no picture in it can be decoded. The file is damaged or encrypted."
                )
            stretch = stream.sample_aspect_ratio or 1
            self._unrotated = round(first.picture.width * stretch), first.picture.height
            self._quarter_turns = round(first.picture.rotation / 90) % 4
            self.frame_rate = float(stream.guessed_rate or 25)
            self.can_seek = container.format.name.split(",")[0] in _INDEXED
            self._can_skip = (
                self.can_seek and container.format.name != "avi" and can_skip(stream, first.picture)
            )
            start_s = float((stream.start_time or 0) * (stream.time_base or 0))
            self.expected_s = _claimed_s(container, start_s)
            lost_start = SHORTEST_HOLE_S < first.time_s - start_s < (self.expected_s or 0)
            self._origin_s = start_s if lost_start else first.time_s
        width, height = self._unrotated
        self.size = (height, width) if self._quarter_turns % 2 else (width, height)

    @cached_property
    def length_s(self) -> float:
        """What an index claims. Other headers are guesses, so there the packets are timed, undecoded."""
        if self.can_seek and self.expected_s:
            return self.expected_s
        with self._open() as container:
            stamps = (
                Stamped(float(packet.dts * packet.time_base), False, None)
                for packet in packets_of(container)
                if packet and packet.dts is not None
            )
            timed_s = max((frame.end_s for frame in on_clock(stamps, 1 / self.frame_rate)), default=0)
        return timed_s or max(frame.end_s for frame in self.decoded())

    def decoded(
        self, from_s: float = 0, follows: Follows = lambda before_s, time_s: False
    ) -> Iterator[Timed[Pending]]:
        """Every frame that ends after `from_s`, not yet converted. Damaged stretches are gaps.

        A frame that merely `follows` the one before may be left undecoded. Asking for it then costs a seek.
        """

        def unwanted(before_s: float, time_s: float) -> bool:
            before_s, time_s = (round(own - self._origin_s, 6) for own in (before_s, time_s))
            near_the_end = time_s > (self.expected_s or 0) - 1  # A skipped frame is told with a later one.
            return not near_the_end and (time_s < from_s - SHORTEST_HOLE_S or follows(before_s, time_s))

        for time_s, end_s, frame in self._timed(from_s, unwanted if self._can_skip else None):
            yield Timed(
                time_s, end_s, partial(self._picture, frame) if frame else partial(self._again, time_s)
            )

    def _again(self, time_s: float, size: tuple[int, int] | None = None) -> np.ndarray:
        for _, _, frame in self._timed(time_s, None):
            if frame:
                return self._picture(frame, size)
        raise InputError(f"{self.path} has no picture at {time_s:.1f} s.")

    def _timed(self, from_s: float, unwanted: Follows | None) -> Iterator[Timed[av.VideoFrame | None]]:
        frames = on_clock(self._frames_before(from_s, unwanted), 1 / self.frame_rate, self._origin_s)
        return (frame for frame in frames if frame.end_s > from_s)

    def _frames_before(
        self, time_s: float, unwanted: Follows | None
    ) -> Iterator[Stamped[av.VideoFrame | None]]:
        """From a few frames before that time if the index leads there, and otherwise from the start."""
        early_s = _RUN_UP_FRAMES / self.frame_rate
        while self.can_seek and early_s < time_s:
            with self._open() as container:
                stream = container.streams.video[0]
                try:
                    container.seek(
                        int((self._origin_s + time_s - early_s) / (stream.time_base or 1)), stream=stream
                    )
                except av.FFmpegError:
                    break
                frames = quick_frames(container, unwanted)
                run_up = list(islice(frames, _RUN_UP_FRAMES // 2))
                if run_up and run_up[-1].time_s < self._origin_s + time_s:
                    yield from chain(run_up, frames)
                    return
            early_s *= 8
        with self._open() as container:
            yield from quick_frames(container, unwanted)

    def frames(self, fps: float) -> Iterator[Timed[np.ndarray]]:
        """BGR pictures, at most about `fps` a second."""
        frames = sample(self.decoded(0, partial(same_slot, fps=fps)), fps)
        return (Timed(time_s, end_s, convert()) for time_s, end_s, convert in frames)

    def stills(self, count: int) -> Iterator[tuple[float, np.ndarray]]:
        """Up to `count` BGR pictures with their times, spread evenly from the first."""
        return ((frame.time_s, frame.picture) for frame in islice(self.frames(count / self.length_s), count))

    def skim(self, times: Iterable[float], exact: bool) -> Iterator[tuple[float, np.ndarray]]:
        """BGR pictures at rising times, each once and with its own time. Only what leads to them is decoded.

        Unless `exact`, a time that has a key frame to itself gets that frame. Damaged stretches give none.
        """
        wanted = deque(times)
        with self._open() as container:
            stream = container.streams.video[0]
            origin_s = 0 if container.format.name == "avi" else self._origin_s  # AVI has decoding times.
            groups = self._groups(container, origin_s)
            while wanted:
                if self.can_seek:
                    with contextlib.suppress(av.FFmpegError):  # Past the end of a file that was cut short.
                        container.seek(int((origin_s + wanted[0]) / (stream.time_base or 1)), stream=stream)
                    groups = self._groups(container, origin_s)
                if not (group := next((own for own in groups if own.shows_by(wanted[0])), None)):
                    return
                due = [wanted.popleft()]
                while wanted and group.shows_by(wanted[0]):
                    due.append(wanted.popleft())
                packets = group.picture if exact or len(due) > 1 else group.picture[:1]
                stream.codec_context.flush_buffers()
                for frame in on_clock(intact_frames(container, [*packets, None]), 1 / self.frame_rate):
                    if len(packets) == 1 or frame.shows_by(due[0] - group.time_s):
                        yield round(group.time_s + frame.time_s, 6), self._picture(frame.picture)
                        if not (due := [own for own in due if not frame.shows_by(own - group.time_s)]):
                            break

    def _groups(
        self, container: av.container.InputContainer, origin_s: float
    ) -> Iterator[Timed[list[av.Packet]]]:
        """Undecoded packets from here on, from each key frame to the next."""
        frame_s, in_order = 1 / self.frame_rate, container.format.name == "avi" or not self.can_seek

        waiting = deque[av.Packet]()

        def stamped() -> Iterator[Stamped[av.Packet]]:
            time_s = 0.0
            for packet in filter(None, packets_of(container)):
                stamp = packet.dts if in_order else packet.pts
                time_s = time_s + frame_s if stamp is None else float(stamp * packet.time_base)
                waiting.append(packet)
                yield Stamped(time_s - origin_s, False, packet)

        start_s, packets = math.inf, list[av.Packet]()
        for time_s, _, packet in stamped() if self.can_seek else on_clock(stamped(), frame_s):
            while (skipped := waiting.popleft()) is not packet:  # Out of turn, but the decoder needs it.
                packets += [skipped] * bool(packets)
            if packet.is_keyframe:
                if packets:
                    yield Timed(start_s, time_s, packets)
                start_s, packets = max(time_s, 0), [packet]
            elif packets:
                packets.append(packet)
        if packets:
            yield Timed(start_s, math.inf, packets)

    def numbered_frames(self, wanted: Container[int]) -> Iterator[tuple[int, np.ndarray]]:
        """BGR pictures by their count from 0, as labelling tools number them."""
        with self._open() as container:
            for number, frame in enumerate(intact_frames(container)):
                if frame.after_loss:
                    raise InputError(
                        f"{self.path} is damaged at frame {number}, so later frames cannot be counted."
                    )
                if number in wanted:
                    yield number, self._picture(frame.picture)

    def _picture(self, frame: av.VideoFrame, size: tuple[int, int] | None = None) -> np.ndarray:
        image = as_bgr(
            frame, self._unrotated, (size[1], size[0]) if size and self._quarter_turns % 2 else size
        )
        return np.ascontiguousarray(np.rot90(image, self._quarter_turns))

    def _open(self) -> av.container.InputContainer:
        path = self.path
        if not path.is_file():
            cause = "is a folder" if path.is_dir() else "does not exist"
            raise InputError(f"{path} {cause}. Give the path of a video file.")
        if not path.stat().st_size:
            raise InputError(f"{path}: the file is empty. Copy it from the recorder again.")
        try:
            container = av.open(f"file:{path.resolve()}")
        except av.InvalidDataError as error:
            with path.open("rb") as file:
                if file.read(8)[4:] == b"ftyp":
                    raise InputError(
                        f"{path} has no index (moov atom): the recording or the copy was not finished."
                    ) from error
            raise InputError(f"{path} is not a video file, or its start is damaged.") from error
        except av.FFmpegError as error:
            raise InputError(f"{path} cannot be opened as a video: {error.strerror}.") from error
        if refusal := _refusal(container):
            container.close()
            raise InputError(f"{path} {refusal}.")
        return container


def _claimed_s(container: av.container.InputContainer, start_s: float) -> float | None:
    """The video stream's own duration. Matroska has instead a tag with the time at which it ends."""
    stream = container.streams.video[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if end := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
        return 3600 * int(end[1]) + 60 * int(end[2]) + float(end[3]) - start_s
    alone = len(container.streams) == 1 and not start_s
    return container.duration / av.time_base if alone and container.duration else None


def _refusal(container: av.container.InputContainer) -> str | None:
    kind = container.format.name
    videos = container.streams.video
    if not videos or videos[0].disposition & av.stream.Disposition.attached_pic:
        return "has no video stream"
    if kind in _NO_TIMESTAMPS and not str(container.name).lower().endswith((".jpg", ".jpeg")):
        return (
            "is a bare stream with no timestamps, so durations would be a guess. "
            "Give it the camera's frame rate: ffmpeg -r RATE -i FILE -c copy FILE.mp4"
        )
    if kind in ("image2", "tty") or kind.endswith("_pipe"):
        return "is not a video file"
    return None
