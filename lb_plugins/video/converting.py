"""From a decoder's frame to a BGR picture."""

import threading

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

_own = threading.local()  # Setting a converter up costs as much as using it, so each thread keeps one.


def as_bgr(frame: av.VideoFrame, shown: tuple[int, int], size: tuple[int, int] | None = None) -> np.ndarray:
    """At the size at which it is `shown`, or then scaled to `size` as Ultralytics scales pictures.

    Scaling before converting is quicker, but its rounding costs a detector about a point of mAP50.
    """
    if not hasattr(_own, "reformatter"):
        _own.reformatter = VideoReformatter()
    picture = _own.reformatter.reformat(frame, *shown, "bgr24").to_ndarray()
    return cv2.resize(picture, size) if size and size != shown else picture
