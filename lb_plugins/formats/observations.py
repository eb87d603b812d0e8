"""What a person coded, and the tables that hold it: BORIS's exports and plain sheets."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from lb_plugins.errors import InputError
from lb_plugins.formats.sheets import Sheet, plain, read_sheets
from lb_plugins.times import duration_s

NO_SUBJECT = "No focal subject"
_COLUMNS = {
    "subject": ["animal", "animal id", "subject id", "individual", "focal", "focal animal", "pig", "pig id",
                "cow", "cow id", "sow", "calf", "sheep", "goat", "hen", "bird", "ear tag", "name", "id"],
    "behavior": ["behaviour", "activity", "posture", "code", "label", "action"],
    "start": ["start time", "time start", "begin", "onset", "from"],
    "stop": ["stop time", "end", "end time", "time end", "time stop", "finish", "offset", "to"],
    "duration": [],
    "time": ["scan time", "timestamp", "date time", "clock time", "time of day", "video time", "seconds"],
    "date": [],
    "kind": ["behavior type", "status"],
    "observation": ["observation id", "observation", "session"],
    "observer": ["coder", "rater"],
    "video": ["media file name", "media file path", "media file", "video", "video file", "media", "file",
              "file name"],
    "source": [],
    "time offset": [],
    "media duration": [],
    "total length": [],
}  # fmt: skip
_NEEDS = [("behavior", "start"), ("behavior", "time"), ("time",)]
_NOT_ANIMALS = re.compile(r"(note|comment|remark|scan|pen|day)s?|")
_KINDS = {"start", "stop", "point", "state"}
_OF_BOUTS = {"start", "stop", "duration"}
_MISSING = {"", "na", "n/a", "nan", "-", "not found"}
_NO_BEHAVIOR = {"-": "", "na": "unobserved", "n/a": "unobserved"}
Rows = list[tuple[int, dict[str, str]]]


class Event(NamedTuple):
    """Times are as written, since reading them takes the run's clock. With no end, it is a moment."""

    where: str
    subject: str
    behavior: str
    start: str
    stop: str = ""
    duration: str = ""


class Player(NamedTuple):
    """Media that play one after the other from `start_s` on the observer's time. A length may be unknown."""

    media: list[tuple[str, float | None]]
    start_s: float = 0.0
    total_s: float | None = None


@dataclass
class Observation:
    """One sitting. `players` show the same time from different cameras, and `interval` limits it."""

    name: str
    events: list[Event]
    players: list[Player] = field(default_factory=list)
    interval: tuple[float, float] | None = None
    date: str = ""
    from_boris: bool = False
    fault: str = ""
    """Why it cannot be used. That matters only if it is chosen."""


def read_table(path: Path) -> list[Observation]:
    """Bouts, starts and stops, or scans; the scans with a row each or with a column for each animal."""
    sheets = read_sheets(path, _COLUMNS, _NEEDS)
    sheets = [sheet for sheet in sheets if "behavior" in sheet.columns] or sheets
    observations: list[Observation] = []
    for sheet in sheets:
        try:
            observations += _observations(sheet, sheet.name if len(sheets) > 1 else "")
        except ValueError as error:
            raise InputError(f"{path}, {error}.") from error
    if not observations:
        raise InputError(f"{path} has a header, but no behavior below it.")
    return observations


def paired(marks: Iterable[tuple[Event, str]]) -> Iterator[Event]:
    """Join each start to the next stop of its subject and behavior. Other marks are moments."""
    running: dict[tuple[str, str], list[Event]] = defaultdict(list)
    for event, kind in marks:
        started = running[plain(event.subject), plain(event.behavior)]
        if kind == "start":
            started.append(event)
        elif kind != "stop":
            yield event
        elif started:
            yield started.pop(0)._replace(stop=event.start)
        else:
            raise ValueError(f"{event.where}: {event.behavior!r} stops at {event.start} but has not started")
    for event in (event for started in running.values() for event in started):
        raise ValueError(f"{event.where}: {event.behavior!r} starts at {event.start} and never stops")


