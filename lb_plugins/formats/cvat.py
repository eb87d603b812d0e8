"""CVAT's XML 1.1, for images and for video."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np

from lb_plugins.formats.labelled import MODEL_LABELLED, UNNAMED_MODEL, Box, Labelled, split_named

CVAT_FILE = "annotations.xml"
_CORNERS = ("xtl", "ytl", "xbr", "ybr")


def cvat_pictures(root: Element, attribute: str | None = None) -> list[Labelled]:
    """With `attribute`, a shape's class is the value of that attribute, if it has it, and not its label.

    Of a video, these are the frames that have a shape, under the names that CVAT exports them with.
    """
    tasks = {task.findtext("id"): task for task in root.iterfind("meta//task")}
    pictures = []
    for image in root.iterfind("image"):
        size = int(image.attrib["width"]), int(image.attrib["height"])
        picture = Labelled(
            image.attrib["name"].replace("\\", "/"), size, [], split=split_named([image.get("subset", "")])
        )
        if (task := tasks.get(image.get("task_id"))) is not None:
            picture.video = task.findtext("source")
        picture.video = picture.video or root.findtext("meta/task/source")
        for shape in image:
            _add(picture, shape, shape.get("label", ""), attribute)
        pictures.append(picture)
    tracks, frames = root.findall("track"), dict[int, Labelled]()
    if tracks and len(tasks) > 1:
        raise ValueError("it has the tracks of several videos: export each task, or as CVAT for images")
    video = root.findtext("meta//source")
    width, height = (root.findtext(f"meta//original_size/{side}") for side in ("width", "height"))
    for track in tracks:
        for shape in track.iterfind("*[@frame]"):
            if shape.get("outside") != "1":
                number = int(shape.attrib["frame"])
                frame_size = (int(width), int(height)) if width and height else None
                frames.setdefault(number, Labelled(f"frame_{number:06}", frame_size, [], video=video))
                _add(frames[number], shape, track.attrib["label"], attribute)
    return pictures + [frames[number] for number in sorted(frames)]


def varying_attributes(root: Element) -> list[str]:
    """The attributes of shapes that take several values: behaviors are often kept in one."""
    values: dict[str, set[str | None]] = {}
    for kind in ("box", "polygon", "ellipse", "mask"):
        for attribute in root.iterfind(f".//{kind}/attribute"):
            values.setdefault(attribute.attrib["name"], set()).add(attribute.text)
    return [name for name, seen in values.items() if len(seen) > 1]


def write_cvat(pictures: Sequence[Labelled], path: Path) -> None:
    """CVAT for images. A model's mark is a tag, so the task needs the label `model-labelled` too."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    labels = SubElement(SubElement(SubElement(root, "meta"), "task"), "labels")
    names = sorted({box.label for picture in pictures for box in picture.boxes})
    for name in names + [MODEL_LABELLED] * any(picture.model for picture in pictures):
        SubElement(SubElement(labels, "label"), "name").text = name
    for number, picture in enumerate(pictures):
        width, height = map(str, picture.size or (0, 0))
        image = SubElement(root, "image", id=str(number), name=picture.image, width=width, height=height)
        for label, *edges in picture.boxes:
            corners = {key: f"{edge:.2f}" for key, edge in zip(_CORNERS, edges, strict=True)}
            SubElement(image, "box", {"label": label, "occluded": "0", **corners, "z_order": "0"})
        if picture.model:
            tag = SubElement(image, "tag", label=MODEL_LABELLED)
            SubElement(tag, "attribute", name="model").text = picture.model
    indent(root)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)


def _add(picture: Labelled, shape: Element, label: str, attribute: str | None) -> None:
    values = {one.get("name"): one.text or "" for one in shape.iterfind("attribute")}
    if shape.tag == "tag" and label == MODEL_LABELLED:
        picture.model = values.get("model") or UNNAMED_MODEL
    elif (points := _outline(shape)) is None:
        picture.others.append(shape.tag)
    else:
        picture.boxes.append(Box.around(values.get(attribute, label) if attribute else label, points))
        if shape.get("source") == "auto":
            picture.model = picture.model or UNNAMED_MODEL


def _outline(shape: Element) -> np.ndarray | None:
    def numbers(*keys: str) -> list[float]:
        return [float(shape.attrib[key]) for key in keys]

    if shape.tag == "polygon":
        return np.array([pair.split(",") for pair in shape.attrib["points"].split(";")], float)
    if shape.tag == "mask":
        return np.reshape(numbers("left", "top", "width", "height"), (2, 2)).cumsum(0)
    turn = np.radians(float(shape.get("rotation", 0)))
    turned = np.abs([[np.cos(turn), np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    if shape.tag == "box":
        low, high = np.reshape(numbers(*_CORNERS), (2, 2))
        center, reach = (low + high) / 2, turned @ np.abs(high - low) / 2
    elif shape.tag == "ellipse":
        center, reach = np.array(numbers("cx", "cy")), np.hypot(*(turned * numbers("rx", "ry")).T)
    else:
        return None
    return np.array([center - reach, center + reach])
