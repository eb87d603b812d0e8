"""Turns a stream's timestamps into the span of time that each picture stands for."""

import statistics
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

Picture = TypeVar("Picture")

SHORTEST_HOLE_S = 0.5
HOLE_IN_FRAMES = 2.5  # A pause is a hole if it is also this many times the frame interval on both sides.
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


def on_clock(frames: Iterable[Stamped[Picture]], nominal_s: float) -> Iterator[Timed[Picture]]:
    """Count from the first picture, and end each at the next unless a hole lies between.

    `nominal_s` is the frame interval to assume until the timestamps show one.
    """
    ahead: deque[Stamped[Picture]] = deque()
    behind: deque[float] = deque(maxlen=NEIGHBORS)

    def release() -> Timed[Picture]:
        pauses = [b.time_s - a.time_s for a, b in pairwise(ahead)]
        frame = ahead.popleft()
        usual = [statistics.median_low(side) for side in (behind, pauses[1:]) if side] or [nominal_s]
        if not pauses:
            return Timed(frame.time_s, round(frame.time_s + usual[0], 6), frame.picture)
        behind.append(pauses[0])
        hole = ahead[0].after_loss or pauses[0] > max(SHORTEST_HOLE_S, HOLE_IN_FRAMES * max(usual))
        end_s = min(round(frame.time_s + min(usual), 6), ahead[0].time_s) if hole else ahead[0].time_s
        return Timed(frame.time_s, end_s, frame.picture)

    for frame in _rising(frames, nominal_s):
        ahead.append(frame)
        if len(ahead) > NEIGHBORS + 1:
            yield release()
    while ahead:
        yield release()


def _rising(frames: Iterable[Stamped[Picture]], interval_s: float) -> Iterator[Stamped[Picture]]:
    """Start at zero, carry on where timestamps restart, and drop a picture that is only out of turn."""
    origin, last_s = None, None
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
        if held and held.end_s == frame.time_s and _slot(frame.time_s, fps) == _slot(held.time_s, fps):
            held = held._replace(end_s=frame.end_s)
            continue
        if held:
            yield held
        held = frame
    if held:
        yield held


def _slot(time_s: float, fps: float) -> int:
    return int((time_s + 0.001) * fps)  # Containers round timestamps to as little as a millisecond.
