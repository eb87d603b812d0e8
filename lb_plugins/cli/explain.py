"""`lb explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lb_plugins.cli.console import progress_bar


def explain(
    weights: Annotated[Path, Argument(help="A trained detector, such as best.pt.")],
    source: Annotated[Path, Argument(help="A picture, a folder of pictures, or a video.")],
    out: Annotated[Path | None, Option(help="A new folder. By default SOURCE-explained.")] = None,
    method: Annotated[str | None, Option(help="gradcam or gradcam++. By default both.")] = None,
    classes: Annotated[str | None, Option(help="Explain only these classes, separated by commas.")] = None,
    layer: Annotated[list[int] | None, Option(help="A row of the model file; may be repeated.")] = None,
    frames: Annotated[int, Option(help="How many to take, evenly spread, from a video or folder.")] = 8,
    conf: Annotated[float, Option(help="Explain boxes with this score or more.")] = 0.25,
    imgsz: Annotated[int | None, Option(help="Image size. By default the one trained at.")] = None,
    device: Annotated[str | None, Option(help="Such as cpu, or 0 for the first GPU.")] = None,
) -> None:
    """Draw where a model looks, by Grad-CAM."""
    out = out or Path(f"{source.resolve().stem}-explained")
    names = [name.strip() for name in classes.split(",")] if classes else None
    with progress_bar() as progress:
        from lb_plugins.explain.detector import explain_detector

        written = explain_detector(
            weights, source, out, method=method, classes=names, layers=layer, frames=frames, conf=conf,
            imgsz=imgsz, device=device, progress=progress,
        )  # fmt: skip
    print(f"Wrote {len(written)} pictures to {out}")
