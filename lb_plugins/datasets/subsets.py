"""Scores a detector on the hard and the easy validation pictures, as MACA-Net's Table 6 does."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from lb_plugins.boxes import covered_share
from lb_plugins.datasets.findings import Finding, Kind
from lb_plugins.datasets.importing import write_samples
from lb_plugins.datasets.samples import Sample
from lb_plugins.detection.detector import Detector
from lb_plugins.errors import InputError
from lb_plugins.formats.yolo import write_data_yaml
from lb_plugins.offline import paths_as_given, quiet
from lb_plugins.progress import Progress

COVERED, CROWDED = 0.3, 1 / 3
_SCORES = ("precision", "recall", "mAP50", "mAP50-95")


def is_occluded(sample: Sample) -> bool:
    return bool(sample.labels.boxes) and (covered_share(sample.labels.edges) >= COVERED).mean() >= CROWDED


class Scorer(NamedTuple):
    weights: Path
    detector: Detector
    device: str | None


def load_scorer(weights: Path, device: str | None) -> Scorer:
    detector = Detector(weights, None, device, None)
    if detector.task != "detect":
        raise InputError(
            f"{weights} is a {detector.task} model. Only a plain detector can be scored on boxes."
        )
    return Scorer(weights, detector, device)


def score_subsets(
    samples: Sequence[Sample], findings: Sequence[Finding], scorer: Scorer, scratch: Path, progress: Progress
) -> pl.DataFrame:
    """By Ultralytics' validator, which writes beside labels: so on a copy, numbered as the model is."""
    weights, detector, device = scorer
    held = [replace(sample, change=None) for sample in samples if sample.split == "val"]
    if not held:
        raise InputError(f"There is no val split to score {weights} on. `lb dataset import` makes one.")
    names = list(detector.names.values())
    if unknown := {name for sample in held for name in sample.classes} - set(names):
        raise InputError(
            f"{weights} has no class {min(unknown)!r}, only {', '.join(names)}. Import with --rename OLD=NEW."
        )
    from ultralytics import YOLO

    with quiet("ultralytics"), paths_as_given():
        model = YOLO(weights.absolute())
    subsets = {
        "all": held,
        "standard": [sample for sample in held if not sample.low_light and not is_occluded(sample)],
        "low light": [sample for sample in held if sample.low_light],
        "heavy occlusion": list(filter(is_occluded, held)),
    }
    leaked = {finding.picture for finding in findings if finding.kind == Kind.LEAK}
    subsets["no copy in train"] = [sample for sample in held if sample.path not in leaked]
    subsets["not model-labelled"] = [sample for sample in held if not sample.labels.model]
    folder = scratch / "scoring"
    paths, rows = dict(zip(held, write_samples(held, names, folder, progress), strict=True)), []
    scores = dict[tuple[Sample, ...], list[float]]()
    for number, (name, own) in enumerate(subsets.items()):
        boxes = sum(len(sample.labels.boxes) for sample in own)
        if boxes and tuple(own) not in scores:
            (folder / "subset.txt").write_text(
                "".join(f"{paths[sample]}\n" for sample in own), encoding="utf-8"
            )
            write_data_yaml(names, dict.fromkeys(("train", "val"), "subset.txt"), folder / "subset.yaml")
            # In a larger batch, pictures get no boxes at all once the host's NMS has used up its time.
            with quiet("ultralytics"), paths_as_given():
                metrics = model.val(
                    data=str(folder / "subset.yaml"), imgsz=detector.image_size, device=device, workers=0,
                    batch=1, plots=False, verbose=False, project=str(folder),
                )  # fmt: skip
            scores[tuple(own)] = [round(float(value), 4) for value in metrics.mean_results()]
        if number < 4 or len(own) < len(held):
            rows.append((name, len(own), boxes, *scores.get(tuple(own), [None] * 4)))
        progress("Scoring", number + 1, len(subsets))
    return pl.DataFrame(rows, ["subset", "pictures", "boxes", *_SCORES], orient="row")
