"""Finds the picture that a label file means, after folders were moved and files renamed."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from lb_plugins.errors import InputError
from lb_plugins.formats.labelled import split_named
from lb_plugins.formats.yolo import label_file
from lb_plugins.video.pictures import is_picture


def _key(name: str) -> str:
    """Windows ignores case, and macOS spells accents its own way."""
    return unicodedata.normalize("NFC", name).casefold()


class PictureFinder:
    """Never guesses between two pictures."""

    def __init__(
        self, root: Path, pictures: Iterable[Path], label_folders: set[Path], exports: set[Path]
    ) -> None:
        """`label_folders` have label files beside pictures, and `exports` are CVAT's."""
        self._root, self._label_folders = root, label_folders
        self._exported = {folder / "images" for folder in exports}
        self._by_stem = defaultdict[str, list[Path]](list)
        self._by_place = defaultdict[tuple[Path, str], list[Path]](list)
        for path in pictures:
            self._by_stem[_key(path.stem)].append(path)
            for folder in {path.parent, label_file(path).parent}:
                self._by_place[folder, _key(path.stem)].append(path)
        self._places = {folder for folder, _ in self._by_place}

    def has_stem(self, stem: str) -> bool:
        return _key(stem) in self._by_stem

    def of_own_file(self, origin: Path, named: str) -> Path | None:
        """For a format with a file per picture, which usually has the picture's name."""
        beside = self._by_place.get((origin.parent, _key(origin.stem)), [])
        if not beside:
            names = [named, f"{origin.stem}.jpg"] if _key(Path(named).stem) != _key(origin.stem) else [named]
            options = {self.listed(origin, name, origin.parent not in self._places) for name in names}
            return self._only(origin, sorted(filter(None, options)))
        as_named = self._by_place.get((origin.parent, _key(Path(named).stem)), [])
        return self._only(origin, _best_suffix(list(dict.fromkeys(beside + as_named)), named))

    def listed(self, origin: Path, named: str, search: bool = True) -> Path | None:
        """For a path that a label file gives. Failing that, with `search`, the nearest of its name."""
        if not named:
            return None
        given = Path(os.path.normpath(origin.parent / named))
        stem = _key(given.stem if self.has_stem(given.stem) else given.name)
        for folder in (given.parent, origin.parent / "images" / Path(named).parent):
            if beside := self._by_place.get((folder, stem)):
                return self._only(origin, _best_suffix(beside, named))
        if (not Path(named).is_absolute() or not self.has_stem(stem)) and is_picture(given):
            return given
        if not search or (given.parent != origin.parent and given.parent in self._places):
            return None  # It is missing from among its fellows. A namesake elsewhere is another picture.
        own, split = [_key(part) for part in Path(named).parts[:-1]], self._split(origin.with_suffix(""))
        scores = {}
        for path in self._by_stem.get(stem, []):
            if path.parent != origin.parent and path.parent in self._label_folders:
                continue  # It belongs to the labels beside it.
            if any(at in self._exported and not origin.is_relative_to(at.parent) for at in path.parents):
                continue  # CVAT gives the frames of every video the same names.
            if split and self._split(path.parent) not in (None, split):
                continue
            folders = [_key(part) for part in path.parts[:-1]]
            scores[path] = (
                _shared(own[::-1], folders[::-1]),
                _shared(origin.parts, path.parts),
                path.parent.name in (origin.parent.name, origin.stem),
                self._split(path.parent) == split,
            )
        best = max(scores.values(), default=None)
        return self._only(origin, _best_suffix([path for path in scores if scores[path] == best], named))

    def _split(self, path: Path) -> str | None:
        return split_named(path.parts[len(self._root.parts) :])

    def _only(self, origin: Path, options: list[Path]) -> Path | None:
        if len(options) > 1:
            raise InputError(f"{origin} may be of {options[0]} or of {options[1]}. Rename or move one.")
        return options[0] if options else None


def _shared(a: Sequence[str], b: Sequence[str]) -> int:
    return len(list(takewhile(bool, map(str.__eq__, a, b))))


def _best_suffix(paths: list[Path], named: str) -> list[Path]:
    if len({_key(path.stem) for path in paths}) > 1:
        return paths
    return [path for path in paths if _key(path.suffix) == _key(Path(named).suffix)] or paths
