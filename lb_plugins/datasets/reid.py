"""Writes a re-identification dataset in Market-1501's layout, for `boxmot train-reid`."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from lb_plugins.datasets import crops
from lb_plugins.errors import InputError, require_number
from lb_plugins.progress import Progress, silent
from lb_plugins.runs.folder import Run, is_run
from lb_plugins.runs.outputs import filling, require_empty
from lb_plugins.runs.tables import write_table
from lb_plugins.video.pictures import as_jpeg, natural_order

TRAIN, QUERY, GALLERY = "bounding_box_train", "query", "bounding_box_test"
FEWEST_PICTURES = 4
ENOUGH_TO_HOLD_OUT = 12


def write_reid_dataset(
    source: Path,
    out: Path,
    labels: Path | None = None,
    columns: Sequence[str] | None = None,
    hold_out: int | None = None,
    per_animal: int = 100,
    progress: Progress = silent,
) -> pl.DataFrame:
    """Return the table that is also written as `identities.csv`: each animal's number and picture counts.

    `hold_out` whole animals are kept for validation: by default a quarter, if there are 12 or more.
    With none held out, validation is on the last quarter of each animal's pictures.
    """
    require_number("--per-animal", per_animal, FEWEST_PICTURES, 100_000, whole=True)
    if hold_out:
        require_number("--hold-out", hold_out, 2, 10_000, whole=True)
    require_empty(out)
    if labels:
        pictures = crops.from_labels(source, labels, columns, per_animal)
    elif source.is_file() or columns:
        raise InputError(
            f"{source}: give a video with --labels, a run folder, or a folder with one per animal."
        )
    elif is_run(source):
        pictures = crops.from_run(Run(source), per_animal)
    else:
        pictures = crops.from_folders(source, per_animal)

    with filling(out) as draft, TemporaryDirectory(dir=draft) as waiting:
        files: dict[str, list[Path]] = {}
        for count, (name, image) in enumerate(pictures, 1):
            files.setdefault(name, []).append(Path(waiting, f"{count}.jpg"))
            files[name][-1].write_bytes(as_jpeg(image, 95))
            progress("Cropping", count, None)
        names = sorted(files, key=natural_order)
        usable = [name for name in names if len(files[name]) >= FEWEST_PICTURES]
        held = _hold_out(source, usable, hold_out)
        for split in (TRAIN, QUERY, GALLERY):
            (draft / split).mkdir()
        rows = []
        for identity, name in enumerate(names, 1):
            splits = _splits(len(files[name]), name in held, not held) if name in usable else []
            for index, (path, split) in enumerate(zip(files[name], splits, strict=False)):
                # A match counts only across cameras, so queries are given one of their own.
                path.rename(draft / split / f"{identity:04}_c{1 + (split == QUERY)}s1_{index:06}_00.jpg")
            counts = map(splits.count, (TRAIN, QUERY, GALLERY))
            rows.append((identity, name, *counts, len(files[name]) - len(splits)))
        table = pl.DataFrame(
            rows, ["identity", "name", "train", "query", "gallery", "left_out"], orient="row"
        )
        write_table(table, draft / "identities.csv")
    return table


def _hold_out(source: Path, names: list[str], count: int | None) -> set[str]:
    if len(names) < 2:
        raise InputError(
            f"{source} has {len(names)} animals with {FEWEST_PICTURES} clear pictures. Two are needed."
        )
    if count is None:
        count = len(names) // 4 if len(names) >= ENOUGH_TO_HOLD_OUT else 0
    if count and not 2 <= count <= len(names) - 2:
        raise InputError(
            f"Of {len(names)} animals, hold out none, or two or more that leave two to train on."
        )
    return set(np.random.default_rng(0).permutation(names)[:count].tolist())


def _splits(count: int, held_out: bool, by_time: bool) -> list[str]:
    validation = count if held_out else max(2, count // 4) if by_time else 0
    queries = -(-validation // 3)
    return [TRAIN] * (count - validation) + [GALLERY] * (validation - queries) + [QUERY] * queries
