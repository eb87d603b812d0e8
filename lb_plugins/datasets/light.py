"""Tells night from day."""

import cv2
import numpy as np

DIM, GRAY = 60, 4  # Mean gray level, and distance between a pixel's colors, of 255.


def is_low_light(image: np.ndarray) -> bool:
    """Whether a BGR picture is dim, or without color as under infrared light."""
    small = cv2.resize(image, (32, 32), interpolation=cv2.INTER_AREA)
    is_dim = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY).mean() < DIM
    return bool(is_dim or np.percentile(np.ptp(small, axis=2), 95) <= GRAY)
