"""Gathers the labelled pictures of several sources, each picture once."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lb_plugins.datasets.findings import Kind
from lb_plugins.datasets.inventory import MOST_PICTURES, Inventory
from lb_plugins.datasets.label_files import LabelFiles
from lb_plugins.datasets.samples import Collection, Sample, examine
from lb_plugins.errors import InputError
from lb_plugins.formats.labelled import Labelled
from lb_plugins.progress import Progress
from lb_plugins.video.pictures import natural_order


def collect(
    sources: Sequence[Path],
    scratch: Path,
    progress: Progress,
    attribute: str | None = None,
    empty: bool = False,
) -> Collection:
    """With `empty`, a picture with no label file has no animals. Pictures get unpacked to `scratch`."""
    found, by_path, unlabelled = Collection(), dict[Path, Sample | None](), dict[Path, Sample]()
    for source in dict.fromkeys(Path(os.path.normpath(path.expanduser().absolute())) for path in sources):
        reader = LabelFiles(Inventory(source, found), found, scratch, attribute)
        for sample in reader.read(progress):
            by_path[sample.path] = _settle(by_path.get(sample.path, sample), sample, found)
        unlabelled |= {
            path: reader.sample(path, path, Labelled("", None, [])) for path in reader.source.expected
        }
        if len(by_path) > MOST_PICTURES:
            raise InputError(f"{source} brings the pictures to over {MOST_PICTURES:,}, which is the limit.")
    refused = any(one.kind == Kind.UNREADABLE for one in found.findings)  # That may have been their labels.
    for path, sample in unlabelled.items():
        if path not in by_path and empty and not refused:
            by_path[path] = sample
        elif path not in by_path:
            found.note(Kind.UNLABELLED, str(path), path)
    samples = sorted(filter(None, by_path.values()), key=lambda sample: natural_order(str(sample.path)))
    for done, sample in enumerate(samples, 1):
        with found.noting_refusals():
            found.findings += examine(sample)
            if sample.labels.boxes or set(sample.labels.others) <= {"tag"}:
                found.samples.append(sample)
            else:
                found.note(Kind.LEFT_OUT, f"{sample.path} has shapes, but none that gives a box")
        progress("Reading pictures", done, len(samples))
    return found


def _settle(first: Sample | None, second: Sample, found: Collection) -> Sample | None:
    """Of two labellings of one picture, a person's wins over a model's. Otherwise they must agree."""
    if first is None or (first.origin == second.origin and first.labels == second.labels):
        return first
    if first.split and second.split and first.split != second.split:
        found.note(Kind.LEAK, f"{first.path} is in both {first.split} and {second.split}", first.path)
    if bool(first.labels.model) != bool(second.labels.model):
        kept, other = (second, first) if first.labels.model else (first, second)
        found.note(
            Kind.PASSED_OVER, f"{other.origin} has a model's labels of {kept.path}; {kept.origin} is used"
        )
        return kept
    if not _agree(first.labels, second.labels):
        text = f"{first.origin} and {second.origin} label {first.path} differently. Keep one of them."
        found.note(Kind.UNREADABLE, text)
        return None
    return first


def _agree(a: Labelled, b: Labelled) -> bool:
    """To a pixel or so, in any order."""
    if len(a.boxes) != len(b.boxes):
        return False
    scale = np.tile(a.size or b.size or (1000, 1000), 2)
    ours, theirs = (labels.edges * (scale if labels.relative else 1) for labels in (a, b))
    same = np.abs(ours[:, None] - theirs).max(-1) <= 1.5
    same &= np.array([[one.label == other.label for other in b.boxes] for one in a.boxes], bool).reshape(
        same.shape
    )
    return bool(same.any(0).all() and same.any(1).all())
