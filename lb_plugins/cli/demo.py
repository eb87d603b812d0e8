"""`lb demo`."""

from itertools import chain, count
from pathlib import Path
from typing import Annotated

from typer import Option

from lb_plugins.cli.console import print_table, progress_bar


def demo(
    out: Annotated[
        Path | None, Option(help="A new folder. By default lb-demo, or with --datasets, data.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=999, help="Which pen. None of these was trained on.")] = 0,
    datasets: Annotated[
        bool, Option("--datasets", help="Instead, write simulated data for yolo, mim and boxmot.")
    ] = False,
) -> None:
    """Analyze a simulated pen, and show the budgets beside the truth."""
    if datasets:
        _write_samples(out or Path("data"), seed)
    else:
        folders = map(Path, chain(["lb-demo"], (f"lb-demo-{number}" for number in count(2))))
        _analyze(out or next(folder for folder in folders if not folder.exists()), seed)


def _write_samples(out: Path, seed: int) -> None:
    with progress_bar():
        from lb_plugins.demo.datasets import write_samples

        write_samples(out, seed)
    rows = [
        (out / "frames" / "data.yaml", "Boxes of lying, standing and eating animals", "yolo train"),
        (out / "clips", "Clips of those, and of walking", "mim train"),
        (out / "pen.mp4", "Six animals in another pen", "boxmot track --source"),
        (out / "detector.pt", "The demo's detector", "boxmot track --detector"),
    ]
    print_table(["written", "simulated content", "for"], rows)


def _analyze(out: Path, seed: int) -> None:
    with progress_bar() as progress:
        from lb_plugins.demo.run import run_demo

        table = run_demo(out, seed, progress)
    print("Simulated pen: share of time per behavior, as measured from the video and in truth\n")
    rows = [
        (animal, behavior, f"{share:8.1%}", f"{true:6.1%}", f"{100 * (share - true):+6.1f}")
        for animal, behavior, share, true in table.rows()
    ]
    print_table(["animal", "behavior", "measured", " truth", "points"], rows)
    print(f"\nOpen {out / 'report.html'} and {out / 'annotated.mp4'}")
