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
    yield from _about_numbers(info, bouts.filter(pl.col("behavior") != UNOBSERVED)["animal"].n_unique())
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


def _about_numbers(info: dict[str, Any], seen: int) -> Iterator[str]:
    given, in_view = info["settings"]["animals"], info["most_in_view"]
    if not seen:
        yield "No animal was found. Check that the model was trained for this camera and species."
    elif seen < info["animals"]:
        yield f"Only {seen} of the {info['animals']} animals were ever seen."
    elif given and in_view < given:
        yield f"The pen is said to hold {given} animals, but at most {in_view} were clearly in view together."
    if given and in_view > given:
        yield (
            f"The pen is said to hold {given} animals, but {in_view} were detected together. "
            "If they are all this pen's animals, some are missing from the results."
        )


def _about_identity(info: dict[str, Any]) -> Iterator[str]:
    lapsing = {
        animal: stretches[0][1]
        for animal, stretches in info["identity_holds_s"].items()
        if sum(end - start for start, end in stretches) < MOSTLY * info["span_s"]
    }
    if lapsing:
        yield (
            f"Individual figures surely hold only until {clock(min(lapsing.values()))}. "
            f"After that, these animals may have changed numbers: {', '.join(map(str, lapsing))}. "
            "Totals for the pen are not affected."
        )
