"""Takes a tracker through a recording's detections, and stores its tracks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lb_plugins.analysis.journal import Entry
from lb_plugins.formats.pen import Pen
from lb_plugins.runs.tables import IDENTITY, PARQUET_SCHEMAS, SCHEMAS, TRACKS
from lb_plugins.runs.writer import Parts, fresh, store
from lb_plugins.tracking.herdsort.census import Census
from lb_plugins.tracking.hindsight import Moment, follow
from lb_plugins.tracking.identity import IdentityLedger
from lb_plugins.tracking.protocol import Embed, Tracker

Sight = tuple[Entry, Embed | None]


class Followed(NamedTuple):
    """All in the tracker's numbers. `facts` is what `run.json` has under `tracking`."""

    tracks: pl.LazyFrame
    doubts: pl.DataFrame
    facts: dict[str, Any]
    revised: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows
    """Brings the identity confidence of some rows of `tracks` up to date."""


def follow_animals(
    sights: Iterable[Sight],
    tracker: Tracker,
    named: dict[int, str],
    pen: Pen,
    behaviors: Sequence[str],
    work: Path,
    staged: Path,
) -> Followed:
    """`named` are the gallery's names. The tracks have no `behavior` yet; `staged` gets their evidence."""
    weighed: list[tuple[Any, ...]] = []
    census, ledger, seen, to_s = Census(), IdentityLedger(named, weighed.append), set(named), 0.0
    evidence = Parts(fresh(work / "identity"), PARQUET_SCHEMAS[IDENTITY])
    parts = Parts(fresh(work / "tracks"), PARQUET_SCHEMAS[TRACKS])
    for frames, tracks in follow(_in_the_pen(sights, pen, census), tracker, ledger):
        own = tracks.join(frames.filter("core"), on="frame").sort("frame", "animal")
        detected_as = pl.Series(behaviors, dtype=pl.String).gather(own["class"])
        parts.add(own.with_columns(tracked_as="animal", behavior=None, detected_as=detected_as))
        evidence.add(pl.DataFrame(weighed, evidence.schema, orient="row"))
        weighed.clear()
        seen.update(own["animal"].unique())
        to_s = frames["end_s"][-1]
    holds_s = ledger.holds_s(to_s)
    facts = {
        "numbers": sorted(seen),
        "most_in_view": census.animals,
        "in_gallery": list(named),
        "recognized": {str(animal): name for animal, name in named.items() if holds_s.get(animal)},
        "not_recognized": [name for animal, name in named.items() if not holds_s.get(animal)],
        "holds_s": {str(animal): stretches for animal, stretches in holds_s.items()},
    }
    doubts = pl.DataFrame(ledger.doubts, SCHEMAS["doubts.csv"], orient="row")
    store(evidence.scan(), staged / IDENTITY)
    stored = store(parts.scan(), work / TRACKS)
    fresh(work / "tracks")
    return Followed(stored, doubts, facts)


def _in_the_pen(sights: Iterable[Sight], pen: Pen, census: Census) -> Iterator[Moment]:
    for number, (entry, embed) in enumerate(sights):
        found = entry.detections
        if pen.outline:
            kept = np.flatnonzero(pen.holds(found.boxes))
            found, embed = found[kept], _among(kept, embed) if embed else None
        census.update(entry.time_s, found)
        yield Moment(number, entry.time_s, entry.end_s, found, embed)


def _among(kept: np.ndarray, embed: Embed) -> Embed:
    return lambda rows: embed(kept[rows])
