"""Reads a source's label files, in whichever format each is, and pairs them with their pictures."""

import json
import os
from pathlib import Path
from tempfile import mkdtemp
from xml.etree import ElementTree

from lb_plugins.datasets.findings import Kind
from lb_plugins.datasets.inventory import MOST_PICTURES, Inventory
from lb_plugins.datasets.samples import Collection, Sample
from lb_plugins.errors import InputError
from lb_plugins.formats import yolo
from lb_plugins.formats.coco import coco_pictures
from lb_plugins.formats.cvat import cvat_pictures, varying_attributes
from lb_plugins.formats.files import reading
from lb_plugins.formats.labelled import Labelled, split_named
from lb_plugins.formats.labelme import embedded_picture, labelme_picture
from lb_plugins.formats.voc import read_image_sets, voc_picture
from lb_plugins.progress import Progress
from lb_plugins.video.pictures import as_jpeg
from lb_plugins.video.reader import Video
from lb_plugins.video.sources import SUFFIXES

_LISTS = ("train", "val", "valid", "test", "trainval", "default", "labels", "class_names", "labelmap")


class LabelFiles:
    """Pictures that a label file or a video holds get unpacked to `scratch`."""

    def __init__(self, source: Inventory, found: Collection, scratch: Path, attribute: str | None) -> None:
        self.source, self.found, self.scratch, self.attribute = source, found, scratch, attribute
        self.finder, self.image_sets = source.finder, dict[Path, dict[str, str]]()

    def read(self, progress: Progress) -> list[Sample]:
        readers = {".json": self._json, ".xml": self._xml, ".txt": self._text}
        paths, samples = self.source.label_files, list[Sample]()
        before = len(self.found.findings)
        for done, path in enumerate(paths, 1):
            with self.found.noting_refusals():
                samples += readers[path.suffix.lower()](path)
            progress("Reading labels", done, len(paths))
        if not samples and all(one.kind != Kind.UNREADABLE for one in self.found.findings[before:]):
            raise InputError(
                f"{self.source.path} has no Labelme, VOC, CVAT, COCO or YOLO labels of a picture."
            )
        return samples

    def sample(self, path: Path, origin: Path, labels: Labelled) -> Sample:
        inside = path.parent if path.is_relative_to(self.source.root) else origin.parent
        folder = (self.source.root.name, *Path(os.path.relpath(inside, self.source.root)).parts)
        split = self.source.splits.get(path) if self.source.splits else labels.split or split_named(folder)
        return Sample(path, origin, folder, labels, split)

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
        description = next(
            (self.source.descriptions[at] for at in path.parents if at in self.source.descriptions), None
        )
        if description is None and self.source.path.is_file():  # Its pictures are in another folder.
            description = self.source.descriptions.get(self.source.root)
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
        if not pictures:
            return []
        videos = [path for path in self.source.files if path.suffix.lower() in SUFFIXES]
        name = pictures[0].video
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
        text = f"{origin}: its picture {labels.image or origin.stem} is not in {self.source.root}"
        if labels.boxes:
            raise InputError(f"{text}. Give a folder that holds both.")
        self.found.note(Kind.LEFT_OUT, f"{text}, and has no box")
        return []


def _starts_with_number(path: Path) -> bool:
    return path.read_bytes().lstrip(b"\xef\xbb\xbf \t\r\n")[:1].isdigit()
