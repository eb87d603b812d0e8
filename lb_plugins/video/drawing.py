"""Draws labelled boxes on a picture."""

from functools import lru_cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont


def draw_box(image: np.ndarray, box: tuple[float, ...], text: str, color: str) -> None:
    """Outline `box` on a BGR picture, in place, with `text` at its top left corner."""
    height, width = image.shape[:2]
    line = max(2, height // 360)
    x1, y1, x2, y2 = np.clip(box, 0, [width - 1, height - 1] * 2).round().astype(int)
    inside = image[y1 : y2 + 1, x1 : x2 + 1]
    inside[:line] = inside[-line:] = inside[:, :line] = inside[:, -line:] = ImageColor.getrgb(color)[::-1]
    label = _label(text, color, max(12, height // 36))[:height, :width]
    top, left = max(0, y1 - len(label)), min(x1, width - label.shape[1])
    image[top : top + len(label), left : left + label.shape[1]] = label


@lru_cache(maxsize=1024)
def _label(text: str, color: str, size: int) -> np.ndarray:
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)
    label = Image.new("RGB", (round(font.getlength(text)) + 6, size + 4), color)
    ink = "black" if ImageColor.getcolor(color, "L") > 128 else "white"  # type: ignore[operator]
    ImageDraw.Draw(label).text((3, 1), text, ink, font)
    return np.asarray(label)[..., ::-1]