def _observations(sheet: Sheet, worksheet: str) -> Iterator[Observation]:
    above: dict[str, list[str]] = defaultdict(list)
    for cells in sheet.preamble:
        above[plain(cells[0]).rstrip(":")] += [cell for cell in cells[1:2] if cell]
    from_boris = bool({"total length", "time offset"} & sheet.columns) or {"source", "kind"} <= sheet.columns
    video = next(iter(above["video"] + above["video file"] + above["media file"]), "")
    groups: dict[tuple[str, str, str], Rows] = defaultdict(list)
    for line, row in sheet.rows if "behavior" in sheet.columns else _long(sheet):
        name = row.get("observation") or next(iter(above["observation id"]), worksheet)
        if from_boris:
            groups[name, "", ""].append((line, row))
        else:
            name = " ".join(filter(None, [name, row.get("observer")]))
            groups[name, row.get("video", video), row.get("date", "")].append((line, row))
    for (name, video, date), rows in groups.items():
        if not from_boris and not video and any(key[1] for key in groups):
            raise ValueError(f"line {rows[0][0]}: the video is missing. Name it on every row")
        if from_boris and len({row.get("time") for _, row in rows}) > 1:
            # A tabular export. Columns such as "Start time" are the observer's independent variables.
            rows = [(line, {key: row[key] for key in row.keys() - _OF_BOUTS}) for line, row in rows]
        observation = Observation(name, [], date=date, from_boris=from_boris)
        try:
            observation.players = (
                _played(rows, above) if from_boris else [Player([(video, None)])] * bool(video)
            )
            observation.events = list(_events(rows, f"worksheet {worksheet}, " * bool(worksheet)))
        except ValueError as error:
            observation.fault = str(error)
        yield observation


def _long(sheet: Sheet) -> Rows:
    animals = {
        title: cells for title, cells in sheet.others.items() if not _NOT_ANIMALS.fullmatch(plain(title))
    }
    if "subject" in sheet.columns or not animals:
        raise ValueError("the header: there is no column named behavior")
    return [
        (line, row | {"subject": title, "behavior": cells[index]})
        for index, (line, row) in enumerate(sheet.rows)
        for title, cells in animals.items()
    ]


def _events(rows: Rows, worksheet: str) -> Iterator[Event]:
    columns, marks = rows[0][1].keys(), []
    has_ends = bool({"stop", "duration"} & columns)
    has_kinds = any(plain(row.get("kind", "")) in _KINDS for _, row in rows)
    for line, row in rows:
        where, kind = f"{worksheet}line {line}", plain(row["kind"]) if has_kinds else ""
        start = row["start"] if "start" in row else row["time"]
        stop, duration = (
            "" if kind == "point" or plain(row.get(end, "")) in _MISSING else row[end]
            for end in ("stop", "duration")
        )
        behavior = _NO_BEHAVIOR.get(plain(row["behavior"]), row["behavior"])
        if has_kinds and kind not in _KINDS:
            raise ValueError(f"{where}: the type {row['kind']!r} is none of START, STOP, STATE and POINT")
        if not start:
            raise ValueError(f"{where}: the time is missing")
        if kind == "state" or (not kind and (has_ends or "start" in row)):
            if not (stop or duration):
                raise ValueError(
                    f"{where}: the bout has no end. Give a stop or a duration; scans have only a time column"
                )
            if not behavior:
                raise ValueError(f"{where}: the behavior is missing")
        marks.append((Event(where, row.get("subject") or NO_SUBJECT, behavior, start, stop, duration), kind))
    return paired(marks)


def _played(rows: Rows, above: dict[str, list[str]]) -> list[Player]:
    """Only the first player, since exports do not say how the others were shifted against it."""
    line, row = rows[0]
    listed = row.get("source") or row.get("video", "")
    if above["player #1"]:
        names = above["player #1"]
    elif "source" in row or ";" in listed:
        names = re.sub(r"(?i)^player #1: ?", "", re.split(r"(?i)[| ]player #", listed)[0]).split(";")
    else:  # Old aggregated exports name the file that was playing at each event.
        ordered = sorted(
            rows, key=lambda own: _seconds(own[0], own[1].get("start") or own[1].get("time", ""))
        )
        names = list(dict.fromkeys(own.get("video", "") for _, own in ordered))
    names = [name.strip() for name in names if plain(name) not in {*_MISSING, "live"}]
    lengths = [
        own for own in row.get("media duration", "").split("|")[0].split(";") if plain(own) not in _MISSING
    ]
    known = [_seconds(line, own) for own in lengths] if len(lengths) == len(names) else [None] * len(names)
    offset = row.get("time offset") or next(iter(above["time offset (s)"]), "0")
    total = None if plain(row.get("total length", "")) in _MISSING else _seconds(line, row["total length"])
    return [Player(list(zip(names, known, strict=True)), _seconds(line, offset), total)] if names else []


def _seconds(line: int, text: str) -> float:
    try:
        return duration_s(text)
    except ValueError as error:
        raise ValueError(f"line {line}: {error}") from error
