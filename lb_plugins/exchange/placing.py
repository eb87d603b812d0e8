"""Chooses the observations that belong to a run, and puts their events on the run's time."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lb_plugins.exchange.media import SLACK_S, Part, Source, Span, file_name, find_source, lay_out, on_run
from lb_plugins.exchange.names import listed
from lb_plugins.exchange.timing import (
    CLOCK,
    ELAPSED,
    WallClock,
    cells,
    check_thousands,
    elapsed_span,
    like_daytime,
    readings,
    spell_out,
)
from lb_plugins.formats.observations import Event, Observation, Player
from lb_plugins.formats.sheets import plain
from lb_plugins.runs.folder import Run


class Record(NamedTuple):
    """An event, or the part of it that lies in one file."""

    event: Event
    start_s: float
    stop_s: float


class Sitting(NamedTuple):
    """An observation on the run's time. `watched` is None where only its events tell how long it lasted."""

    name: str
    records: list[Record]
    watched: list[Span] | None


def choose(
    observations: list[Observation],
    asked: Sequence[str],
    sources: Sequence[Source],
    renamed: Mapping[str, str],
) -> list[Observation]:
    """Those asked for by name; else those of a BORIS file that show the run's videos, or all of a sheet."""
    names = listed(repr(own.name) for own in observations)
    chosen = [own for own in observations if not _left_out(own, renamed)]
    for name in asked:
        if all(plain(name) != plain(own.name) for own in observations):
            raise ValueError(f"--observation: there is no {name!r}, only {names}")
    if asked:
        chosen = [own for own in chosen if plain(own.name) in map(plain, asked)]
    elif len(chosen) > 1 and chosen[0].from_boris:
        filmed = [own for own in chosen if any(any(_sources(each, sources, renamed)) for each in own.players)]
        if not filmed:
            raise ValueError(
                f"its observations: none shows the run's videos ({_names(sources)}). "
                f"Give --media if they were renamed, or --observation with one of {names}"
            )
        chosen = filmed
    for own in chosen:
        if own.fault:
            raise ValueError(own.fault)
    if not chosen:
        raise ValueError("--media leaves out every observation")
    return chosen


def place(
    observations: list[Observation],
    run: Run,
    renamed: Mapping[str, str],
    offset_s: float,
    reading: str | None,
) -> tuple[list[Sitting], str]:
    """Also returns how the times were read. `offset_s` is added to them."""
    from_s, to_s = run.info["from_s"], run.info["to_s"]
    parts = [_parts(own, run, renamed) for own in observations]
    check_thousands([event for own in observations if not own.from_boris for event in own.events])
    for own in observations:
        if own.from_boris and not own.players:
            spell_out(own)
    texts = [text for own in observations for text in cells(own)]
    if observations[0].from_boris and any(parts):
        reading = ELAPSED
    placed, faults = {}, []
    for way in [reading] if reading else readings(texts, run.clock):
        dates = [*texts, *(own.date for own in observations)]
        wall = WallClock(run.clock, from_s - offset_s, to_s - offset_s, dates) if way == CLOCK else None
        try:
            if not wall and len({own.date for own in observations if not own.players}) > 1:
                raise ValueError("its dates: there are several, so the times must be times of day")
            placed[way] = [_sitting(*own, wall, offset_s) for own in zip(observations, parts, strict=True)]
        except ValueError as error:
            if wall:
                raise
            faults.append(error)
    spans = {way: [own[1:] for sitting in found for own in sitting.records] for way, found in placed.items()}
    fitting = [way for way, own in spans.items() if any(a <= to_s and b >= from_s for a, b in own)]
    differ = len(fitting) == 2 and any(math.dist(*own) > 1e-3 for own in zip(*spans.values(), strict=False))
    unanchored = not (reading or any(parts) or observations[0].from_boris)
    if differ or (fitting == [ELAPSED] and unanchored and like_daytime(texts)):
        raise ValueError(
            f"{observations[0].events[0].where}: {texts[0]} can be a time of day, or a time from the start "
            "of the video. Say which with --times clock or --times elapsed"
        )
    if faults and not fitting:
        raise faults[0]
    if not fitting:
        span = f"{run.clock.label(from_s)} to {run.clock.label(to_s)}"
        raise ValueError(
            f"its times, such as {texts[0]}: none is within the run, which is from {span}. "
            "Check --offset; times of day need a run that has a --start"
        )
    return _joined(placed[fitting[0]]), fitting[0]


def _joined(sittings: list[Sitting]) -> list[Sitting]:
    """A sheet's dates do not end a sitting: it may well go on past midnight."""
    loose: dict[str, Sitting] = {}
    for own in sittings:
        if own.watched is None:
            loose.setdefault(own.name, Sitting(own.name, [], None)).records.extend(own.records)
    return [*(own for own in sittings if own.watched is not None), *loose.values()]


def _left_out(observation: Observation, renamed: Mapping[str, str]) -> bool:
    names = [name for player in observation.players for name, _ in player.media]
    return bool(names) and all(renamed.get(plain(file_name(name))) == "" for name in names)


def _names(sources: Sequence[Source]) -> str:
    return listed((file_name(source["path"]) for source in sources), 5)


def _sources(player: Player, sources: Sequence[Source], renamed: Mapping[str, str]) -> list[Source | None]:
    return [find_source(name, sources, renamed) for name, _ in player.media]


def _parts(observation: Observation, run: Run, renamed: Mapping[str, str]) -> list[Part]:
    sources, missing = run.info["sources"], []
    label = f"observation {observation.name!r}" if observation.name else observation.events[0].where
    for player in observation.players:
        found = _sources(player, sources, renamed)
        missing += [name for (name, _), source in zip(player.media, found, strict=True) if not source]
        if all(found):
            try:
                return lay_out(player, list(filter(None, found)), run.info["to_s"])
            except ValueError as error:
                raise ValueError(f"{label}: {error}") from error
    if missing:
        raise ValueError(
            f"{label}: it is of {missing[0]}, and the run is of {_names(sources)}. "
            f"If that is the same video, give --media '{file_name(missing[0])}=NAME'"
        )
    return []


def _sitting(observation: Observation, parts: list[Part], wall: WallClock | None, offset_s: float) -> Sitting:
    records = []
    for event in observation.events:
        try:
            spans = [wall.span(event, observation.date) if wall else elapsed_span(event)]
            if parts and not wall:
                _check_within(spans[0], observation, parts)
                spans = on_run(parts, *spans[0])
        except ValueError as error:
            raise ValueError(f"{event.where}: {error}") from error
        records += [Record(event, round(a + offset_s, 6), round(b + offset_s, 6)) for a, b in spans]
    watched = on_run(parts, *observation.interval or (-math.inf, math.inf)) if parts else None
    shift_s = 0 if wall else offset_s
    return Sitting(observation.name, records, watched and [(a + shift_s, b + shift_s) for a, b in watched])


def _check_within(span: Span, observation: Observation, parts: list[Part]) -> None:
    """With a second camera, events may well lie outside the video that was analyzed."""
    first_s, last_s = observation.players[0].start_s, parts[-1].last_s
    if len(observation.players) == 1 and not first_s - SLACK_S <= span[0] <= last_s + SLACK_S:
        raise ValueError(
            f"{span[0]:.10g} s is outside its video, which plays from {first_s:.10g} to {last_s:.10g} s"
        )
