"""Turns a stream's timestamps into the span of time that each picture stands for."""

import math
import statistics
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

Picture = TypeVar("Picture")

SHORTEST_HOLE_S = 0.5
HOLE_IN_FRAMES = 2.5  # A pause is a hole if it is also this many times the frame interval on both sides.
LONGEST_FRAME_S = 5.0  # Only in a time lapse may a picture stand for longer.
NEIGHBORS = 3


class Stamped(NamedTuple, Generic[Picture]):
    """A picture as decoded. `after_loss` says that damaged ones were dropped just before it."""

    time_s: float
    after_loss: bool
    picture: Picture


class Timed(NamedTuple, Generic[Picture]):
    """A picture that stands for `time_s` to `end_s`. Time between one's end and the next is a gap."""

    time_s: float
    end_s: float
    picture: Picture

    def shows_by(self, time_s: float) -> bool:
        """A time on the border of two frames goes to the later one, however it was rounded."""
        return time_s + 1e-4 < self.end_s


def on_clock(
    frames: Iterable[Stamped[Picture]], nominal_s: float, origin_s: float | None = None
) -> Iterator[Timed[Picture]]:
    """Count from `origin_s` or the first picture, and end each at the next unless a hole lies between.

    `nominal_s` is the frame interval to assume until the timestamps show one.
    """
    ahead: deque[Stamped[Picture]] = deque()
    behind: deque[float] = deque(maxlen=NEIGHBORS)
    fastest_s = math.inf

    def release() -> Timed[Picture]:
        nonlocal fastest_s
        pauses = [b.time_s - a.time_s for a, b in pairwise(ahead)]
        frame = ahead.popleft()
        usual = [statistics.median_low(side) for side in (behind, pauses[1:]) if side] or [nominal_s]
        fastest_s = min(fastest_s, *usual)
        usual = [
            interval if interval <= max(LONGEST_FRAME_S, HOLE_IN_FRAMES * fastest_s) else fastest_s
            for interval in usual
        ]
        if not pauses:
            return Timed(frame.time_s, round(frame.time_s + usual[0], 6), frame.picture)
        behind.append(pauses[0])
        hole = ahead[0].after_loss or pauses[0] > max(SHORTEST_HOLE_S, HOLE_IN_FRAMES * max(usual))
        end_s = min(round(frame.time_s + min(usual), 6), ahead[0].time_s) if hole else ahead[0].time_s
        return Timed(frame.time_s, end_s, frame.picture)

    for frame in _rising(_without_blips(frames), nominal_s, origin_s):
        ahead.append(frame)
        if len(ahead) > NEIGHBORS + 1:
            yield release()
    while ahead:
        yield release()


def _without_blips(frames: Iterable[Stamped[Picture]]) -> Iterator[Stamped[Picture]]:
    """Drop a picture whose timestamp is corrupt: far outside those of its neighbors, which are in order."""
    before = held = None
    for after in frames:
        if held and not (before and _is_blip(before.time_s, held.time_s, after.time_s)):
            before = held
            yield held
        held = after
    if held:
        yield held


def _is_blip(before_s: float, time_s: float, after_s: float) -> bool:
    return before_s < after_s and not before_s - SHORTEST_HOLE_S <= time_s <= after_s + SHORTEST_HOLE_S


def _rising(
    frames: Iterable[Stamped[Picture]], interval_s: float, origin: float | None
) -> Iterator[Stamped[Picture]]:
    """Count from `origin`, carry on where timestamps restart, and drop a picture that is only out of turn."""
    last_s = None
    for frame in frames:
        origin = frame.time_s if origin is None else origin
        time_s = round(frame.time_s - origin, 6)
        if last_s is not None:
            if time_s < last_s - SHORTEST_HOLE_S:
                time_s = round(last_s + interval_s, 6)
                origin = frame.time_s - time_s
            elif time_s <= last_s:
                continue
            interval_s = min(time_s - last_s, 2 * interval_s)
        last_s = time_s
        yield frame._replace(time_s=time_s)


def sample(frames: Iterable[Timed[Picture]], fps: float) -> Iterator[Timed[Picture]]:
    """Keep the first picture of every 1/fps seconds, and the first after a gap; each covers those skipped."""
    held = None
    for frame in frames:
        if held and held.end_s == frame.time_s and same_slot(held.time_s, frame.time_s, fps):
            held = held._replace(end_s=frame.end_s)
            continue
        if held:
            yield held
        held = frame
    if held:
        yield held


def same_slot(before_s: float, time_s: float, fps: float) -> bool:
    """Whether `sample` takes them for one. Containers round timestamps to as little as a millisecond."""
    return int((before_s + 0.001) * fps) == int((time_s + 0.001) * fps)
