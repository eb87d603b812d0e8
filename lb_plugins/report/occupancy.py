"""The map of where the animals spent their time."""

import cv2
import numpy as np

WIDTH = 960


def occupancy_map(still: bytes, seconds: np.ndarray) -> np.ndarray:
    """A BGR picture: the seconds of each cell, as a share of the most, over a gray frame."""
    frame = cv2.imdecode(np.frombuffer(still, np.uint8), cv2.IMREAD_COLOR)
    scale = min(1, WIDTH / frame.shape[1])
    frame = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if not seconds.any():
        return frame
    heat = cv2.resize(cv2.GaussianBlur(seconds, (0, 0), 1), frame.shape[1::-1])
    heat = np.sqrt(heat / heat.max())  # So that paths show beside resting places.
    colors = cv2.applyColorMap(np.uint8(255 * heat), cv2.COLORMAP_VIRIDIS)
    cover = np.minimum(4 * heat, 0.8)[..., None]
    return (frame.mean(2, keepdims=True) * (1 - cover) + colors * cover).astype(np.uint8)
