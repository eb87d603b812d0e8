"""Compares a run with an observer's file."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lb_plugins.errors import InputError, require_number
from lb_plugins.ethogram.behavior import UNOBSERVED
from lb_plugins.exchange import statistics
from lb_plugins.exchange.media import Span, file_name
from lb_plugins.exchange.names import (
    OTHER,
    Ethogram,
    animal_name,
    listed,
    match_behaviors,
    match_subjects,
    renamings,
)
from lb_plugins.exchange.pairing import (
    AS_OTHER,
    KEYSTROKE_S,
    SKIP,
    TWO_AT_ONCE,
    Coded,
    Focal,
    check_scans,
    pair_bouts,
    pair_scans,
    uncoded_rule,
)
from lb_plugins.exchange.placing import Sitting, choose, place
from lb_plugins.exchange.timing import CLOCK, ELAPSED
from lb_plugins.formats import boris
from lb_plugins.formats.observations import NO_SUBJECT, read_table
from lb_plugins.formats.sheets import plain
from lb_plugins.runs.folder import Run

LONGEST_PAUSE_S = 3600
_LIFETIME_S = 4_000_000_000  # Times may count from 1970.
LEFT_OUT = {
    "not_recorded": "not in the run (a gap, or outside it)",
    "unobserved_by_run": "the run did not see the animal",
    "unobserved_by_observer": "the observer did not see the animal",
    "two_at_once": "the observer's bouts overlap",
    "not_coded": "the observer coded nothing",
}


@dataclass(frozen=True)
class Options:
    """Those of `lb agree`. The mappings go from the observer's names to the run's."""

    observations: Sequence[str] = ()
    channel: str | None = None
    subjects: Mapping[str, str] = field(default_factory=dict)
    behaviors: Mapping[str, str] = field(default_factory=dict)
    media: Mapping[str, str] = field(default_factory=dict)
    offset_s: float = 0.0
    times: str | None = None
    uncoded: str | None = None
    from_s: float | None = None
    to_s: float | None = None
    period_s: float | None = None


class Agreement(NamedTuple):
    """Amounts are in `summary["unit"]`: seconds, added over animals, or scans."""

    summary: dict[str, Any]
    confusion: np.ndarray
    behaviors: pl.DataFrame
    budgets: pl.DataFrame


def agree(run: Run, path: Path, options: Options | None = None) -> Agreement:
    options = options or Options()
    for name, choices in (("times", (CLOCK, ELAPSED)), ("uncoded", (SKIP, AS_OTHER))):
        if getattr(options, name) not in (None, *choices):
            raise InputError(f"--{name} is {' or '.join(choices)}, not {getattr(options, name)!r}.")
    if options.period_s is not None:
        require_number("--period, in seconds,", options.period_s, 1, _LIFETIME_S)
    for name, seconds in (("--offset", options.offset_s), ("--from", options.from_s), ("--to", options.to_s)):
        require_number(f"{name}, in seconds,", seconds or 0, -_LIFETIME_S, _LIFETIME_S)
    observations = (
        boris.read_project(path) if path.name.lower().endswith(boris.SUFFIXES) else read_table(path)
    )
    files = (file_name(name) for own in observations for player in own.players for name, _ in player.media)
    media = renamings("--media", {file_name(name): own for name, own in options.media.items()}, files)
    try:
        chosen = choose(observations, options.observations, run.info["sources"], media)
        sittings, reading = place(chosen, run, media, options.offset_s, options.times)
        if reading == ELAPSED and len({own.name for own in sittings if own.watched is None}) > 1:
            raise ValueError(_several(sittings))
        about = {"observer_file": str(path), "times": reading, "offset_s": options.offset_s}
        return _compare(run, sittings, options, about)
    except ValueError as error:
        raise InputError(f"{path}, {error}.") from error


def _compare(run: Run, sittings: list[Sitting], options: Options, about: dict[str, Any]) -> Agreement:
    everything = [record for sitting in sittings for record in sitting.records]
    subjects = renamings("--subject", options.subjects, (own.event.subject for own in everything))
    renamed = renamings("--behavior", options.behaviors, (own.event.behavior for own in everything))
    wanted = [
        own for own in everything
        if subjects.get(plain(own.event.subject)) != "" and renamed.get(plain(own.event.behavior)) != ""
    ]  # fmt: skip
    scans = all(own.start_s == own.stop_s for own in wanted)
    events = [own.event for own in wanted if own.event.behavior and (scans or own.stop_s > own.start_s)]
    if not events:
        raise ValueError("its behaviors: none is left to compare")
    coded = list(dict.fromkeys(own.behavior for own in events))
    ethogram = match_behaviors(coded, renamed, run.info["behaviors"], options.channel)
    bouts = run.bouts.filter(channel=ethogram.channel)
    present, names = bouts["animal"].unique().sort().to_list(), run.info["names"]
    # An animal that was watched counts even if it never showed a behavior that is being compared.
    watched = [
        own.event.subject
        for own in everything
        if own.event.subject != NO_SUBJECT and (scans or own.stop_s > own.start_s)
    ]
    named = [*(own.subject for own in events if ethogram.observer[own.behavior]), *watched]
    animals = match_subjects(list(dict.fromkeys(named)), subjects, present, names)
    focals = _focals(sittings, ethogram, animals, scans, options)
    within = (
        -math.inf if options.from_s is None else options.from_s,
        math.inf if options.to_s is None else options.to_s,
    )
    if scans:
        check_scans(focals)
    own_bouts = bouts.select("animal", "behavior", "start_s", "end_s").partition_by(
        "animal", as_dict=True, include_key=False
    )
    pairs = pl.concat(
        pair_scans(focal, own_bouts[focal.animal,], within)
        if scans
        else pair_bouts(focal, own_bouts[focal.animal,], within, options.period_s)
        for focal in focals
    )
    rule = options.uncoded or _uncoded(pairs, focals, sittings, ethogram, scans, options)
    compared, left_out = _sort_out(pairs, ethogram, rule)
    if compared.is_empty():
        raise ValueError(
            "its events: none is at a time when the run saw that animal. Check --offset, --from and --to"
        )
    period = pl.col("at_s") // options.period_s * options.period_s if options.period_s else pl.lit(0.0)
    compared = compared.with_columns(period_start_s=period)
    used = {*compared["observer"].unique(), *compared["run"].unique()}
    categories = [own for own in dict.fromkeys([*ethogram.run.values(), OTHER]) if own in used]
    table, budgets = statistics.confusion(compared, categories), statistics.budgets(compared, categories)
    half = 0 if scans else pl.col("amount") / 2
    span = compared.select(a=(pl.col("at_s") - half).min(), b=(pl.col("at_s") + half).max()).row(0)
    summary = about | {
        "observations": list(dict.fromkeys(own.name for own in sittings if own.name)),
        "channel": ethogram.channel,
        "subjects": animals,
        "behaviors": ethogram.observer,
        "animals_not_compared": [animal_name(own, names) for own in present if own not in budgets["animal"]],
        "identity_in_doubt": [
            animal_name(own, names)
            for own in budgets["animal"].unique().sort()
            if any(start < span[1] and end > span[0] for start, end in _lapses(run.info, own))
        ],
        "uncoded": rule,
        "from_s": round(span[0], 6),
        "to_s": round(span[1], 6),
        "period_s": options.period_s,
        "unit": "scans" if scans else "seconds",
        "compared": round(float(table.sum()), 6),
        "left_out": left_out,
        "point_events_left_out": 0 if scans else sum(own.start_s == own.stop_s for own in everything),
        "agreement": float(table.trace() / table.sum()),
        "kappa": statistics.kappa(table),
        "concordance": statistics.concordance(*budgets.select("observer_share", "run_share").to_numpy().T),
    }
    behaviors = statistics.per_behavior(table, budgets, categories)
    name = pl.Series("name", [animal_name(own, names) for own in budgets["animal"]])
    budgets = budgets.insert_column(1, name)
    return Agreement(
        summary, table, behaviors, budgets if options.period_s else budgets.drop("period_start_s")
    )


def _lapses(info: dict[str, Any], animal: int) -> list[tuple[float, float]]:
    """The stretches in which the run is not sure who an animal is."""
    holds = info["identity_holds_s"].get(str(animal), [[info["from_s"], info["to_s"]]])
    edges = [info["from_s"], *(edge for stretch in holds for edge in stretch), info["to_s"]]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if end - start > 1e-3]


def _uncoded(
    pairs: pl.DataFrame,
    focals: list[Focal],
    sittings: list[Sitting],
    ethogram: Ethogram,
    scans: bool,
    options: Options,
) -> str:
    """What uncoded time means. Where that is open and makes a difference, the user has to say."""
    rule = uncoded_rule(focals, set(ethogram.run.values()), scans)
    if rule is None and len(pairs.filter(pl.col("observer").is_null(), pl.col("run").is_not_null())):
        raise ValueError(
            f"its coding: it has only some of the run's behaviors ({listed(ethogram.observer)}), and leaves "
            f"{'scans' if scans else 'time'} uncoded. Give --uncoded other if the animals then did something "
            "else, or --uncoded skip if they were not watched"
        )
    if rule == AS_OTHER and not scans and None in (options.from_s, options.to_s):
        for sitting in (own for own in sittings if own.watched is None):
            records = sorted(sitting.records, key=lambda own: own.start_s)
            for reached_s, record in zip(
                accumulate((own.stop_s for own in records), max), records[1:], strict=False
            ):
                if record.start_s - reached_s > LONGEST_PAUSE_S:
                    raise ValueError(
                        f"{record.event.where}: nothing was coded for over an hour before it. Give "
                        "--uncoded other if the animals were watched all that time, or add a session column"
                    )
    return rule or SKIP


def _focals(
    sittings: list[Sitting],
    ethogram: Ethogram,
    animals: Mapping[str, int | None],
    scans: bool,
    options: Options,
) -> list[Focal]:
    found: list[Focal] = []
    for sitting in (own for own in sittings if own.records):
        coded: dict[int, list[Coded]] = defaultdict(list)
        for event, start_s, stop_s in sitting.records:
            if (animal := animals.get(event.subject)) is not None and (scans or stop_s > start_s):
                category = ethogram.observer.get(event.behavior)
                coded[animal] += [Coded(start_s, stop_s, category, event.where)] if category else []
        watched = _watched(sitting, scans, options if len(sittings) == 1 else Options())
        found += [Focal(animal, sorted(own), watched) for animal, own in coded.items()]
    for a, b in combinations(found, 2):
        if a.animal == b.animal and _overlap(a.watched, b.watched, scans):
            raise ValueError(_several(sittings))
    return found


def _watched(sitting: Sitting, scans: bool, options: Options) -> list[Span]:
    """Its scans; else its videos; else from `--from` or its first event to `--to` or its last."""
    if scans:
        return sorted({(own.start_s, own.stop_s) for own in sitting.records if own.start_s == own.stop_s})
    if sitting.watched is not None:
        return sitting.watched
    first_s = min(own.start_s for own in sitting.records) if options.from_s is None else options.from_s
    last_s = max(own.stop_s for own in sitting.records) if options.to_s is None else options.to_s
    return [(first_s, max(first_s, last_s))]


def _overlap(ours: list[Span], theirs: list[Span], scans: bool) -> bool:
    if scans:
        return not set(ours).isdisjoint(theirs)
    return any(min(a[1], b[1]) - max(a[0], b[0]) > KEYSTROKE_S for a in ours for b in theirs)


def _several(sittings: list[Sitting]) -> str:
    names = listed(repr(own.name) for own in sittings)
    return f"its observations: several may cover the same time. Choose with --observation from {names}"


def _sort_out(pairs: pl.DataFrame, ethogram: Ethogram, rule: str) -> tuple[pl.DataFrame, dict[str, float]]:
    """The pairs that can be compared, in shared categories, and how much is left out for each reason."""
    observer, run = pl.col("observer"), pl.col("run").replace(ethogram.run)
    used = [own for own in ethogram.observer.values() if own]
    if rule == AS_OTHER or OTHER in used:
        run = pl.when(run.is_null() | run.is_in([*used, UNOBSERVED])).then(run).otherwise(pl.lit(OTHER))
    pairs = pairs.with_columns(observer.fill_null(OTHER) if rule == AS_OTHER else observer, run.alias("run"))
    reasons = {
        "not_coded": observer.is_null(),
        "unobserved_by_observer": observer == UNOBSERVED,
        "not_recorded": pl.col("run").is_null(),
        "unobserved_by_run": pl.col("run") == UNOBSERVED,
        "two_at_once": observer == TWO_AT_ONCE,
    }
    left_out = {}
    for reason, applies in reasons.items():
        left_out[reason] = round(float(pairs.filter(applies)["amount"].sum()), 6)
        pairs = pairs.filter(~applies.fill_null(False))
    return pairs, left_out
