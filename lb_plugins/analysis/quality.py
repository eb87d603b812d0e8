"""What a reader must know before using a run's numbers."""

from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

import polars as pl

from lb_plugins.ethogram.behavior import UNOBSERVED
from lb_plugins.runs.folder import MOSTLY, clock_of
from lb_plugins.times import elapsed
from lb_plugins.tracking.smoothing import LONGEST_BRIDGE_S

MOST_LISTED = 5


def warnings(info: dict[str, Any], budget: pl.DataFrame) -> Iterator[str]:
    """From the content of `run.json` and `budget.csv`."""
    about_files = list(_about_files(info))
    yield from about_files[:MOST_LISTED]
    if len(about_files) > MOST_LISTED:
        yield f"{len(about_files) - MOST_LISTED} more files have such faults. The report lists every file."
    if len(info["sources"]) > 1 and not any(source["timed_by_name"] for source in info["sources"]):
        yield "The files' names have no times, so each is taken to follow straight on from the one before."
    if info["gaps_s"]:
        missing_s = info["span_s"] - info["observed_s"]
        yield f"{missing_s:.1f} s of the video are missing or damaged, and belong to no behavior."
    for channel, share in info["moved_by_bout_rules"].items():
        if share > 1 - MOSTLY:
            yield f"The pen file's bout rules moved {share:.0%} of the {channel} budget to other behaviors."
    observed = budget.filter(pl.col("behavior") != UNOBSERVED, pl.col("seconds") > 0)
    if info["recognizer"] and observed.filter(channel="recognizer").is_empty():
        yield f"Nothing was seen for the recognizer's whole {info['recognizer']['clip_seconds']} s."
    if info["model"]:
        shares = (
            observed.filter(channel="detector")
            .group_by("animal")
            .agg(pl.col("seconds").sum() / info["observed_s"])
        )
        yield from about_numbers(
            info["settings"]["animals"], info["tracking"]["most_in_view"], dict(shares.rows())
        )
        yield from _about_identity(info, budget)


def _about_files(info: dict[str, Any]) -> Iterator[str]:
    reached_s, until_s = 0.0, info["request"]["to_s"] or float("inf")
    for source in info["sources"]:
        name, start_s, decoded_s = (
            PureWindowsPath(source["path"]).name,
            source["start_s"],
            source["decoded_s"],
        )
        if source["error"] and start_s < until_s:
            yield f"Left out: {source['error']}"
        if decoded_s is None:
            if not source["error"] and info["from_s"] <= start_s < until_s:
                yield f"{name} was not used, since other files have all its time."
            continue
        if abs(source["width"] / source["height"] * info["size"][1] / info["size"][0] - 1) > 0.02:
            yield f"{name} has another shape than the first file, and was stretched. Is it the same view?"
        if source["in_repeated_hour"]:
            yield f"{name} is from the hour that came twice, and was put at {clock_of(info).at(start_s)}."
        if (source["expected_s"] or 0) > decoded_s + 1 and start_s + decoded_s < until_s - 1:
            yield (
                f"{name} ends early: {decoded_s:.1f} s were decoded of the {source['expected_s']:.1f} s "
                "that its header claims."
            )
        if reached_s - start_s > LONGEST_BRIDGE_S:
            shared = elapsed(reached_s - start_s)
            advice = " If the clocks went back, give --timezone." * (not info["timezone"])
            yield f"The first {shared} of {name} overlap the file before, and count once.{advice}"
        reached_s = start_s + decoded_s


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


def _about_identity(info: dict[str, Any], budget: pl.DataFrame) -> Iterator[str]:
    clock = clock_of(info)
    if unknown := info["tracking"]["not_recognized"]:
        yield f"Never recognized from the gallery, so given to no animal: {', '.join(unknown)}."
    if spare := [name for name in info["pen"]["names"].values() if name not in info["names"].values()]:
        yield f"Named in the pen file, but given to no animal: {', '.join(spare)}."
    lapsing = {
        animal: stretches[0][1] if stretches and stretches[0][0] == info["from_s"] else info["from_s"]
        for animal, stretches in info["identity_holds_s"].items()
        if (budget.filter(animal=int(animal))["identity_holds"] < MOSTLY).any()
    }
    if lapsing:
        yield (
            f"From {clock.label(min(lapsing.values()))} on, some individual figures may mix up animals. "
            f"Identity does not hold throughout for: {', '.join(lapsing)}. "
            "Totals for the pen are not affected."
        )
    long = [
        start_s
        for start_s, end_s in info["gaps_s"]
        if end_s - start_s > LONGEST_BRIDGE_S and start_s > info["from_s"]
    ]
    if long and info["animals"] > 1:
        yield (
            f"Identities are doubtful after a gap of over {LONGEST_BRIDGE_S:.0f} s. "
            f"Such gaps: {len(long)}, the first at {clock.label(long[0])}."
        )
