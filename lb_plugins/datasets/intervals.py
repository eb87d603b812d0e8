"""A table of labelled intervals in videos or runs, and the clips that fit in them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from lb_plugins.errors import InputError
from lb_plugins.formats.sheets import plain, read_sheet
from lb_plugins.runs.folder import Run, is_run
from lb_plugins.times import Clock, date_time, duration_s, elapsed
from lb_plugins.video.placing import place
from lb_plugins.video.recording import Recording
from lb_plugins.video.sources import find_videos

_COLUMNS = {
    "video": ["media file name", "media file path", "media file", "file", "file name", "recording", "run"],
    "behavior": ["behaviour", "label", "class", "action"],
    "start": ["from", "begin", "start time", "onset"],
    "end": ["stop", "to", "end time", "stop time", "offset"],
    "animal": ["subject", "id", "animal id"],
    "observation": ["observation id"],
    "type": ["behavior type"],
    "time offset": [],
    "source": [],
    "total length": [],
}


@dataclass(eq=False)
class Footage:
    """A video, or a run with its tracks."""

    path: Path
    recording: Recording
    clock: Clock
    run: Run | None = None

    def parts(self) -> Iterator["_Part"]:
        """What a row can name: the whole, and each file of a run."""
        yield _Part(self, _whole(self.path), 0, self.recording.length_s)
        for file in self.recording.sources if self.run else ():
            yield _Part(self, _whole(file.path), file.start_s, file.end_s - file.start_s)


class _Part(NamedTuple):
    """A row's times count from `zero_s` of the footage."""

    footage: Footage
    path: Path
    zero_s: float
    length_s: float


class Cut(NamedTuple):
    """Animal 0 is the whole view."""

    footage: Footage
    animal: int
    start_s: float
    end_s: float
    behavior: str
    line: int


def open_footage(sources: Sequence[Path]) -> list[Footage]:
    runs = [Run(source) for source in sources if is_run(source)]
    others = [source for source in sources if not is_run(source)]
    videos = [(path, *place([path], None, None)) for path in (find_videos(others) if others else [])]
    return [Footage(run.folder, Recording.of_run(run.info), run.clock, run) for run in runs] + [
        Footage(path, Recording(placed), clock) for path, placed, clock in videos
    ]


def read_intervals(labels: Path, footage: Sequence[Footage]) -> list[Cut]:
    """Behaviors that differ only in letter case are one, as first spelled."""
    sheet = read_sheet(labels, _COLUMNS, [["behavior", "start", "end"]])
    spellings, videos, intervals = dict[str, str](), dict[str | None, str](), []
    named, folders = cache(partial(_named, footage)), dict[Path, str]()
    for line, row in sheet.rows:
        if row.get("type", "").upper() == "POINT":
            continue
        try:
            own, path, zero_s, length_s = named(name := row.get("video", ""))
            folder = PureWindowsPath(plain(name)).parent.name
            if folder and folders.setdefault(path, folder) != folder:
                raise ValueError(
                    f"{path.name} is named in {folders[path]} and in {folder}, but the sources have one"
                )
            if "type" in row and (
                videos.setdefault(row.get("observation"), name) != name
                or ";" in row.get("source", "")
                or _seconds(row, "total length") > length_s + 1
            ):
                raise ValueError(
                    "BORIS's times run on through an observation's videos. Give each video's own"
                )
            start_s, end_s = (
                own.clock.seconds(date_time(row[edge])) - zero_s
                if row[edge][4:5] in ("-", "/")
                else duration_s(row[edge]) - _seconds(row, "time offset")
                for edge in ("start", "end")
            )
            if not 0 <= start_s <= end_s <= length_s + 1:
                raise ValueError(
                    f"{row['start']} to {row['end']} is not a stretch of the {elapsed(length_s)} of video"
                )
            if plain(row["behavior"]) in ("", "unobserved"):
                raise ValueError("the behavior is empty, or the reserved word 'unobserved'")
            behavior = spellings.setdefault(plain(row["behavior"]), " ".join(row["behavior"].split()))
            animal = _animal(row["animal"], own.run) if own.run and "animal" in row else 0
        except ValueError as error:
            raise InputError(f"{labels}, line {line}: {error}.") from error
        intervals.append(Cut(own, animal, zero_s + start_s, zero_s + min(end_s, length_s), behavior, line))
    if len({bool(interval.animal) for interval in intervals}) > 1:
        raise InputError(
            f"{labels} labels single animals in runs, and whole videos. Give only runs, or no run."
        )
    return intervals


