"""What a source holds: its pictures, label files, class names and splits."""

import os
from collections.abc import Iterator
from pathlib import Path

from lb_plugins.datasets.findings import FINDINGS, SCORES, SHEET, Kind
from lb_plugins.datasets.picture_finder import PictureFinder
from lb_plugins.datasets.samples import Collection
from lb_plugins.errors import InputError
from lb_plugins.formats import yolo
from lb_plugins.formats.cvat import CVAT_FILE
from lb_plugins.video.pictures import is_picture

MOST_PICTURES = 100_000
_YAML = (".yaml", ".yml")


class Inventory:
    """Of a folder, a `data.yaml`, or one label file with the pictures around it.

    `splits` has the pictures that a `data.yaml` lists, and `expected` all that should have labels.
    """

    def __init__(self, source: Path, found: Collection) -> None:
        self.path, self._found = source, found
        if not source.exists():
            raise InputError(f"{source} does not exist.")
        if source.is_file() and source.suffix.lower() not in (".json", ".xml", *_YAML):
            raise InputError(
                f"{source} is not a folder, nor a JSON, XML or YAML file. Unpack an archive first."
            )
        self.root = source if source.is_dir() else source.parent
        if source.is_file() and self.root.name.lower() == "annotations":
            self.root = self.root.parent
        is_yaml = source.is_file() and source.suffix.lower() in _YAML
        self.files = [source] if is_yaml else list(_walk(self.root))
        self.label_files = self.files if source.is_dir() or is_yaml else [source]
        self.descriptions = self._read_descriptions()
        self.splits = self._listed_pictures()
        pictures = list(dict.fromkeys([*self.splits, *filter(is_picture, self.files)]))
        if len(pictures) > MOST_PICTURES:
            raise InputError(f"{source} has {len(pictures):,} pictures. The limit is {MOST_PICTURES:,}.")
        listed_labels = [path for path in map(yolo.label_file, self.splits) if path.is_file()]
        self.label_files = list(filter(_is_label, dict.fromkeys(self.label_files + listed_labels)))
        stems = {path.with_suffix("") for path in pictures}
        beside = {path.parent for path in self.files if _is_label(path) and path.with_suffix("") in stems}
        self.expected = [
            path
            for path in pictures
            if path in self.splits or (source.is_dir() and (not self.splits or path.parent in beside))
        ]
        exports = {path.parent for path in self.files if path.name == CVAT_FILE}
        self.finder = PictureFinder(self.root, pictures, beside, exports)

    def _read_descriptions(self) -> dict[Path, yolo.Description]:
        lists = [yolo.read_class_list(path) for path in self.label_files if path.name in yolo.CLASS_LISTS]
        by_folder = {one.path.parent: one for one in lists}
        described = dict[Path, yolo.Description]()
        for path in self.label_files:
            if path.suffix.lower() in _YAML and (one := yolo.read_data_yaml(path)):
                if (other := described.setdefault(path.parent, one))[1:] != one[1:]:
                    raise InputError(f"{other.path} and {path} differ. Give the one to use, not the folder.")
                self._found.names += one.names.values()
        for folder, one in by_folder.items():
            above = next((described[at] for at in (folder, *folder.parents) if at in described), None)
            if above and any(
                above.names.get(at, name).strip() != name.strip() for at, name in one.names.items()
            ):
                raise InputError(f"{above.path} and {one.path} number the classes differently. Remove one.")
            if above:
                by_folder[folder] = above
        return by_folder | described

    def _listed_pictures(self) -> dict[Path, str]:
        splits = dict[Path, str]()
        for description in {one.path: one for one in self.descriptions.values()}.values():
            for split, place in description.splits:
                if not place.exists():
                    self._found.note(
                        Kind.UNREADABLE, f"{description.path} lists {place}, which does not exist."
                    )
                for path in filter(is_picture, _walk(place) if place.is_dir() else [place]):
                    if splits.setdefault(path, split) != split:
                        self._found.note(Kind.LEAK, f"{path} is in both {splits[path]} and {split}", path)
        return splits


def _is_label(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".xml", ".txt")


def _walk(root: Path) -> Iterator[Path]:
    """Through linked folders too, but not hidden files, nor what a check has written."""
    seen = set[Path]()
    for folder, folders, names in os.walk(root, onerror=_refuse, followlinks=True):
        if (real := Path(folder).resolve()) in seen or {FINDINGS, SHEET} == set(names) - {SCORES}:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from error
