"""From a decoder's frame to a BGR picture."""

import threading
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

_own = threading.local()


def as_bgr(frame: av.VideoFrame, shown: tuple[int, int], size: tuple[int, int] | None = None) -> np.ndarray:
    """At the size at which it is `shown`, or scaled to `size` as Ultralytics scales pictures in training."""
    if not size or size == shown:
        return _convert(frame, *shown)
    if frame.format.name not in ("yuv420p", "yuvj420p") or size[0] > frame.width // 2:
        return cv2.resize(_convert(frame, *shown), size)
    # Scaling the planes first leaves far fewer pixels to convert.
    small = av.VideoFrame(*size, frame.format.name.replace("420", "444"))
    small.colorspace, small.color_range = frame.colorspace, frame.color_range
    for source, target in zip(frame.planes, small.planes, strict=True):
        _pixels(target)[:] = cv2.resize(_pixels(source), size)
    return _convert(small, *size)


def _pixels(plane: Any) -> np.ndarray:
    return np.frombuffer(plane, np.uint8).reshape(plane.height, plane.line_size)[:, : plane.width]


def _convert(frame: av.VideoFrame, width: int, height: int) -> np.ndarray:
    """Setting a converter up costs as much as using it, so each thread keeps one."""
    if not hasattr(_own, "reformatter"):
        _own.reformatter = VideoReformatter()
    return _own.reformatter.reformat(frame, width, height, "bgr24").to_ndarray()
