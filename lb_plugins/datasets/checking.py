"""Finds what would spoil training or flatter a score."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

from lb_plugins.boxes import iou
from lb_plugins.datasets.class_names import class_counts, look_alikes
from lb_plugins.datasets.collecting import collect
from lb_plugins.datasets.contact_sheet import write_contact_sheet
from lb_plugins.datasets.findings import SCORES, SHEET, Finding, Kind, summary, write_findings
from lb_plugins.datasets.leaks import find_leaks
from lb_plugins.datasets.origins import trace
from lb_plugins.datasets.samples import Sample, caveats, count_boxes, missing_classes
from lb_plugins.datasets.subsets import load_scorer, score_subsets
from lb_plugins.progress import Progress, silent
from lb_plugins.runs.outputs import filling, require_empty
from lb_plugins.runs.tables import write_table

DOUBLED_IOU = 0.9
FAULTS = {
    Kind.UNREADABLE: "Mend or remove them.",
    Kind.LEAK: "`lb dataset import` makes a split without them.",
    Kind.SHARED_VIDEO: "`lb dataset import` splits by video.",
    Kind.LOOK_ALIKE: "To join two, import with --rename OLD=NEW.",
    Kind.OUTSIDE: "`lb dataset import` cuts them at the edge.",
    Kind.NO_AREA: "`lb dataset import` leaves them out.",
    Kind.DOUBLED: "Delete one of each pair.",
    Kind.TOO_SMALL: "Remove them.",
    Kind.UNLABELLED: "Training takes them to have no animals. Label them, or add an empty label file.",
}


class Checked(NamedTuple):
    counts: pl.DataFrame
    notes: list[str]
    findings: list[Finding]
    scores: pl.DataFrame | None
    folder: Path

    @property
    def faults(self) -> int:
        return sum(finding.kind in FAULTS for finding in self.findings)


def check_dataset(
    dataset: Path,
    out: Path | None = None,
    model: Path | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> Checked:
    """Of anything that can be imported. `out` is by default the first of `check`, `check2`… that is new."""
    folders = (Path(f"check{number if number > 1 else ''}") for number in count(1))
    require_empty(out := out or next(folder for folder in folders if not folder.exists()))
    scorer = load_scorer(model, device) if model else None
    with TemporaryDirectory() as scratch:
        found = collect([dataset], Path(scratch), progress)
        samples, counts = found.samples, class_counts(found)
        trace(samples)
        found.findings += [
            *find_leaks(samples),
            *look_alikes(samples, counts),
            *_doubled(samples),
            *missing_classes(samples, list(counts)),
            *_rare(counts),
        ]
        scores = score_subsets(samples, found.findings, scorer, Path(scratch), progress) if scorer else None
        faults = [finding for kind in FAULTS for finding in found.findings if finding.kind == kind]
        with filling(out) as draft:
            write_contact_sheet(samples, faults, list(counts), draft / SHEET)
            write_findings(found.findings, draft)
            if scores is not None:
                write_table(scores, draft / SCORES)
    notes = caveats(samples) + summary(found.findings, FAULTS)
    return Checked(count_boxes(samples, list(counts)), notes, found.findings, scores, out)


def _doubled(samples: Sequence[Sample]) -> Iterator[Finding]:
    for sample in samples:
        boxes, edges = sample.labels.boxes, sample.labels.edges
        for a, b in np.argwhere(np.triu(iou(edges, edges) > DOUBLED_IOU, 1)):
            text = f"{boxes[a].label!r} and {boxes[b].label!r} at {edges[a].round().astype(int).tolist()}"
            yield Finding(Kind.DOUBLED, f"{sample.path}: {text}", sample.path)


def _rare(counts: dict[str, int]) -> Iterator[Finding]:
    most = max(counts.values(), default=0)
    for name, boxes in counts.items():
        if 10 * boxes < most:
            yield Finding(Kind.IMBALANCE, f"{name!r} has {boxes:,}, against {most:,}")
