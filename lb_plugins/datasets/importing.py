"""Makes one YOLO dataset from labels in any of the known formats."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

from lb_plugins.datasets.balancing import altered, balancing_copies
from lb_plugins.datasets.class_names import class_counts, look_alikes, parse_renames, unify
from lb_plugins.datasets.collecting import collect
from lb_plugins.datasets.findings import Finding, Kind, legible, summary, write_findings
from lb_plugins.datasets.origins import RECORD, trace
from lb_plugins.datasets.samples import Sample, caveats, count_boxes, missing_classes
from lb_plugins.datasets.splits import assign_splits
from lb_plugins.errors import InputError, require_number
from lb_plugins.formats.labelled import SPLITS
from lb_plugins.formats.yolo import label_file, write_data_yaml, write_yolo
from lb_plugins.progress import Progress, silent
from lb_plugins.runs.outputs import filling, require_empty
from lb_plugins.runs.tables import write_table
from lb_plugins.video.pictures import as_jpeg, read_picture

_ACTIONS = {
    Kind.UNREADABLE: "Left out.",
    Kind.LOOK_ALIKE: "Kept apart. To join two, import with --rename OLD=NEW.",
    Kind.OUTSIDE: "Cut at the edge.",
    Kind.NO_AREA: "Left out.",
    Kind.UNLABELLED: "Left out. If they show no animals, import with --unlabelled-are-empty.",
    Kind.ATTRIBUTE: "To take the classes from one, import with --attribute NAME.",
    Kind.NOT_A_BOX: "Left out.",
    Kind.TURNED: "Saved upright.",
}


class Imported(NamedTuple):
    counts: pl.DataFrame
    notes: list[str]
    findings: list[Finding]


def import_dataset(
    sources: Sequence[Path],
    out: Path,
    *,
    val: float | None = None,
    test: float | None = None,
    keep_split: bool = False,
    renames: Sequence[str] = (),
    attribute: str | None = None,
    unlabelled_are_empty: bool = False,
    skip_bad: bool = False,
    balance: bool = False,
    progress: Progress = silent,
) -> Imported:
    """The sources are only read, and `out` gets the whole dataset or nothing."""
    _require_options(sources, out, val, test, keep_split)
    new_names = parse_renames(renames)
    with TemporaryDirectory() as scratch:
        found = collect(sources, Path(scratch), progress, attribute, unlabelled_are_empty)
        bad = [finding.text for finding in found.findings if finding.kind == Kind.UNREADABLE]
        if bad and not (skip_bad and found.samples):
            more = f"\n{len(bad):,} files cannot be used. `lb dataset check` lists them" * (len(bad) > 1)
            raise InputError(
                bad[0] + (more and f"{more}{', and --skip-bad leaves them out' * bool(found.samples)}.")
            )
        if attribute and not found.formats["CVAT"]:
            raise InputError("--attribute is for CVAT's XML, and the sources have none. Export them as that.")
        trace(found.samples)
        for sample in found.samples:
            if sample.change:
                found.note(Kind.LEFT_OUT, f"{sample.path} is a copy that an earlier --balance made")
        found.samples = [sample for sample in found.samples if not sample.change]
        if not any(sample.labels.boxes for sample in found.samples):
            raise InputError(f"{', '.join(map(str, sources))}: no picture has a box.")
        names = unify(found, new_names)
        found.findings += look_alikes(found.samples, class_counts(found))
        notes = [f"Read the labels of {count:,} pictures as {kind}." for kind, count in found.formats.items()]
        notes += assign_splits(found.samples, found.findings, val, test, keep_split)
        samples = [sample for sample in found.samples if sample.split]
        notes += caveats(samples)
        if balance:
            samples += (copies := balancing_copies(samples))
            notes.append(f"Balancing added {len(copies):,} altered copies to train.")
        found.findings += missing_classes(samples, names)
        with filling(out) as draft:
            write_samples(samples, names, draft, progress)
            write_findings(found.findings, draft)
    return Imported(count_boxes(samples, names), notes + summary(found.findings, _ACTIONS), found.findings)


def write_samples(
    samples: Sequence[Sample], names: Sequence[str], folder: Path, progress: Progress
) -> list[Path]:
    """Write a YOLO dataset with its record, and return where each picture went."""
    splits = {split: f"images/{split}" for split in SPLITS[: 2 + any(one.split == "test" for one in samples)]}
    for split in splits:
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
    numbers, random = {name: number for number, name in enumerate(names)}, np.random.default_rng(0)
    paths, rows = [], []
    for done, (sample, stem) in enumerate(zip(samples, _unique_stems(samples), strict=True), 1):
        redrawn = sample.turned or sample.change
        path = (
            folder / splits[str(sample.split)] / (stem + (".jpg" if redrawn else sample.path.suffix.lower()))
        )
        if redrawn:
            image = read_picture(sample.path)
            path.write_bytes(as_jpeg(altered(image, sample.change, random) if sample.change else image, 95))
        else:
            shutil.copyfile(sample.path, path)
        write_yolo(sample.labels.boxes, sample.size, numbers, label_file(path))
        paths.append(path)
        rows.append({
            "image": path.relative_to(folder).as_posix(), "split": sample.split, "video": sample.video,
            "named": sample.named, "order": float(sample.moment), "model": sample.labels.model or "",
            "original": sample.original.removeprefix(f"{sample.video}/"), "change": sample.change or "",
            "labels_from": legible(str(sample.origin)),
        })  # fmt: skip
        progress("Writing", done, len(samples))
    write_table(pl.DataFrame(rows).with_columns(pl.col("model", "change").replace("", None)), folder / RECORD)
    write_data_yaml(names, splits, folder / "data.yaml")
    return paths


def _require_options(
    sources: Sequence[Path], out: Path, val: float | None, test: float | None, keep: bool
) -> None:
    for name, share, least in (("--val", val, 0.01), ("--test", test, 0)):
        if share is not None and keep:
            raise InputError(f"{name} makes a new split, and --keep-split keeps the old. Give one of them.")
        if share is not None:
            require_number(name, share, least, 0.5 if least else 0.4)
    require_empty(out)
    for source in sources:
        if out.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{out} is inside {source}, which is never changed. Give a folder outside it.")


def _unique_stems(samples: Sequence[Sample]) -> list[str]:
    """Also on a disk that ignores case."""
    taken, stems = Counter[str](), []
    for sample in samples:
        ending = f"_{sample.change}" if sample.change else ""
        stem = wanted = legible(sample.path.stem).replace("?", "_") + ending
        while taken[stem.casefold()]:
            taken[wanted.casefold()] += 1
            stem = f"{wanted}~{taken[wanted.casefold()]}"
        taken[stem.casefold()] += 1
        stems.append(stem)
    return stems
