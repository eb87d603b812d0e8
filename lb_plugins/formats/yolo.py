"""YOLO's label files, with the `data.yaml` or the list of classes that goes with them."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from lb_plugins.errors import InputError
from lb_plugins.formats.files import read_text, reading
from lb_plugins.formats.labelled import SPLITS, UNNAMED_MODEL, Box, Labelled

CLASS_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")


class Description(NamedTuple):
    path: Path
    names: dict[int, str]
    splits: list[tuple[str, Path]]
    """Folders of pictures, and single pictures."""
    keypoints: bool | None
    """Whether long rows hold keypoints, and not an outline. A bare list of classes does not say."""


def read_class_list(path: Path) -> Description:
    return Description(path, dict(enumerate(read_text(path).rstrip().splitlines())), [], None)


def read_data_yaml(path: Path) -> Description | None:
    """None for a YAML file of another kind. Names stay text, even `no` and `007`."""
    try:
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict) or "names" not in content:
        return None
    with reading(path, "YOLO data"):
        names = content["names"]
        names = dict(enumerate(names)) if isinstance(names, list) else {int(at): names[at] for at in names}
        if not all(isinstance(name, str) for name in names.values()):
            raise ValueError("each of the names must be one text")
        splits = []
        for split in SPLITS:
            entries = content.get(split) or (
                split == "val" and content.get("valid", content.get("validation"))
            )
            for entry in entries if isinstance(entries, list) else [entries]:
                if entry and entry not in ("null", "~"):
                    places = _places(path, content.get("path", ""), entry)
                    splits += [(split, place) for place in places]
    return Description(path, dict(sorted(names.items())), splits, "kpt_shape" in content)


def read_yolo(path: Path, description: Description) -> Labelled:
    """A row is a box, a box with a model's confidence, an outline, or a box with keypoints."""
    picture = Labelled("", None, [], relative=True)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        try:
            index, *values = map(float, line.split())
            if index not in description.names:
                raise ValueError(f"{description.path} has no class {index:g}")
            if len(values) == 5 and 0 <= values[4] <= 1:
                picture.model, values = UNNAMED_MODEL, values[:4]
            if len(values) == 4 or description.keypoints:
                x, y, width, height = values[:4]
                values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
            elif len(values) < 6 or len(values) % 2:
                raise ValueError("expected a class number, then x, y, width and height")
            elif description.keypoints is None:
                raise ValueError("this may be an outline or keypoints. Add the dataset's data.yaml")
            if max(map(abs, values)) > 3:
                raise ValueError("these look like pixels, and YOLO has shares of the picture from 0 to 1")
            picture.boxes.append(Box.around(description.names[int(index)], values))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}.") from error
    return picture


def label_file(picture: Path) -> Path:
    """Where Ultralytics looks for a picture's labels."""
    return Path(
        f"{os.sep}labels{os.sep}".join(str(picture).rsplit(f"{os.sep}images{os.sep}", 1))
    ).with_suffix(".txt")


def write_yolo(boxes: Sequence[Box], size: tuple[int, int], numbers: Mapping[str, int], path: Path) -> None:
    width, height = size
    rows = [
        f"{numbers[label]} {(x1 + x2) / 2 / width:.6f} {(y1 + y2) / 2 / height:.6f} "
        f"{(x2 - x1) / width:.6f} {(y2 - y1) / height:.6f}\n"
        for label, x1, y1, x2, y2 in boxes
    ]
    path.write_text("".join(rows), encoding="utf-8")


def write_data_yaml(names: Sequence[str], splits: Mapping[str, str], path: Path) -> None:
    """With no `path`, Ultralytics starts from the file's own folder, so the dataset can be moved."""
    content = {**splits, "names": dict(enumerate(names))}
    path.write_text(yaml.safe_dump(content, allow_unicode=True, sort_keys=False), encoding="utf-8")


def _places(path: Path, root: str, entry: str) -> list[Path]:
    place = _locate(path.parent, root, entry)
    if place is None and Path(entry).parent.name == "test":  # Roboflow names one even when there is none.
        return []
    if place is None:
        raise InputError(f"{path} names {entry}, which does not exist.")
    if place.is_dir():
        return [place]
    lines = filter(None, map(str.strip, read_text(place).splitlines()))
    return [_locate(place.parent, "", line) or _locate(path.parent, "", line) or Path(line) for line in lines]


def _locate(folder: Path, root: str, entry: str) -> Path | None:
    """A copied dataset still has its old `path`, and Roboflow's entries start a folder too high."""
    entry = entry.replace("\\", "/")
    parts = [part for part in Path(root.replace("\\", "/"), entry).parts if part not in ("..", "/")]
    own = re.sub(r"^\.\./(?=(train|valid|test)/images)", "", entry)
    places = [folder / own] if ".." not in own else []
    places.append(Path(os.path.normpath(folder / root / entry)))
    fewest = min(2, len(Path(entry).parts))
    places += [folder.joinpath(*parts[start:]) for start in range(len(parts) - fewest + 1)]
    return next(filter(Path.exists, places), None)
