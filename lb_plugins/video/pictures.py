"""Still pictures, and folders of them."""

import re
from pathlib import Path

import cv2
import numpy as np

from lb_plugins.errors import InputError

_NOT_PICTURES = {".txt", ".csv", ".json", ".xml", ".md", ".db", ".ini", ".yaml", ".cache"}


def natural_order(name: str) -> list[int | str]:
    """A sort key that puts cow2 before cow10."""
    return [
        int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name.casefold()))
    ]


def is_picture(path: Path) -> bool:
    """By its name."""
    return (
        path.suffix.lower() in (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp") and path.is_file()
    )


def read_picture(path: Path) -> np.ndarray:
    """Upright, as BGR."""
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR) if path.stat().st_size else None
    if image is None:
        raise InputError(f"{path} is not a picture that can be read. Remove it, or save it as JPEG.")
    return image


def as_jpeg(image: np.ndarray, quality: int = 85) -> bytes:
    """From BGR."""
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def list_files(folder: Path) -> list[Path]:
    """Everything below a folder, in natural order. Hidden files and notes are passed over."""
    return [
        path
        for path in sorted(folder.rglob("*"), key=lambda path: natural_order(path.as_posix()))
        if path.suffix.lower() not in _NOT_PICTURES
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]


def pictures_by_animal(folder: Path) -> dict[str, list[Path]]:
    """List a folder that holds one folder of pictures per animal."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one that holds a folder of pictures per animal.")
    animals: dict[str, list[Path]] = {}
    for path in list_files(folder):
        parts = path.relative_to(folder).parts
        if path.is_dir():
            animals.setdefault(parts[0], [])
        elif len(parts) == 1:
            raise InputError(
                f"{path} is in no animal's folder. Put each animal's pictures in a folder of its own."
            )
        else:
            animals.setdefault(parts[0], []).append(path)
    for name, paths in (animals or {"": []}).items():
        if not paths:
            raise InputError(f"{folder / name} has no pictures.")
    return animals
