"""Reads every label file below a folder, in whichever format each is, and pairs it with its picture."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from xml.etree import ElementTree

import numpy as np

from lb_plugins.datasets.findings import FINDINGS, Finding, Kind
from lb_plugins.datasets.picture_finder import PictureFinder
from lb_plugins.datasets.samples import Sample, examine
from lb_plugins.errors import InputError
from lb_plugins.formats import yolo
from lb_plugins.formats.coco import coco_pictures
from lb_plugins.formats.cvat import cvat_pictures, varying_attributes
from lb_plugins.formats.labelled import Labelled, reading, split_named
from lb_plugins.formats.labelme import embedded_picture, labelme_picture
from lb_plugins.formats.voc import read_image_sets, voc_picture
from lb_plugins.progress import Progress
from lb_plugins.video.pictures import as_jpeg, is_picture, natural_order
from lb_plugins.video.reader import Video
from lb_plugins.video.sources import SUFFIXES

MOST_PICTURES = 100_000
SHEET = "contact_sheet.jpg"
_YAML = (".yaml", ".yml")
_LISTS = ("train", "val", "valid", "test", "trainval", "default", "labels", "class_names", "labelmap")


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
        reader = _Source(source, found, scratch, attribute)
        for sample in reader.read(progress):
            by_path[sample.path] = _settle(by_path.get(sample.path, sample), sample, found)
        unlabelled |= {path: reader.sample(path, path, Labelled("", None, [])) for path in reader.expected}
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


class _Source:
    """A folder, a `data.yaml`, or one label file with the pictures around it."""

    def __init__(self, source: Path, found: Collection, scratch: Path, attribute: str | None) -> None:
        self.source, self.found, self.scratch, self.attribute = source, found, scratch, attribute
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
        self.image_sets = dict[Path, dict[str, str]]()
        pictures = list(dict.fromkeys([*self.splits, *filter(is_picture, self.files)]))
        if len(pictures) > MOST_PICTURES:
            raise InputError(f"{source} has {len(pictures):,} pictures. The limit is {MOST_PICTURES:,}.")
        listed_labels = [path for path in map(yolo.label_file, self.splits) if path.is_file()]
        self.label_files = list(dict.fromkeys(self.label_files + listed_labels))
        stems = {path.with_suffix("") for path in pictures}
        beside = {path.parent for path in self.files if _is_label(path) and path.with_suffix("") in stems}
        self.expected = [
            path
            for path in pictures
            if path in self.splits or (source.is_dir() and (not self.splits or path.parent in beside))
        ]
        self.finder = PictureFinder(self.root, pictures, beside)

    def read(self, progress: Progress) -> list[Sample]:
        readers = {".json": self._json, ".xml": self._xml, ".txt": self._text}
        paths, samples = list(filter(_is_label, self.label_files)), list[Sample]()
        before = len(self.found.findings)
        for done, path in enumerate(paths, 1):
            with self.found.noting_refusals():
                samples += readers[path.suffix.lower()](path)
            progress("Reading labels", done, len(paths))
        if not samples and all(one.kind != Kind.UNREADABLE for one in self.found.findings[before:]):
            raise InputError(f"{self.source} has no Labelme, VOC, CVAT, COCO or YOLO labels of a picture.")
        return samples

    def sample(self, path: Path, origin: Path, labels: Labelled) -> Sample:
        inside = path.parent if path.is_relative_to(self.root) else origin.parent
        folder = (self.root.name, *Path(os.path.relpath(inside, self.root)).parts)
        split = self.splits.get(path) if self.splits else labels.split or split_named(folder)
        return Sample(path, origin, folder, labels, split)

    def _read_descriptions(self) -> dict[Path, yolo.Description]:
        lists = [yolo.read_class_list(path) for path in self.label_files if path.name in yolo.CLASS_LISTS]
        by_folder = {one.path.parent: one for one in lists}
        described = dict[Path, yolo.Description]()
        for path in self.label_files:
            if path.suffix.lower() in _YAML and (one := yolo.read_data_yaml(path)):
                if (other := described.setdefault(path.parent, one))[1:] != one[1:]:
                    raise InputError(f"{other.path} and {path} differ. Give the one to use, not the folder.")
                self.found.names += one.names.values()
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
                    self.found.note(
                        Kind.UNREADABLE, f"{description.path} lists {place}, which does not exist."
                    )
                for path in filter(is_picture, _walk(place) if place.is_dir() else [place]):
                    if splits.setdefault(path, split) != split:
                        self.found.note(Kind.LEAK, f"{path} is in both {splits[path]} and {split}", path)
        return splits

    def _json(self, path: Path) -> list[Sample]:
        with reading(path, "Labelme or COCO"):
            content = json.loads(path.read_bytes())
            if isinstance(content, dict) and "shapes" in content:
                return self._own(path, labelme_picture(content), "Labelme")
            if isinstance(content, dict) and {"images", "annotations"} <= content.keys():
                return self._many(path, coco_pictures(content), "COCO")
        return self._unknown(path)

    def _xml(self, path: Path) -> list[Sample]:
        with reading(path, "VOC or CVAT"):
            root = ElementTree.parse(path).getroot()
            if root.tag == "annotation":
                labels, above = voc_picture(root), path.parent.parent
                if above not in self.image_sets:
                    self.image_sets[above] = read_image_sets(above)
                labels.split = self.image_sets[above].get(path.stem)
                return self._own(path, labels, "VOC")
            if root.tag != "annotations":
                return self._unknown(path)
            pictures = cvat_pictures(root, self.attribute)
        if self.attribute and all(one.get("name") != self.attribute for one in root.iter("attribute")):
            raise InputError(f"{path} has no shape with the attribute {self.attribute!r}.")
        for name in set(varying_attributes(root)) - {self.attribute}:
            self.found.note(Kind.ATTRIBUTE, f"{path}: {name}")
        if root.find("track") is not None and not any(
            self.finder.listed(path, one.image) for one in pictures
        ):
            return self._frames(path, pictures)
        return self._many(path, pictures, "CVAT")

    def _text(self, path: Path) -> list[Sample]:
        is_list = path.stem.lower() in _LISTS or "ImageSets" in path.parts or path.name.startswith("README")
        if path.name in yolo.CLASS_LISTS or (is_list and not self.finder.has_stem(path.stem)):
            return []
        description = next((self.descriptions[at] for at in path.parents if at in self.descriptions), None)
        if description is None and self.source.is_file():  # Its pictures are in another folder.
            description = self.descriptions.get(self.root)
        if not self.finder.has_stem(path.stem) and not (description and _starts_with_number(path)):
            return self._unknown(path)
        if description is None:
            raise InputError(
                f"{path} has no class names. Give a folder that has its data.yaml or classes.txt."
            )
        self.found.names += [name for name in description.names.values() if name not in self.found.names]
        return self._own(path, yolo.read_yolo(path, description), "YOLO")

    def _unknown(self, path: Path) -> list[Sample]:
        if self.finder.has_stem(path.stem):
            raise InputError(f"{path} is not in Labelme's, VOC's, CVAT's, COCO's or YOLO's format.")
        self.found.note(Kind.PASSED_OVER, f"{path} is in no format of labels that is known")
        return []

    def _own(self, origin: Path, labels: Labelled, kind: str) -> list[Sample]:
        path = self.finder.of_own_file(origin, labels.image)
        if path is None and labels.embedded:
            content = embedded_picture(origin)
            path = Path(
                mkdtemp(dir=self.scratch), origin.stem + (".png" if content[1:4] == b"PNG" else ".jpg")
            )
            path.write_bytes(content)
        return self._paired(path, origin, labels, kind)

    def _many(self, origin: Path, pictures: list[Labelled], kind: str) -> list[Sample]:
        samples = []
        for labels in pictures:
            labels.split = labels.split or split_named([origin.stem])
            with self.found.noting_refusals():
                samples += self._paired(self.finder.listed(origin, labels.image), origin, labels, kind)
        return samples

    def _frames(self, origin: Path, pictures: list[Labelled]) -> list[Sample]:
        """CVAT for video, exported without pictures."""
        videos = [path for path in self.files if path.suffix.lower() in SUFFIXES]
        name = pictures[0].video if pictures else None
        videos = [path for path in videos if path.name == name or not name]
        videos = [path for path in videos if path.parent == origin.parent] or videos
        if len(videos) != 1:
            raise InputError(f"{origin} needs {name or 'its video'} beside it. Or export it with its images.")
        if len(pictures) > MOST_PICTURES:
            raise InputError(f"{origin} labels {len(pictures):,} frames. The limit is {MOST_PICTURES:,}.")
        wanted = {int(labels.image.removeprefix("frame_")): labels for labels in pictures}
        folder, samples = Path(mkdtemp(dir=self.scratch)), list[Sample]()
        for number, image in Video(videos[0]).numbered_frames(set(wanted)):
            (path := folder / f"{videos[0].stem}_{number:06}.jpg").write_bytes(as_jpeg(image, 95))
            samples += self._paired(path, origin, wanted.pop(number), "CVAT")
            if not wanted:
                return samples
        raise InputError(f"{origin} labels frame {min(wanted)}, which {videos[0]} does not have.")

    def _paired(self, path: Path | None, origin: Path, labels: Labelled, kind: str) -> list[Sample]:
        if path:
            self.found.formats[kind] += 1
            return [self.sample(path, origin, labels)]
        text = f"{origin}: its picture {labels.image or origin.stem} is not in {self.root}"
        if labels.boxes:
            raise InputError(f"{text}. Give a folder that holds both.")
        self.found.note(Kind.LEFT_OUT, f"{text}, and has no box")
        return []


def _is_label(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".xml", ".txt")


def _starts_with_number(path: Path) -> bool:
    return path.read_bytes().lstrip(b"\xef\xbb\xbf \t\r\n")[:1].isdigit()


def _walk(root: Path) -> Iterator[Path]:
    """Through linked folders too, but not hidden files, nor what a check has written."""
    seen = set[Path]()
    for folder, folders, names in os.walk(root, onerror=_refuse, followlinks=True):
        if (real := Path(folder).resolve()) in seen or {FINDINGS, SHEET} == set(names) - {"scores.csv"}:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from error