def _whole(path: Path) -> Path:
    """A link to a video keeps its own name."""
    return path.absolute() if path.is_file() else path.resolve()


def _named(footage: Sequence[Footage], name: str) -> _Part:
    """By file name, with or without its ending. Folders decide between files of one name."""
    if not name:
        if len(footage) > 1:
            raise ValueError("with several sources, each row needs a `video`")
        return next(footage[0].parts())
    *folders, typed = PureWindowsPath(plain(name)).parts or [""]
    parts = [part for own in footage for part in own.parts()]
    parts = [part for part in parts if plain(part.path.name) == typed] or [
        part for part in parts if plain(part.path.stem) == typed
    ]
    for depth, folder in enumerate(reversed(folders), 2):
        parts = [part for part in parts if plain("".join(part.path.parts[-depth:][:1])) == folder] or parts
    if len(parts) != 1:
        advice = f". Add its folder, as in {'/'.join(parts[0].path.parts[-2:])}" if parts else ""
        raise ValueError(f"{len(parts) or 'none'} of the sources are named {name!r}{advice}")
    return parts[0]


def _seconds(row: dict[str, str], column: str) -> float:
    """Of a column that only BORIS's exports have."""
    return 0 if "type" not in row or plain(row.get(column, "")) in ("", "na") else duration_s(row[column])


def _animal(text: str, run: Run) -> int:
    numbers = {str(number): number for number in run.info["numbers"]}
    known = numbers | {plain(name): int(number) for number, name in run.info["names"].items()}
    if (key := plain(text).removeprefix("animal ").removesuffix(".0")) not in known:
        raise ValueError(f"{run.folder} has no animal {text!r}. It has: {', '.join(known)}")
    return known[key]


def resolve_overlaps(intervals: Sequence[Cut], priority: Sequence[str], labels: Path) -> Iterator[Cut]:
    """Stretches of one behavior each. Where several are labelled, the first in `priority` wins."""
    ranks = {plain(name): rank for rank, name in enumerate(priority)}
    for name in ranks.keys() - {plain(interval.behavior) for interval in intervals}:
        raise InputError(f"--priority names {name!r}, which {labels} does not have.")
    subjects = defaultdict(list)
    for interval in intervals:
        subjects[interval.footage, interval.animal].append(interval)
    for own in subjects.values():
        waiting, running, held = sorted(own, key=lambda one: -one.start_s), [], None
        for start_s, end_s in pairwise(sorted({edge for one in own for edge in (one.start_s, one.end_s)})):
            while waiting and waiting[-1].start_s <= start_s:
                running.append(waiting.pop())
            if not (running := [one for one in running if one.end_s > start_s]):
                continue
            winner = min(running, key=lambda one: ranks.get(plain(one.behavior), len(ranks)))
            for rival in running:
                if rival.behavior != winner.behavior and plain(winner.behavior) not in ranks:
                    raise InputError(
                        f"{labels}, lines {winner.line} and {rival.line} overlap. Say which wins, "
                        f"as in --priority '{winner.behavior},{rival.behavior}'."
                    )
            if held and (held.behavior, held.end_s) == (winner.behavior, start_s):
                held = held._replace(end_s=end_s)
                continue
            if held:
                yield held
            held = winner._replace(start_s=start_s, end_s=end_s)
        if held:
            yield held


def tiles(stretch: Cut, seconds: float) -> Iterator[Cut]:
    """As many clips as fit, in the middle, since an observer's starts and ends are the least sure."""
    count = int((stretch.end_s - stretch.start_s) / seconds + 1e-6)
    first_s = stretch.start_s + max(0, stretch.end_s - stretch.start_s - count * seconds) / 2
    for index in range(count):
        yield stretch._replace(start_s=first_s + index * seconds, end_s=first_s + (index + 1) * seconds)
