"""Puts a recording's files on one clock."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, tzinfo
from itertools import pairwise
from pathlib import Path

from lb_plugins.errors import InputError
from lb_plugins.times import Clock, instants
from lb_plugins.video.names import Name, read_name
from lb_plugins.video.reader import Video

LONGEST_DAYS = 400
_EPOCH = datetime(2000, 1, 1)


@dataclass
class Source:
    """A file, and the second of the recording at which it starts. One that cannot be read has an `error`."""

    path: Path
    video: Video | None
    error: str | None = None
    start_s: float = 0
    name: Name = field(init=False)

    def __post_init__(self) -> None:
        self.name = read_name(self.path)

    @property
    def end_s(self) -> float:
        return self.start_s + (self.video.length_s if self.video else 0)


def place(paths: Sequence[Path], start: datetime | None, zone: tzinfo | None) -> tuple[list[Source], Clock]:
    """In order of time. Second 0 is the start of the first file that can be read, which `start` names."""
    sources = [_open(path, alone=len(paths) == 1) for path in paths]
    readable = [source for source in sources if source.video]
    if not readable:
        raise InputError(f"None of the {len(paths)} files can be read. The first: {sources[0].error}")
    _require_one_camera(sources)
    zone = zone or (start.tzinfo if start else None)
    timed = [source for source in readable if source.name.time]
    if timed and len(timed) < len(readable):
        odd = next(source for source in readable if not source.name.time)
        raise InputError(
            f"{odd.path} has no time in its name, as {timed[0].path.name} has, so it cannot be placed among "
            "the others. Rename it, or leave it out."
        )
    if timed:
        first = _by_name([source for source in sources if source.name.time], start, zone)
        sources.sort(key=lambda source: (source.start_s, -source.end_s))
        _require_one_view([source for source in sources if source.video])
    else:
        first = None
        _back_to_back(sources)
    if start:
        meanings = instants(start, zone)
        if len(meanings) != 1:
            raise InputError(
                f"--start {start} is in the hour when the clocks change. Add its offset, as in +01:00."
            )
        first = meanings[0]
    if zone and not first:
        raise InputError(
            f"The name of {readable[0].path} has no date and time. With a time zone, give --start."
        )
    return sources, Clock(first.astimezone(zone) if first and zone else first)


def _open(path: Path, alone: bool) -> Source:
    try:
        return Source(path, Video(path))
    except InputError as error:
        if alone:
            raise
        return Source(path, None, str(error))


def _back_to_back(sources: list[Source]) -> None:
    """With no times to go by, an unreadable file is taken to have been as long as the one before it."""
    end_s = length_s = 0.0
    for source in sources:
        length_s = source.video.length_s if source.video else length_s
        source.start_s, end_s = round(end_s, 6), end_s + length_s


def _by_name(sources: list[Source], start: datetime | None, zone: tzinfo | None) -> datetime | None:
    """Set each `start_s`, and return the instant of second 0 if the names have dates."""
    undated = [source for source in sources if not source.name.day]
    if undated and len({source.name.day for source in sources}) > 1:
        raise InputError(
            f"{undated[0].path} has no date, as other files have. Put it in a folder such as 2024-05-01."
        )
    readings = (
        _days_of(undated, start) if undated else [_reading(source, source.name.day) for source in sources]
    )
    meanings = [instants(reading, zone) for reading in readings]
    for source, own in zip(sources, meanings, strict=True):
        if not own:
            raise InputError(
                f"{source.path} is named for a time that the clocks skip in {zone}, so the recorder "
                "does not follow summer time. Give its fixed offset, such as --timezone UTC+1."
            )
    origin = min(own[0] for own in meanings)
    options = [[(instant - origin).total_seconds() for instant in own] for own in meanings]
    for source, (earlier_s, *_) in zip(sources, options, strict=True):
        source.start_s = earlier_s
    # A name from the hour that comes twice goes where it follows on from the file before.
    twice = {index for index, own in enumerate(options) if len(own) > 1}
    if twice:
        from_s = min(options[index][0] for index in twice)
        end_s = max((source.end_s for source in sources if source.start_s < from_s), default=from_s)
        while twice:
            _, start_s, index = min(
                (abs(own - end_s), own, index) for index in twice for own in options[index]
            )
            sources[index].start_s = start_s
            end_s = sources[index].end_s
            twice.remove(index)
    zero_s = min(source.start_s for source in sources if source.video)
    for source in sources:
        source.start_s -= zero_s
        if source.start_s > LONGEST_DAYS * 86400:
            raise InputError(
                f"{source.path} starts over {LONGEST_DAYS} days after the first file. "
                "Was the recorder's clock reset? Analyze the two periods apart."
            )
    return None if undated else origin + timedelta(seconds=zero_s)


def _reading(source: Source, day: date | None) -> datetime:
    return datetime.combine(day, source.name.time)  # type: ignore[arg-type]


def _days_of(sources: list[Source], start: datetime | None) -> list[datetime]:
    """Names with no date span under a day, which begins at `start`, or else after the longest pause."""
    readings = [_reading(source, start or _EPOCH) for source in sources]
    if start:
        first = min(readings, key=lambda reading: abs(reading - start.replace(tzinfo=None)))
    else:
        day = sorted(readings)
        first = max(pairwise([day[-1] - timedelta(1), *day]), key=lambda pair: pair[1] - pair[0])[1]
    return [reading + timedelta(days=reading < first) for reading in readings]


def _require_one_camera(sources: list[Source]) -> None:
    cameras = {source.name.camera: source for source in sources if source.name.camera is not None}
    if len(cameras) > 1:
        one, other, *_ = cameras.values()
        raise _two_cameras(one, other, "are named for different cameras")


def _require_one_view(sources: list[Source]) -> None:
    for before, after in pairwise(sources):
        alike = (before.path.parent, before.name.prefix) == (after.path.parent, after.name.prefix)
        copy = before.start_s == after.start_s and before.path.stat().st_size == after.path.stat().st_size
        shared_s = min(before.end_s, after.end_s) - after.start_s
        mostly = shared_s > min(before.end_s - before.start_s, after.end_s - after.start_s) / 2
        if mostly and not copy and (not alike or before.start_s == after.start_s):
            raise _two_cameras(before, after, "are named for the same time, but differ")


def _two_cameras(one: Source, other: Source, cause: str) -> InputError:
    return InputError(f"{one.path} and {other.path} {cause}. Give one camera's files, as in 'FOLDER/ch01_*'.")
