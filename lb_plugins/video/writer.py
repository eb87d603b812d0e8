"""Writes pictures, with their times, as an H.264 video."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

_TICKS = 90_000


def write_video(
    path: Path, frames: Iterable[tuple[float, np.ndarray]], size: tuple[int, int], fps: float
) -> None:
    """Write (seconds, BGR picture) pairs. An odd last row or column, which H.264 cannot hold, is cut."""
    with av.open(f"file:{path.resolve()}", "w", format="mp4") as container:
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "23", "bf": "0"})
        codec = stream.codec_context
        codec.width, codec.height = (side // 2 * 2 for side in size)
        codec.pix_fmt = "yuv420p"
        stream.time_base = codec.time_base = Fraction(1, _TICKS)
        for time_s, image in frames:
            frame = av.VideoFrame.from_ndarray(image[: codec.height, : codec.width], format="bgr24")
            frame.pts, frame.time_base = round(time_s * _TICKS), Fraction(1, _TICKS)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
