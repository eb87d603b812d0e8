"""Has a detector propose boxes, for a person to correct."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from lb_plugins.detection.choosing import find_weights, load_detector
from lb_plugins.detection.detector import LEAST_SCORE
from lb_plugins.errors import InputError, require_number
from lb_plugins.formats.cvat import CVAT_FILE, write_cvat
from lb_plugins.formats.labelled import Box, Labelled
from lb_plugins.formats.labelme import write_labelme
from lb_plugins.progress import Progress, silent
from lb_plugins.runs.outputs import require_writable
from lb_plugins.video.pictures import is_picture, list_files, read_picture

_LABELS = (".json", ".xml", ".txt")  # Labelme's, and LabelImg's two.


class Proposed(NamedTuple):
    """`kept` counts the pictures that had labels already, and `problems` are those that cannot be read."""

    pictures: list[Labelled]
    kept: int
    problems: list[str]


def prelabel(
    folder: Path,
    model: str | os.PathLike[str],
    *,
    classes: Sequence[str] | None = None,
    format: str = "labelme",
    confidence: float = 0.5,
    device: str | None = None,
    imgsz: int | None = None,
    progress: Progress = silent,
) -> Proposed:
    """Label the pictures that have no label file: a Labelme file beside each, or one CVAT file for all."""
    if format not in ("labelme", "cvat"):
        raise InputError(f"--format must be labelme or cvat, not {format!r}.")
    require_number("--confidence", confidence, LEAST_SCORE, 1)
    if imgsz is not None:
        require_number("--imgsz", imgsz, 32, 4096, whole=True)
    paths = _pictures(folder)
    if (folder / CVAT_FILE).exists():
        raise InputError(
            f"{folder / CVAT_FILE} has labels already, and is never overwritten. "
            "Put new pictures in a folder of their own."
        )
    wanted = [path for path in paths if not any(os.path.lexists(path.with_suffix(end)) for end in _LABELS)]
    require_writable(folder)
    weights = find_weights(model)
    detector = load_detector(weights, classes, device, imgsz)
    pictures, problems = [], []
    for done, path in enumerate(wanted):
        progress("Labelling", done, len(wanted))
        try:
            image = read_picture(path)
        except InputError as error:
            problems.append(str(error))
            continue
        (found,) = detector([image])
        found = found[found.scores >= confidence]
        boxes = [
            Box(detector.names[number], *edges)
            for number, edges in zip(found.classes, found.boxes.tolist(), strict=True)
        ]
        name = path.name if format == "labelme" else path.relative_to(folder).as_posix()
        pictures.append(Labelled(name, (image.shape[1], image.shape[0]), boxes, str(weights)))
        if format == "labelme":
            with _unless_there(path.with_suffix(".json")) as draft:
                write_labelme(pictures[-1], draft)
    if format == "cvat" and pictures:
        with _unless_there(folder / CVAT_FILE) as draft:
            write_cvat(pictures, draft)
    return Proposed(pictures, len(paths) - len(wanted), problems)


def _pictures(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one of pictures, as `lb dataset frames` writes.")
    paths = list(filter(is_picture, list_files(folder)))
    if not paths:
        raise InputError(f"{folder} holds no pictures. Take some from videos with `lb dataset frames`.")
    ((label, count),) = Counter(path.with_suffix(".json") for path in paths).most_common(1)
    if count > 1:
        raise InputError(f"{count} pictures would share the label file {label}. Give each a name of its own.")
    return paths


@contextmanager
def _unless_there(path: Path) -> Iterator[Path]:
    """Yields where to write, so that the file arrives whole, and not over one that was saved meanwhile."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        if not os.path.lexists(path):
            draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
