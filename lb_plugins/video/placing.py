"""Puts a recording's files on one clock."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    name: Name
    video: Video | None
    error: str | None = None
    start_s: float = 0
    in_repeated_hour: bool = False

    @property
    def end_s(self) -> float:
        return self.start_s + (self.video.length_s if self.video else 0)


def place(
    paths: Sequence[Path], start: datetime | None, zone: tzinfo | None, name_time: str | None = None
) -> tuple[list[Source], Clock]:
    """In order of time. Second 0 is the start of the first file that can be read."""
    sources = [_open(path, read_name(path, name_time), alone=len(paths) == 1) for path in paths]
    readable = [source for source in sources if source.video]
    if not readable:
        raise InputError(f"None of the {len(paths)} files can be read. The first: {sources[0].error}")
    _require_one_camera(sources)
    zone = zone or (start.tzinfo if start else None)
    timed, untimed = ([own for own in readable if (own.name.time is None) == side] for side in (False, True))
    if len(readable) > 1 and (unclear := [source for source in untimed if source.name.unclear]):
        raise _unclear(unclear[0])
    if timed and untimed:
        raise InputError(
            f"{untimed[0].path} has no time in its name, as {timed[0].path.name} has, so it cannot be placed "
            "among the others. Rename it, or leave it out."
        )
    first = None
    if timed:
        first = _by_name([source for source in sources if source.name.time], start, zone)
        sources.sort(key=lambda source: (source.start_s, -source.end_s))
        _require_one_view([source for source in sources if source.video])
    else:
        _back_to_back(sources)
    if start:
        first = _started(sources, start, zone)
    if zone and not first:
        raise InputError(
            f"The name of {readable[0].path} has no date and time. With a time zone, give --start."
        )
    return sources, Clock(first.astimezone(zone) if first and zone else first)


def _open(path: Path, name: Name, alone: bool) -> Source:
    try:
        return Source(path, name, Video(path))
    except InputError as error:
        if alone:
            raise
        return Source(path, name, None, str(error))


def _started(sources: list[Source], start: datetime, zone: tzinfo | None) -> datetime:
    """The instant of second 0, given that of the first file."""
    meanings, first = instants(start, zone), next(own for own in sources if own.video or own.name.time)
    if len(meanings) != 1:
        raise InputError(
            f"--start {start} is in the hour when the clocks change. Add its offset, as in +01:00."
        )
    if not first.name.time and first is not sources[0]:
        raise InputError(f"--start is that of a file of unknown length: {sources[0].error} Or leave it out.")
    for source in sources:
        named = source.name.time == start.time() != first.name.time and source.name.day == start.date()
        if named and source.start_s > 0:
            raise InputError(f"--start is the time of {source.path.name}, but {first.path.name} comes first.")
        first = source if named else first
    return meanings[0] - timedelta(seconds=first.start_s)


def _back_to_back(sources: list[Source]) -> None:
    """With no times to go by, an unreadable file is taken to have been as long as the one before it."""
    end_s = length_s = 0.0
    for source in sources:
        length_s = source.video.length_s if source.video else length_s
        source.start_s, end_s = round(end_s, 6), end_s + length_s


def _by_name(sources: list[Source], start: datetime | None, zone: tzinfo | None) -> datetime | None:
    """Set each `start_s`, and return the instant of second 0 if the names have dates."""
    days = {source.name.day for source in sources}
    overnight = start and len(days) == 1  # A folder may be named for the evening on which it began.
    undated = [own for own in sources if not own.name.day or (overnight and own.name.day_is_the_folders)]
    if undated and len(days) > 1:
        raise InputError(
            f"{undated[0].path} has no date, as other files have. Put it in a folder such as 2024-05-01."
        )
    readings = (
        _days_of(sources, start) if undated else [_reading(source, source.name.day) for source in sources]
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
        taken: set[float] = set()
        while twice:
            *_, start_s, _, index = min(
                (own in taken, abs(own - end_s), own, len(sources[index].path.name), index)
                for index in twice
                for own in options[index]
            )
            sources[index].start_s, sources[index].in_repeated_hour = start_s, True
            taken.add(start_s)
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
        alike = len({(own.path.parent, own.name.prefix, own.name.suffix) for own in (before, after)}) == 1
        copy = before.start_s == after.start_s and before.path.stat().st_size == after.path.stat().st_size
        shared_s = min(before.end_s, after.end_s) - after.start_s
        mostly = shared_s > min(before.end_s - before.start_s, after.end_s - after.start_s) / 2
        if after.name.unclear and shared_s > 5 and not copy:
            raise _unclear(after)
        if mostly and not copy and (not alike or before.start_s == after.start_s):
            raise _two_cameras(before, after, "are named for the same time, but differ", ", or --timezone")


def _unclear(source: Source) -> InputError:
    return InputError(
        f"It is not clear when {source.path} starts. Give the time's form in its name, as in --name-time "
        "'%d.%m.%Y %H.%M.%S', or --name-time none if the files follow straight on from each other."
    )


def _two_cameras(one: Source, other: Source, cause: str, more: str = "") -> InputError:
    return InputError(
        f"{one.path} and {other.path} {cause}. Give one camera's files, as in 'FOLDER/ch01_*'{more}."
    )
