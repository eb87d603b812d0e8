"""Computes heat maps, and saves them over their pictures."""

import re
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from torch import Tensor, nn

from lb_plugins.errors import InputError
from lb_plugins.video.pictures import as_jpeg

METHODS = {"gradcam": "GradCAM", "gradcam++": "GradCAMPlusPlus"}


def require_methods(method: str | None) -> list[str]:
    """The method asked for, or all."""
    if method and method.lower().replace("-", "") not in METHODS:
        raise InputError(f"There is no method {method!r}. Give {' or '.join(METHODS)}.")
    if not find_spec("pytorch_grad_cam"):
        raise InputError('lb explain needs grad-cam. In your clone of lb-plugins: pip install ".[explain]"')
    return [method.lower().replace("-", "")] if method else list(METHODS)


def heat_maps(
    network: nn.Module, layers: list[nn.Module], pictures: Tensor, category: int, methods: Sequence[str]
) -> Iterator[tuple[str, np.ndarray]]:
    """Each method's (picture, row, column) maps from 0 to 1, for a network that scores each class."""
    import pytorch_grad_cam

    for method in methods:
        # Not as a context manager, which would swallow an IndexError.
        cam = getattr(pytorch_grad_cam, METHODS[method])(network, layers)
        try:
            maps = cam(pictures, [lambda scores: scores[category]])
        finally:
            cam.activations_and_grads.release()
        yield method, maps


def overlay(image: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Stretch a heat map over a BGR picture."""
    colors = cv2.applyColorMap(np.uint8(255 * cv2.resize(heat, image.shape[1::-1])), cv2.COLORMAP_TURBO)
    return cv2.addWeighted(image, 0.55, colors, 0.45, 0)


def save(image: np.ndarray, folder: Path, *parts: str) -> Path:
    """Under a name that every system allows and no other file there has."""
    stem = "_".join(re.sub(r"[^\w.+-]", "-", part)[-40:] for part in parts)
    folder.mkdir(parents=True, exist_ok=True)
    path, copies = folder / f"{stem}.jpg", 1
    while path.exists():
        path = folder / f"{stem}_{(copies := copies + 1)}.jpg"
    path.write_bytes(as_jpeg(image, 92))
    return path
