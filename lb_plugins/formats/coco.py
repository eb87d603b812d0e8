"""COCO's JSON for object detection."""

from typing import Any

import numpy as np

from lb_plugins.formats.labelled import UNNAMED_MODEL, Box, Labelled


def coco_pictures(content: dict[str, Any]) -> list[Labelled]:
    """A picture that is listed with no annotation has no animals. A box with a score is a model's."""
    names = {str(category["id"]): str(category["name"] or "") for category in content["categories"]}
    pictures = {}
    for image in content["images"]:
        width, height = image.get("width"), image.get("height")
        size = (int(width), int(height)) if width and height else None
        pictures[str(image["id"])] = Labelled(image["file_name"].replace("\\", "/"), size, [])
    if len(pictures) < len(content["images"]) or len(names) < len(content["categories"]):
        raise ValueError("two images or two categories have the same id")
    for entry in content["annotations"]:
        for key, known in (("image_id", pictures), ("category_id", names)):
            if str(entry[key]) not in known:
                raise ValueError(
                    f"annotation {entry.get('id')} has the {key} {entry[key]}, which is not listed"
                )
        picture, label = pictures[str(entry["image_id"])], names[str(entry["category_id"])]
        # CVAT calls every mask a crowd, and is known by its `attributes`.
        if int(entry.get("iscrowd") or 0) and "attributes" not in entry:
            picture.others.append("crowd")
        elif entry.get("bbox"):
            picture.boxes.append(Box.around(label, np.array(entry["bbox"], float).reshape(2, 2).cumsum(0)))
        elif entry.get("segmentation"):
            picture.boxes.append(Box.around(label, np.concatenate(entry["segmentation"])))
        else:
            picture.others.append("keypoints")
        if entry.get("score") is not None:
            picture.model = UNNAMED_MODEL
    return list(pictures.values())
