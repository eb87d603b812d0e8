"""What a run records about its inputs, so that it can be repeated."""

import hashlib
from importlib.metadata import version
from typing import Any

import polars as pl

from lb_plugins.video.recording import Recording

_SAMPLED_BYTES = 1 << 16


def describe_sources(recording: Recording, frames: pl.DataFrame) -> list[dict[str, Any]]:
    """`used_from_s` and `decoded_s` are the times within a file between which its pictures were used."""
    used = (
        frames.group_by("file")
        .agg(pl.col("time_s").min(), pl.col("end_s").max())
        .rows_by_key("file", unique=True)
    )
    described = []
    for index, source in enumerate(recording.sources):
        video, own = source.video, [round(time_s - source.start_s, 6) for time_s in used.get(index, ())]
        described.append(
            {
                "path": str(source.path.absolute()),
                "bytes": source.path.stat().st_size if video else None,
                "in_repeated_hour": source.in_repeated_hour,
                "start_s": source.start_s,
                "timed_by_name": source.name.time is not None,
                "width": video and video.size[0],
                "height": video and video.size[1],
                "frame_rate": video and video.frame_rate,
                "expected_s": video and video.expected_s,
                "used_from_s": own[0] if own else None,
                "decoded_s": own[1] if own else None,
                "error": source.error,
            }
        )
    return described


def fingerprint(recording: Recording) -> str:
    """Of each file's place in time, size and first bytes, and not of its folder, which may move."""
    digest = hashlib.sha256()
    for source in recording.sources:
        digest.update(
            ascii((source.path.name, source.start_s, source.video and source.path.stat().st_size)).encode()
        )
        if source.video:
            with source.path.open("rb") as file:
                digest.update(file.read(_SAMPLED_BYTES))
    return digest.hexdigest()


def versions(with_transformers: bool) -> dict[str, str]:
    names = ["lb-plugins", "ultralytics", "torch", "openvino", "av"] + ["transformers"] * with_transformers
    return {name: version(name) for name in names}
