"""What a reader must know before using a run's numbers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from lb_plugins.ethogram.behavior import UNOBSERVED
from lb_plugins.report.timeline import clock

MOSTLY = 0.95


def warnings(info: dict[str, Any], bouts: pl.DataFrame) -> Iterator[str]:
    """From the content of `run.json`, and the bouts."""
    yield from _about_time(info)
    observed = bouts.filter(pl.col("behavior") != UNOBSERVED).group_by("animal")
    seen = dict(observed.agg(pl.col("duration_s").sum() / info["observed_s"]).rows())
    yield from about_numbers(info["settings"]["animals"], info["most_in_view"], seen)
    yield from _about_identity(info)


def _about_time(info: dict[str, Any]) -> Iterator[str]:
    for source in info["sources"]:
        if (source["expected_s"] or 0) > source["decoded_s"] + 1:
            yield (
                f"{Path(source['path']).name} ends early: {source['decoded_s']:.1f} s were decoded of the "
                f"{source['expected_s']:.1f} s that its header claims."
            )
    if info["gaps_s"]:
        missing_s = info["span_s"] - info["observed_s"]
        yield f"{missing_s:.1f} s of the video are missing or damaged, and belong to no behavior."


def about_numbers(given: int | None, in_view: int, seen: dict[int, float]) -> Iterator[str]:
    """From the number of animals given, the most in view together, and the share of time each was seen."""
    said = f"The pen is said to hold {given} animals, but"
    if not seen:
        yield "No animal was found: no box was sure enough. Does the model suit this camera?"
    elif not given:
        if rare := [str(animal) for animal, share in sorted(seen.items()) if share < 1 - MOSTLY]:
            yield f"Hardly ever seen, so perhaps no animals of their own: {', '.join(rare)}. Give the number."
    elif len(seen) < given:
        yield f"Only {len(seen)} of the {given} animals were ever seen."
    elif len(seen) > given:
        yield f"{said} this tracker does not keep to a number, and handed out {len(seen)}."
    elif in_view < given:
        yield f"{said} at most {in_view} were clearly in view together."
    elif in_view > given:
        yield f"{said} {in_view} were detected together. If all are this pen's, some are left out."


def _about_identity(info: dict[str, Any]) -> Iterator[str]:
    if unknown := info["not_recognized"]:
        yield f"Never recognized from the gallery, so given to no animal: {', '.join(unknown)}."
    lapsing = {
        animal: stretches[0][1] if stretches[0][0] == 0 else 0
        for animal, stretches in info["identity_holds_s"].items()
        if stretches and sum(end - start for start, end in stretches) < MOSTLY * info["span_s"]
    }
    if lapsing:
        yield (
            f"From {clock(min(lapsing.values()))} on, some individual figures may mix up animals. "
            f"Identity does not hold throughout for: {', '.join(map(str, lapsing))}. "
            "Totals for the pen are not affected."
        )
