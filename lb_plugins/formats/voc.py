"""Pascal VOC's XML, as LabelImg, Labelme and Roboflow write it."""

from pathlib import Path
from xml.etree.ElementTree import Element

from lb_plugins.formats.files import read_text
from lb_plugins.formats.labelled import SPLITS, Box, Labelled


def voc_picture(root: Element) -> Labelled:
    """Every object counts, `difficult` or not. Coordinates are taken as they stand, as those tools do."""
    boxes = []
    for entry in root.iterfind("object"):
        label = entry.findtext("name", "")
        edges = [entry.findtext(f"bndbox/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax")]
        if not all(edges):
            raise ValueError(f"an object {label!r} has no whole <bndbox>")
        boxes.append(Box.around(label, [float(str(edge)) for edge in edges]))
    width, height = (round(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
    image = root.findtext("filename", "").strip().replace("\\", "/")
    return Labelled(image, (width, height) if width and height else None, boxes)


def read_image_sets(folder: Path) -> dict[str, str]:
    """The split of each label file's stem, from the `ImageSets/Main` in that folder."""
    return {
        line.strip(): split
        for split in SPLITS
        if (path := folder / "ImageSets" / "Main" / f"{split}.txt").is_file()
        for line in read_text(path).splitlines()
    }
