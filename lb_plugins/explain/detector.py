"""`lb explain` for detectors."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lb_plugins.colors import behavior_colors
from lb_plugins.detection.detector import LEAST_SCORE, Detector
from lb_plugins.errors import InputError, require_number
from lb_plugins.explain.evidence import ClassEvidence
from lb_plugins.explain.heat import heat_maps, overlay, require_methods, save
from lb_plugins.progress import Progress, silent
from lb_plugins.runs.outputs import require_empty
from lb_plugins.video.drawing import draw_box
from lb_plugins.video.pictures import is_picture, list_files, read_picture
from lb_plugins.video.reader import Video


def explain_detector(
    weights: Path,
    source: Path,
    out: Path,
    *,
    method: str | None = None,
    classes: Sequence[str] | None = None,
    layers: Sequence[int] | None = None,
    frames: int = 8,
    conf: float = 0.25,
    imgsz: int | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> list[Path]:
    """Write a picture for each frame, class found in it and method, and return their paths."""
    methods = require_methods(method)
    require_number("--frames", frames, 1, 10_000, whole=True)
    require_number("--conf", conf, LEAST_SCORE, 1)
    if imgsz is not None:
        require_number("--imgsz", imgsz, 32, 4096, whole=True)
    require_empty(out)
    pictures, count = _pictures(source, frames)
    if weights.exists() and weights.suffix.lower() not in (".pt", ".yaml", ".yml"):
        raise InputError(f"{weights} is not a .pt checkpoint. An exported model has no gradients to show.")
    detector = Detector(weights, classes, device, imgsz)
    evidence = ClassEvidence(weights, conf, layers).to(detector.device)
    colors, written = behavior_colors(list(detector.names.values())), []
    for done, (name, image) in enumerate(pictures, 1):
        (found,) = detector([image])
        found = found[found.scores >= conf]
        tensor, inside = evidence.prepare(image, detector.image_size)
        for category in np.unique(found.classes):
            behavior, own = detector.names[category], found[found.classes == category]
            for used, (heat,) in heat_maps(evidence, evidence.layers, tensor, category, methods):
                shown = overlay(image, heat[inside])
                for box, score in zip(own.boxes, own.scores, strict=True):
                    draw_box(shown, tuple(box), f"{behavior} {score:.2f}", colors[behavior])
                written.append(save(shown, out, name, behavior, used))
        progress("Explaining", done, count)
    if not written:
        raise InputError(
            f"{weights} finds nothing in {source} with a score of {conf}, so nothing is explained."
        )
    return written


def _pictures(source: Path, most: int) -> tuple[Iterator[tuple[str, np.ndarray]], int]:
    """Named pictures spread evenly over a folder or a video, and how many to expect."""
    if not source.exists():
        raise InputError(f"{source} does not exist. Give a picture, a folder of them, or a video.")
    if source.is_dir():
        if not (paths := [path for path in list_files(source) if is_picture(path)]):
            raise InputError(f"{source} has no pictures. Give a picture, a folder of them, or a video.")
        chosen = [paths[i] for i in np.unique(np.arange(most) * len(paths) // most)]
    elif is_picture(source):
        chosen = [source]
    else:
        return ((f"{source.stem}_{time_s:.2f}s", image) for time_s, image in Video(source).stills(most)), most
    return ((path.stem, read_picture(path)) for path in chosen), len(chosen)
