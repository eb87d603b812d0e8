"""A labelled picture on disk, and what one look at its pixels tells."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import polars as pl
from PIL import ExifTags, Image, ImageOps

from lb_plugins.datasets.findings import Finding, Kind
from lb_plugins.datasets.light import is_low_light
from lb_plugins.datasets.likeness import thumbnail
from lb_plugins.errors import InputError, describe
from lb_plugins.formats.labelled import SPLITS, Box, Labelled
from lb_plugins.video.pictures import read_picture

_GLANCE = (192, 192)
_SLACK = 1.01  # Pixels: tools round, and some count from 1.


@dataclass(eq=False)
class Sample:
    """`origin` is the label file, and `folder` the picture's own, from its source's name on."""

    path: Path
    origin: Path
    folder: tuple[str, ...]
    labels: Labelled
    split: str | None = None

    # From `examine`.
    size: tuple[int, int] = (0, 0)
    turned: bool = False
    low_light: bool = False
    thumbnail: np.ndarray = field(default_factory=lambda: np.zeros(0))

    # From `origins.trace`.
    video: str = ""
    named: bool = False
    """Whether `video` is more than the folder of pictures that are merely numbered."""
    moment: float = 0
    """Orders a video's frames: seconds, or a frame number."""
    original: str = ""
    """The same for a picture and for what its name or record calls a copy of it."""
    change: str | None = None
    """How balancing made it from its original."""

    @property
    def classes(self) -> Counter[str]:
        return Counter(box.label for box in self.labels.boxes)


@dataclass
class Collection:
    """`names` are the classes that YOLO sources number, in their order."""

    samples: list[Sample] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    formats: Counter[str] = field(default_factory=Counter)

    def note(self, kind: Kind, text: str, picture: Path | None = None) -> None:
        self.findings.append(Finding(kind, text, picture))

    @contextmanager
    def noting_refusals(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.note(Kind.UNREADABLE, str(error))


def examine(sample: Sample) -> list[Finding]:
    """Read the picture, and leave the boxes in its upright pixels, inside it. Refuses what does not fit."""
    image, sample.size, orientation = _glance(sample.path)
    sample.thumbnail, sample.turned = thumbnail(image), orientation > 1
    sample.low_light = is_low_light(image)

    labels, (width, height) = sample.labels, sample.size
    points = labels.edges.reshape(-1, 2, 2) * (sample.size if labels.relative else 1)
    if labels.size not in (None, sample.size):
        if orientation < 5 or labels.size != (height, width):
            raise InputError(
                f"{sample.origin} was drawn on {'×'.join(map(str, labels.size or ()))} pixels, but "
                f"{sample.path} has {width}×{height}. Use the picture that was labelled."
            )
        # Drawn in a tool that ignores EXIF. Orientations 5 to 8 swap the axes, and mirror some.
        mirrored = [orientation in (6, 7), orientation in (7, 8)]
        points = np.where(mirrored, sample.size - points[..., ::-1], points[..., ::-1])

    found = [(Kind.TURNED, "the labels are those of the upright picture")] * sample.turned
    found += [(Kind.TOO_SMALL, f"{width}×{height}")] * (min(sample.size) < 10)
    found += [(Kind.NOT_A_BOX, f"{count} of {kind}") for kind, count in Counter(labels.others).items()]
    boxes = []
    for box, drawn, inside in zip(labels.boxes, points, points.clip(0, sample.size), strict=True):
        what = f"{box.label!r} at {drawn.ravel().round().astype(int).tolist()}"
        if np.abs(drawn[1] - drawn[0]).min() < 0.5:
            found.append((Kind.NO_AREA, what))
            continue
        if (inside[0] == inside[1]).any():
            raise InputError(f"{sample.origin}: {what} is wholly outside {sample.path}, {width}×{height}.")
        if np.abs(drawn - inside).max() > _SLACK:
            found.append((Kind.OUTSIDE, f"{what} in {width}×{height}"))
        boxes.append(Box.around(box.label, inside))
    if labels.boxes and not boxes:
        labels.others.append("box with no area")
    labels.boxes, labels.size, labels.relative = boxes, sample.size, False
    return [Finding(kind, f"{sample.path}: {text}", sample.path) for kind, text in found]


def count_boxes(samples: Sequence[Sample], names: Sequence[str]) -> pl.DataFrame:
    """A row for each class and a last one for the pictures, with a column for each split."""
    counts = Counter((box.label, sample.split) for sample in samples for box in sample.labels.boxes)
    pictures = Counter(sample.split for sample in samples)
    columns = {
        split or "no split": [*(counts[name, split] for name in names), pictures[split]]
        for split in (*SPLITS, None)
        if pictures[split]
    }
    return pl.DataFrame({"class": [*names, "(pictures)"], **columns})


def missing_classes(samples: Sequence[Sample], names: Sequence[str]) -> Iterator[Finding]:
    present = {(box.label, sample.split) for sample in samples for box in sample.labels.boxes}
    splits = {sample.split for sample in samples}
    for split in SPLITS:
        if split in splits:
            for name in names:
                if (name, split) not in present:
                    yield Finding(Kind.MISSING_SPLIT, f"{split} has no {name!r}")
        elif split != "test" and splits - {None}:
            yield Finding(Kind.MISSING_SPLIT, f"{split} has no pictures")


def caveats(samples: Sequence[Sample]) -> list[str]:
    """What a reader of the scores must know about the labels."""
    lines = []
    if empty := sum(not sample.labels.boxes for sample in samples):
        lines.append(f"Pictures that are labelled as having no animals: {empty:,}.")
    if marked := [sample for sample in samples if sample.labels.model]:
        models = ", ".join(sorted({str(sample.labels.model) for sample in marked}))
        lines.append(
            f"{len(marked):,} of {len(samples):,} pictures are still marked model-labelled ({models})."
        )
        if scored := sum(sample.split in ("val", "test") for sample in marked):
            lines[-1] += f" Scores on the {scored:,} held out show agreement with a model, not accuracy."
    return lines


def _glance(path: Path) -> tuple[np.ndarray, tuple[int, int], int]:
    """The upright BGR picture, perhaps reduced; its full size; and its EXIF orientation."""
    try:
        with Image.open(path) as file:
            orientation = file.getexif().get(ExifTags.Base.Orientation, 1)
            orientation = orientation if orientation in range(1, 9) else 1
            if file.format not in ("JPEG", "MPO"):
                image = read_picture(path)
                return image, image.shape[1::-1], orientation
            size = file.size[::-1] if orientation > 4 else file.size
            file.draft("RGB", _GLANCE)  # Unlike OpenCV, Pillow also refuses a JPEG that is cut short.
            upright = ImageOps.exif_transpose(file).convert("RGB")
            return cv2.cvtColor(np.asarray(upright), cv2.COLOR_RGB2BGR), size, orientation
    except InputError:
        raise
    except Exception as error:  # Pillow's decoders have no common base.
        raise InputError(f"{path} is not a picture that can be read ({describe(error)}).") from error
