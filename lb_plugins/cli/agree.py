"""`lb agree`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lb_plugins.cli.console import print_table
from lb_plugins.cli.options import RunFolder
from lb_plugins.errors import InputError

if TYPE_CHECKING:
    from lb_plugins.exchange.agreement import Agreement
    from lb_plugins.runs.folder import Run

Texts = list[str] | None


def agree(
    folder: RunFolder,
    observer_file: Annotated[Path, Argument(help="A BORIS project or export, or a CSV or XLSX table.")],
    observation: Annotated[Texts, Option(help="Which to use. By default, those of the run's videos.")] = None,
    channel: Annotated[str | None, Option(help="By default, the one with the observer's behaviors.")] = None,
    subject: Annotated[Texts, Option(help="THEIRS=OURS, as in Ada=3. THEIRS= leaves one out.")] = None,
    behavior: Annotated[
        Texts, Option(help="THEIRS=OURS. OURS may be A+B, other, unobserved, or nothing to leave it out.")
    ] = None,
    media: Annotated[Texts, Option(help="THEIRS=OURS, for a video that was renamed or converted.")] = None,
    offset: Annotated[
        str, Option(help="Added to the observer's times; or the date and time of their zero.")
    ] = "0",
    times: Annotated[str | None, Option(help="clock or elapsed, where 08:30:00 can be both.")] = None,
    uncoded: Annotated[
        str | None, Option(help="Time with no code was not watched (skip), or another behavior (other).")
    ] = None,
    start: Annotated[str | None, Option("--from", help="When watching began, on the run's time.")] = None,
    end: Annotated[str | None, Option("--to", help="When watching ended.")] = None,
    period: Annotated[str | None, Option(help="Compare a budget per animal and period, such as 1h.")] = None,
    out: Annotated[Path | None, Option(help="The folder to write. By default, in DIR/agreement.")] = None,
) -> None:
    """Compare a run with what an observer coded."""
    from lb_plugins.exchange import agreement
    from lb_plugins.exchange.results import write_agreement
    from lb_plugins.runs.folder import Run
    from lb_plugins.runs.outputs import require_writable
    from lb_plugins.times import date_time, duration_s

    run = Run(folder)
    require_writable(out or folder / "agreement")

    def moment(text: str) -> float:
        return run.clock.resolve(text, run.info["from_s"], run.info["to_s"])

    def shift(text: str) -> float:
        return (
            run.clock.seconds(date_time(text)) if re.match(r"\d{4}[-/.]\d+[-/.]", text) else duration_s(text)
        )

    options = agreement.Options(
        observations=observation or (),
        channel=channel,
        subjects=_pairs("--subject", subject),
        behaviors=_pairs("--behavior", behavior),
        media=_pairs("--media", media),
        offset_s=_seconds("--offset", offset, shift) or 0.0,
        times=times and times.lower(),
        uncoded=uncoded and uncoded.lower(),
        from_s=_seconds("--from", start, moment),
        to_s=_seconds("--to", end, moment),
        period_s=_seconds("--period", period, duration_s),
    )
    result = agreement.agree(run, observer_file, options)
    name = "_".join([observer_file.stem, *(observation or ())[:3], result.summary["channel"]])
    out = out or folder / "agreement" / re.sub(r"[^\w.-]+", "_", name)
    write_agreement(result, out)
    _print_basis(result, run)
    _print_figures(result)
    print(f"\nWrote the tables and plots to {out}.")


def _pairs(option: str, texts: Texts) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts or ():
        if not (match := re.fullmatch(r"(.+?)=(.*)", text.strip())):
            raise InputError(f"{option} takes THEIRS=OURS, not {text!r}.")
        if pairs.setdefault(match[1], match[2]) != match[2]:
            raise InputError(f"{option} gives {match[1]!r} twice.")
    return pairs


def _seconds(option: str, text: str | None, read: Callable[[str], float]) -> float | None:
    try:
        return None if text is None else read(text)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{option}: {error}.") from error


def _amount(value: float) -> str:
    return f"{value:.3f}".rstrip("0").rstrip(".")


def _figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _print_basis(result: "Agreement", run: "Run") -> None:
    from lb_plugins.exchange.agreement import LEFT_OUT
    from lb_plugins.exchange.names import OTHER, listed

    summary = result.summary
    unit = summary["unit"]
    if summary["observations"]:
        print(f"Observation: {listed(summary['observations'])}")
    reading = "times of day" if summary["times"] == "clock" else "time from the video's start"
    print(f"Channel: {summary['channel']}. The observer's times are read as {reading}.")
    print(
        "Animals:", listed(f"{name} = {own}" for name, own in summary["subjects"].items() if own is not None)
    )
    if summary["animals_not_compared"]:
        print(f"Not compared: {listed(summary['animals_not_compared'])}")
    if doubtful := summary["identity_in_doubt"]:
        print(f"Identity does not hold throughout for {listed(doubtful)}: swaps count as disagreement.")
    if dropped := [name for name, own in summary["behaviors"].items() if own is None]:
        print(f"Behaviors of other channels, left out: {listed(dropped)}")
    if summary["uncoded"] == "skip":
        print("What the observer left uncoded counts as not watched (--uncoded skip).")
    else:
        print(f"What the observer left uncoded counts as {OTHER}, none of their behaviors (--uncoded other).")
    span = " to ".join(run.clock.label(summary[edge]) for edge in ("from_s", "to_s"))
    print(f"Compared {_amount(summary['compared'])} {unit}, added over animals, from {span}.")
    for reason, amount in summary["left_out"].items():
        if amount:
            print(f"Left out {_amount(amount)} {unit}: {LEFT_OUT[reason]}.")
    if summary["point_events_left_out"]:
        print(f"Left out {summary['point_events_left_out']} point events: they have no duration.")


def _print_figures(result: "Agreement") -> None:
    summary, categories = result.summary, result.behaviors["behavior"].to_list()
    print(f"\nCohen's kappa {_figure(summary['kappa'], '.3f')}, agreement {summary['agreement']:.1%}")
    print(f"Lin's concordance of all budget shares {_figure(summary['concordance'], '.3f')}\n")
    forms = {"sensitivity": ".1%", "precision": ".1%", "kappa": ".3f", "concordance": ".3f", "bias": "+.1%"}
    print_table(
        ["behavior", *(f"{side} {summary['unit']}" for side in ("observer", "run")), *forms],
        (
            [row["behavior"], _amount(row["observer"]), _amount(row["run"])]
            + [_figure(row[name], form) for name, form in forms.items()]
            for row in result.behaviors.iter_rows(named=True)
        ),
    )
    print(f"\nConfusion, in {summary['unit']}:")
    rows = zip(categories, result.confusion, strict=True)
    print_table(["observer \\ run", *categories], ([name, *map(_amount, row)] for name, row in rows))
