"""`lb explain`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lb_plugins.cli.console import progress_bar
from lb_plugins.cli.options import Device, ImageSize, comma_list
from lb_plugins.errors import InputError


def explain(
    weights: Annotated[Path, Argument(help="A detector's best.pt, or a recognizer's .pth.")],
    source: Annotated[Path, Argument(help="A video; for a detector also a picture, or a folder of them.")],
    out: Annotated[Path | None, Option(help="A new folder. By default SOURCE-explained.")] = None,
    method: Annotated[str | None, Option(help="gradcam or gradcam++. By default both.")] = None,
    classes: Annotated[str | None, Option(help="Explain only these classes, separated by commas.")] = None,
    layer: Annotated[list[int] | None, Option(help="A row of the model file; may be repeated.")] = None,
    frames: Annotated[int, Option(help="How many to take, evenly spread; for a recognizer, windows.")] = 8,
    conf: Annotated[
        float | None, Option(help="Explain boxes with this score or more. By default 0.25.")
    ] = None,
    imgsz: ImageSize = None,
    device: Device = None,
) -> None:
    """Draw where a model looks, by Grad-CAM."""
    out = out or Path(f"{source.resolve().stem}-explained")
    names = comma_list(classes)
    for_boxes: dict[str, Any] = {"layers": layer, "conf": conf, "imgsz": imgsz}
    for_boxes = {name: value for name, value in for_boxes.items() if value is not None}
    with progress_bar() as progress:
        shared: dict[str, Any] = {"method": method, "classes": names, "device": device, "progress": progress}
        if weights.suffix.lower() != ".pth":
            from lb_plugins.explain.detector import explain_detector

            written = explain_detector(weights, source, out, frames=frames, **shared, **for_boxes)
        elif for_boxes:
            raise InputError(f"{weights} is a recognizer. --layer, --conf and --imgsz are for detectors.")
        else:
            from lb_plugins.explain.recognizer import explain_recognizer

            written = explain_recognizer(weights, source, out, windows=frames, **shared)
    print(f"Wrote {len(written)} pictures to {out}")
