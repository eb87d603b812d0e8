"""What a run records about its inputs, so that it can be repeated."""

import hashlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lb_plugins.video.reader import Video


def describe_source(video: Video, decoded_s: float) -> dict[str, Any]:
    return {
        "path": str(video.path.absolute()),
        "bytes": video.path.stat().st_size,
        "width": video.size[0],
        "height": video.size[1],
        "decoded_s": decoded_s,
        "expected_s": video.expected_s,
    }


def describe_model(weights: Path) -> dict[str, str]:
    """Some exported models are folders; their hash is of all their files, in order of name."""
    digest = hashlib.sha256()
    for path in filter(Path.is_file, [weights, *sorted(weights.rglob("*"))]):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return {"path": str(weights.absolute()), "sha256": digest.hexdigest()}


def versions() -> dict[str, str]:
    return {name: version(name) for name in ("lb-plugins", "ultralytics", "torch", "av")}
