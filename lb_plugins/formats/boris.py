"""BORIS projects. Its exported tables are read in `observations`."""

import gzip
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import accumulate, pairwise
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import polars as pl

from lb_plugins.colors import behavior_colors
from lb_plugins.errors import InputError, describe
from lb_plugins.formats.observations import NO_SUBJECT, Event, Observation, Player, paired

SUFFIXES = (".boris", ".boris.gz")
_SLACK_S = 0.1  # The player's time may lie a little outside the length that BORIS noted.


class Medium(NamedTuple):
    path: str
    length_s: float
    frame_rate: float


def read_project(path: Path) -> list[Observation]:
    """The observations that have events."""
    try:
        content = path.read_bytes()
        project = json.loads(gzip.decompress(content) if path.suffix.lower() == ".gz" else content)
        states = {own["code"]: "state" in own["type"].lower() for own in project["behaviors_conf"].values()}
        found = [
            _observation(name, own, states) for name, own in project["observations"].items() if own["events"]
        ]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error
    except (ValueError, LookupError, TypeError, AttributeError, EOFError) as error:
        raise InputError(f"{path} is not a BORIS project ({describe(error)}). Save it again.") from error
    if not found:
        raise InputError(f"{path} has no observation with events.")
    return found


def _observation(name: str, entry: dict[str, Any], states: dict[str, bool]) -> Observation:
    """An event's time runs on through the first player's files, and has the time offset added."""
    observation = Observation(name, [], from_boris=True)
    if entry["type"] == "IMAGES":
        observation.fault = f"observation {name!r}: it is of pictures, not of a video"
        return observation
    offset_s, info = float(entry.get("time offset") or 0), entry.get("media_info", {})
    # The others are shifted against the first player, whose own offset BORIS keeps and does not use.
    shifts = {"2": entry.get("time offset second player") or 0} | info.get("offset", {}) | {"1": 0}
    for number, files in sorted((entry["file"] or {}).items()):
        media = [(file, info.get("length", {}).get(file)) for file in files]
        if media:
            observation.players.append(Player(media, offset_s + float(shifts.get(number, 0))))
    first, last = map(float, entry.get("observation time interval") or (0, 0))
    if observation.players and (first or last):
        observation.interval = (first + offset_s, (last or float("inf")) + offset_s)
    marks, seen = [], Counter[tuple[str, str, str]]()
    events = sorted(entry["events"], key=lambda own: float(own[0]))
    times = [float(own[0]) for own in events]
    try:
        if observation.players and entry.get("media_creation_date_as_offset"):
            times = _without_creation_times(name, times, observation.players[0], info["media_creation_time"])
        for time_s, (_, subject, code, modifier, *_) in zip(times, events, strict=True):
            if code not in states:
                raise ValueError(f"observation {name!r}: {code!r} is not in the project's ethogram")
            seen[subject, code, modifier] += 1
            kind = ("stop", "start")[seen[subject, code, modifier] % 2] if states[code] else "point"
            where = f"observation {name!r} at {time_s:.3f} s"
            marks.append((Event(where, subject or NO_SUBJECT, code, f"{time_s:.3f}"), kind))
        observation.events = list(paired(marks))
    except ValueError as error:
        observation.fault = str(error)
    return observation


def _without_creation_times(
    name: str, times: list[float], player: Player, created: dict[str, float]
) -> list[float]:
    """BORIS adds a file's creation time to the time in that file; BORIS 8 added it to the player's time."""
    edges = list(pairwise(accumulate((length_s or 0 for _, length_s in player.media), initial=0.0)))
    dates = [_creation_time(name, file, created) for file, _ in player.media]
    for shifts in [date - first_s for date, (first_s, _) in zip(dates, edges, strict=True)], dates:
        fitting = [
            [
                time_s - shift_s
                for shift_s, (first_s, last_s) in zip(shifts, edges, strict=True)
                if first_s - _SLACK_S <= time_s - shift_s - player.start_s <= last_s + _SLACK_S
            ]
            for time_s in times
        ]
        if all(fitting):
            return [own[0] for own in fitting]
    raise ValueError(f"observation {name!r}: its times do not fit the creation dates of its videos")


def _creation_time(name: str, file: str, created: dict[str, float]) -> float:
    """These are kept by full path, also where the project's paths are relative."""
    parts = PureWindowsPath(file).parts
    for path, date in created.items():
        if PureWindowsPath(path).parts[-len(parts) :] == parts:
            return date
    raise ValueError(f"observation {name!r}: {file} has no creation date. Open it in BORIS, and save")


def write_project(
    path: Path,
    name: str,
    bouts: pl.DataFrame,
    behaviors: Mapping[str, Sequence[str]],
    media: Sequence[Medium],
    date: datetime,
) -> None:
    """An observation for each channel, from bouts of subject, channel, behavior, start_s and end_s."""
    codes = list(dict.fromkeys(code for own in behaviors.values() for code in own))
    colors, stamp = behavior_colors(codes), f"{date:%Y-%m-%dT%H:%M:%S}"
    rivals = {
        code: dict.fromkeys(
            other for own in behaviors.values() if code in own for other in own if other != code
        )
        for code in codes
    }
    ethogram = [
        {
            "type": "State event", "key": "", "code": code, "description": "", "color": colors[code],
            "category": "", "modifiers": {}, "excluded": ",".join(rivals[code]), "coding map": "",
        }
        for code in codes
    ]  # fmt: skip
    subjects = [
        {"key": "", "name": own, "description": ""} for own in bouts["subject"].unique().sort() if own
    ]
    observation = {
        "type": "MEDIA",
        "date": stamp,
        "description": "",
        "time offset": 0.0,
        "observation time interval": [0, 0],
        "independent_variables": {},
        "visualize_spectrogram": False,
        "visualize_waveform": False,
        "close_behaviors_between_videos": False,
        "file": {str(player): [own.path for own in media if player == 1] for player in range(1, 9)},
        "media_info": {
            "length": {own.path: own.length_s for own in media},
            "fps": {own.path: own.frame_rate for own in media},
            "hasVideo": {own.path: True for own in media},
            "hasAudio": {own.path: False for own in media},
            "offset": {"1": 0.0},
        },
    }
    project = {
        "project_format_version": "7.0",
        "project_name": name,
        "project_date": stamp,
        "project_description": "Exported by lb-plugins",
        "time_format": "hh:mm:ss",
        "subjects_conf": dict(enumerate(subjects)),
        "behaviors_conf": dict(enumerate(ethogram)),
        "observations": {
            channel: observation | {"events": _events(bouts.filter(channel=channel))} for channel in behaviors
        },
        "behavioral_categories": [],
        "behavioral_categories_config": {},
        "independent_variables": {},
        "coding_map": {},
        "behaviors_coding_map": [],
        "converters": {},
    }
    with path.open("w", encoding="ascii") as file:
        json.dump(project, file)


def _events(bouts: pl.DataFrame) -> list[tuple[Any, ...]]:
    """At one time, stops come before starts."""
    edges = (
        bouts.select(pl.col(edge).alias("at"), "subject", "behavior", modifier=pl.lit(""), comment=pl.lit(""))
        for edge in ("end_s", "start_s")
    )
    return pl.concat(edges).sort("at", maintain_order=True).rows()
