"""Where a player's files lie on the run's time. A player joins them end to end; the run keeps their gaps."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from lb_plugins.exchange.names import listed
from lb_plugins.formats.observations import Player
from lb_plugins.formats.sheets import plain

SLACK_S = 1.0  # Programs disagree on the length of a file by a few frames.
Source = Mapping[str, Any]
Span = tuple[float, float]


class Part(NamedTuple):
    """A file plays from `first_s` to `last_s` of the observer's time. Adding `shift_s` gives the run's."""

    first_s: float
    last_s: float
    shift_s: float
    overtaken_s: float = math.inf
    """From here on the run has its time from the next file."""


def file_name(path: str) -> str:
    """Of a path from any operating system."""
    return PureWindowsPath(path).name


def _folded(path: str) -> PureWindowsPath:
    return PureWindowsPath(unicodedata.normalize("NFC", path).casefold())


def length_s(source: Source) -> float:
    """What the header claims, unless clearly more was decoded."""
    claimed_s, decoded_s = source["expected_s"] or 0, source["decoded_s"] or 0
    return claimed_s if claimed_s and decoded_s <= claimed_s + SLACK_S else decoded_s


def find_source(name: str, sources: Sequence[Source], renamed: Mapping[str, str]) -> Source | None:
    """By file name, since the observer's folders are not ours. Folders decide between files of one name."""
    wanted = _folded(renamed.get(plain(file_name(name)), name)).parts[::-1]

    def shared(source: Source) -> int:
        path = _folded(source["path"])
        same = [ours == theirs for ours, theirs in zip(path.parts[::-1], wanted, strict=False)]
        return [*same, False].index(False) or int(wanted[:1] == (path.stem,))

    most = max(map(shared, sources))
    best = [source for source in sources if most and shared(source) == most]
    if len(best) > 1:
        raise ValueError(f"{name} can be {listed(own['path'] for own in best)}. Say which with --media")
    return best[0] if best else None


def lay_out(player: Player, sources: Sequence[Source], end_s: float) -> list[Part]:
    """`sources` are the player's files."""
    lengths = [told or length_s(own) for (_, told), own in zip(player.media, sources, strict=True)]
    guessed = any(told is None for _, told in player.media)
    if guessed and len(sources) > 1 and not all(lengths):
        raise ValueError("the length of one of its videos is unknown. Give the BORIS project instead")
    if guessed and player.total_s and player.total_s - sum(lengths) > SLACK_S * len(lengths):
        raise ValueError(
            f"its videos last {player.total_s:.10g} s, but those that it names last {sum(lengths):.10g} s. "
            "Give the BORIS project instead"
        )
    parts, first_s = [], player.start_s
    for source, seconds in zip(sources, lengths, strict=True):
        # An unreadable file may have no time. Anywhere past the run's end, it counts as not recorded.
        start_s = end_s + first_s - player.start_s if source["start_s"] is None else source["start_s"]
        parts.append(Part(first_s, first_s + seconds, start_s - first_s))
        first_s += seconds
    order = sorted(range(len(parts)), key=lambda own: parts[own].first_s + parts[own].shift_s)
    for index, following in pairwise(order):  # Shared time counts once, from the file that the run used.
        early, late = parts[index], parts[following]
        used_s = min(
            early.last_s + early.shift_s,
            (sources[index]["start_s"] or 0) + (sources[index]["decoded_s"] or 0),
        )
        handover_s = max(used_s, late.first_s + late.shift_s)
        parts[index] = early._replace(overtaken_s=handover_s - early.shift_s)
        parts[following] = late._replace(first_s=handover_s - late.shift_s)
    return parts


def on_run(parts: Sequence[Part], start_s: float, stop_s: float) -> list[Span]:
    """A stretch of the observer's time, cut where the file changes. A moment stays a moment."""
    if start_s == stop_s:
        part = next((part for part in parts if start_s < part.last_s), parts[-1])
        return [(start_s + part.shift_s, start_s + part.shift_s)]
    cut = (
        (max(start_s, own.first_s), min(stop_s, own.last_s, own.overtaken_s), own.shift_s) for own in parts
    )
    return [(first + shift, last + shift) for first, last, shift in cut if last > first]
