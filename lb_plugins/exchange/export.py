"""Writes a run in other tools' formats."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import polars as pl

from lb_plugins.errors import InputError
from lb_plugins.ethogram.behavior import UNOBSERVED
from lb_plugins.ethogram.bouts import merge_bouts
from lb_plugins.exchange.frames import counted_times, nominal_times, numbered_boxes
from lb_plugins.exchange.media import length_s
from lb_plugins.exchange.names import animal_name
from lb_plugins.formats import boris, mot, movement
from lb_plugins.progress import Progress, silent
from lb_plugins.runs.folder import Run
from lb_plugins.runs.outputs import filling, require_writable
from lb_plugins.runs.tables import SCHEMAS

SUFFIXES = {"boris": ".boris", "mot": ".txt", "movement": ".csv", "xlsx": ".xlsx"}


class Written(NamedTuple):
    """`note` says how to line the file up with the video."""

    path: Path
    note: str


def export(
    run: Run,
    kind: str,
    out: Path | None = None,
    overwrite: bool = False,
    analyzed_only: bool = False,
    progress: Progress = silent,
) -> list[Written]:
    """`out` is a file or a folder. MOT and movement have a file for each video."""
    kind = kind.lower()
    if kind not in SUFFIXES:
        raise InputError(f"--format is one of {', '.join(SUFFIXES)}, not {kind!r}.")
    sources = run.info["sources"]
    if kind in ("boris", "xlsx"):
        (path,) = _paths(run, kind, [run.folder.resolve().name], out, overwrite)
        with filling(path.parent) as folder:
            draft = folder / path.name
            return [Written(path, _boris(run, draft) if kind == "boris" else _xlsx(run, draft, progress))]
    if run.tracks.head(1).collect().is_empty():
        raise InputError(f"{run.folder} has no tracks: it had no detector, or that found no animal.")
    files = {index: frames for (index,), frames in run.frames.partition_by("file", as_dict=True).items()}
    paths = _paths(run, kind, [PureWindowsPath(sources[own]["path"]).stem for own in files], out, overwrite)
    written = []
    for path, (index, frames) in zip(paths, files.items(), strict=True):
        source = sources[index]
        rate = f"{source['frame_rate']:.10g}"
        counted = counted_times(source, frames) if kind == "mot" else None
        times = nominal_times(source, frames) if counted is None else counted
        with (
            filling(path.parent) as folder,
            (folder / path.name).open("w", encoding="utf-8", newline="") as file,
        ):
            file.write(movement.HEADER if kind == "movement" else "")
            for boxes in numbered_boxes(run.tracks, frames, times, kind == "mot" and not analyzed_only):
                if kind == "mot":
                    mot.write_tracks(boxes.with_columns(pl.col("frame") + 1), file)
                else:
                    movement.write_boxes(boxes, file)
                if len(boxes):
                    progress(
                        "Exporting",
                        times[boxes["frame"][-1]] - run.info["from_s"],
                        run.info["to_s"] - run.info["from_s"],
                    )
        if kind == "movement":
            note = f"Load it with from_via_tracks_file(FILE, fps={rate}, use_frame_numbers_from_file=True)."
        elif counted is None:
            note = f"The video's frames could not be counted, so frame n is its time (n - 1) / {rate} s."
        else:
            note = "Frames are the video's own, counted from 1."
        written.append(Written(path, note))
    return written


def _paths(run: Run, kind: str, stems: list[str], out: Path | None, overwrite: bool) -> list[Path]:
    suffix, uses = SUFFIXES[kind], Counter(stem.casefold() for stem in stems)
    if out and out.suffix and not out.is_dir():
        if len(stems) > 1:
            raise InputError(
                f"The run has {len(stems)} videos, and each gets a file. Give a folder as --out."
            )
        if kind != "mot" and out.suffix.lower() != suffix:
            raise InputError(f"{out} must end in {suffix} to be opened as {kind}.")
        paths = [out]
    else:
        folder = out or run.folder / "export" / (kind if kind in ("mot", "movement") else "")
        paths = [
            folder / (f"{stem}{suffix}" if uses[stem.casefold()] == 1 else f"{stem}_{number}{suffix}")
            for number, stem in enumerate(stems, 1)
        ]
    require_writable(paths[0].parent)
    videos = {Path(source["path"]).resolve() for source in run.info["sources"]}
    for path in (own for own in paths if own.exists()):
        in_run = path.resolve().parent == run.folder.resolve() and (
            path.name in SCHEMAS or path.suffix != suffix
        )
        if in_run or path.resolve() in videos:
            raise InputError(f"{path} is part of the run. Give another --out.")
        if not overwrite:
            raise InputError(f"{path} exists. Give another --out, or --overwrite.")
    return paths


def _boris(run: Run, path: Path) -> str:
    """BORIS plays the files end to end, so a bout is cut where a file ends and moved to the player's time."""
    media, pieces, played_s = [], [], 0.0
    covered = run.frames.group_by("file", maintain_order=True).agg(pl.min("time_s"), pl.max("end_s"))
    for index, first_s, last_s in covered.rows():
        source = run.info["sources"][index]
        seconds = round(length_s(source) or last_s - source["start_s"], 3)
        last_s = min(last_s, source["start_s"] + seconds)  # The run bridges a short pause between files.
        edges = pl.col("start_s", "end_s").clip(first_s, last_s) - source["start_s"] + played_s
        inside = run.bouts.filter(pl.col("end_s") > first_s, pl.col("start_s") < last_s)
        pieces.append(inside.with_columns(edges.round(3)).filter(pl.col("end_s") > pl.col("start_s")))
        media.append(boris.Medium(Path(source["path"]).as_posix(), seconds, source["frame_rate"]))
        played_s += seconds
    bouts = merge_bouts(pl.concat(pieces))
    subjects = {own: animal_name(own, run.info["names"]) if own else "" for own in bouts["animal"].unique()}
    bouts = bouts.with_columns(subject=pl.col("animal").replace_strict(subjects, return_dtype=pl.String))
    behaviors = {channel: [*own, UNOBSERVED] for channel, own in run.info["behaviors"].items()}
    date = run.clock.start or datetime.now()
    boris.write_project(path, run.folder.resolve().name, bouts, behaviors, media, date)
    return f"It has an observation for each channel: {', '.join(behaviors)}."


def _xlsx(run: Run, path: Path, progress: Progress) -> str:
    from lb_plugins.formats.xlsx import write_workbook

    def tables() -> Iterator[tuple[str, pl.DataFrame]]:
        for done, name in enumerate(sorted(SCHEMAS, key=lambda name: "budget" not in name)):
            progress("Exporting", done, len(SCHEMAS))
            yield name.removesuffix(".csv"), run.table(name)
        yield (
            "run",
            pl.DataFrame(list(_flat("", run.info)), {"key": pl.String, "value": pl.String}, orient="row"),
        )

    write_workbook(path, tables())
    return "It has a worksheet for each table, and the settings on the last."


def _flat(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and any(isinstance(own, dict | list) for own in value):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        for name, own in value.items():
            yield from _flat(f"{key}.{name}".lstrip("."), own)
    else:
        yield key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
