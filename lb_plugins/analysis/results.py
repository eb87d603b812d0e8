"""From tracks, a pen file and corrections to everything that a reader of the run sees."""

import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lb_plugins.analysis import measures
from lb_plugins.analysis.channels import Gatherer, channels_of, windows
from lb_plugins.analysis.following import Followed
from lb_plugins.analysis.quality import warnings
from lb_plugins.errors import InputError
from lb_plugins.ethogram import periods
from lb_plugins.ethogram.behavior import recorded_stretches
from lb_plugins.ethogram.bouts import Lookup, complete
from lb_plugins.formats.corrections import Corrections
from lb_plugins.formats.pen import Pen
from lb_plugins.progress import Progress
from lb_plugins.report.page import write_report
from lb_plugins.runs.folder import FORMAT_VERSION, INFO, Run, clock_of
from lb_plugins.runs.tables import SCHEMAS, TRACKS, write_table
from lb_plugins.runs.writer import store


@dataclass
class Observed:
    """What was found in the video, in the tracker's numbers. `info` has its entries of `run.json`."""

    info: dict[str, Any]
    frames: pl.DataFrame
    followed: Followed
    actions: pl.LazyFrame | None
    still: bytes
    pictures: pl.DataFrame


def numbers_of(info: dict[str, Any], followed: Followed) -> list[int]:
    """The animals of a run: those that were seen, and those that the pen is said to hold."""
    given = info["settings"]["animals"] if info["model"] else 0
    return sorted({*followed.facts["numbers"], *range(1, (given or 0) + 1)})


def write_results(
    folder: Path, observed: Observed, pen: Pen, corrections: Corrections, progress: Progress
) -> Run:
    """Write the tracks, the CSV tables, `run.json` and the report to a folder for `publish`."""
    recorded, followed = recorded_stretches(observed.frames), observed.followed
    info = _completed(observed, pen, corrections, recorded)
    hours = periods.hours(clock_of(info), info["from_s"], info["to_s"])
    since, numbering = corrections.numbering(max(info["numbers"], default=0))

    def corrected(rows: pl.DataFrame) -> pl.DataFrame:
        period = since.searchsorted(rows["time_s"].to_numpy(), "right") - 1
        return followed.revised(rows).with_columns(animal=numbering[period, rows["tracked_as"].to_numpy()])

    gathered = Gatherer(
        pen,
        info["behaviors"],
        info["settings"]["smooth_s"],
        recorded,
        hours["start_s"].to_numpy(),
        info["size"],
    )
    actions, of_view = observed.actions, info["settings"]["recognize"] == "view"
    if actions is not None and of_view:
        gathered.add_view(actions.collect())
    for sightings, from_s, to_s in windows(followed.tracks, observed.frames):
        near = pl.col("end_s") >= from_s, pl.col("time_s") <= to_s
        own = None if actions is None or of_view else actions.filter(*near).collect()
        gathered.add_animals(corrected(sightings), own)
        progress("Measuring", min(to_s, info["to_s"]) - info["from_s"], info["span_s"])
    channels, info["moved_by_bout_rules"] = [], {}
    for channel, behaviors in info["behaviors"].items():
        own, info["moved_by_bout_rules"][channel] = measures.ruled(
            gathered.bouts.pop(channel), channel, behaviors, pen.bouts
        )
        channels.append(
            complete(own, recorded, [0] if channel == "recognizer" and of_view else info["numbers"], channel)
        )
    bouts = pl.concat(channels).sort("animal", maintain_order=True)
    behavior_at = Lookup.of_behavior(bouts, "detector")

    def final(rows: pl.DataFrame) -> pl.DataFrame:
        rows = corrected(rows).sort("time_s", "animal") if corrections.swaps else corrected(rows)
        return rows.with_columns(behavior=behavior_at(rows["animal"], rows["time_s"]))

    store(followed.tracks.map_batches(final, streamable=True), folder / TRACKS)
    for name, table in [
        ("doubts.csv", followed.doubts),
        *measures.tables(bouts, pl.concat(gathered.hourly), hours, recorded, info),
    ]:
        write_table(table.select(SCHEMAS[name].names()), folder / name)
    run = Run(folder)
    info["warnings"] = list(warnings(info, run.budget))
    (folder / INFO).write_text(json.dumps(info, indent=2) + "\n", encoding="utf-8")
    write_report(run, observed.still, gathered.occupancy, observed.pictures, corrections.settled())
    return run


def _completed(
    observed: Observed, pen: Pen, corrections: Corrections, recorded: np.ndarray
) -> dict[str, Any]:
    facts, from_s, to_s = observed.followed.facts, observed.info["from_s"], observed.info["to_s"]
    numbers = numbers_of(observed.info, observed.followed)
    typed = {
        str(animal): name for animal, name in (pen.names | corrections.names).items() if animal in numbers
    }
    names = facts["recognized"] | typed
    for name in names.values():
        if list(names.values()).count(name) > 1:
            raise InputError(
                f"Two animals are named {name!r}, between the gallery, pen file and corrections."
            )
    between = (
        [before[1], after[0]] for before, after in pairwise([(0, from_s), *recorded.tolist(), (to_s, 0)])
    )
    coverage = {
        "format_version": FORMAT_VERSION,
        "observed_s": round(float(np.diff(recorded).sum()), 6),
        "span_s": round(to_s - from_s, 6),
        "gaps_s": [gap for gap in between if gap[1] > gap[0]],
    }
    return coverage | observed.info | {
        "animals": len(numbers),
        "numbers": numbers,
        "names": names,
        "identity_holds_s": _holds(facts["holds_s"], corrections, numbers, from_s, to_s),
        "behaviors": channels_of(pen, observed.info["behaviors"]),
        "tracking": facts,
        "pen": pen.model_dump(),
        "corrections": corrections.model_dump(),
    }  # fmt: skip


def _holds(
    tracked: dict[str, list[Any]], corrections: Corrections, numbers: list[int], from_s: float, to_s: float
) -> dict[str, list[list[float]]]:
    """The tracker's stretches, given to the animals that its numbers stand for."""
    since, numbering = corrections.numbering(max(numbers, default=0))
    holds: dict[str, list[list[float]]] = {number: [] for number in tracked}
    for (opens, closes), animals in zip(
        pairwise([*since.clip(from_s).tolist(), to_s]), numbering, strict=True
    ):
        for number, stretches in tracked.items():
            own = holds.setdefault(str(animals[int(number)]), [])
            for start_s, end_s in ((max(start, opens), min(end, closes)) for start, end in stretches):
                if end_s > start_s:
                    own.append([own.pop()[0] if own and own[-1][1] == start_s else start_s, end_s])
    return holds
