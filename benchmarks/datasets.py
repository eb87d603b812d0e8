"""Time to import and check simulated frames of fixed cameras: `python benchmarks/datasets.py`."""

import argparse
import resource
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from lb_plugins.datasets.checking import check_dataset
from lb_plugins.datasets.findings import Kind
from lb_plugins.datasets.importing import import_dataset
from lb_plugins.demo.camera import Camera
from lb_plugins.demo.pen import BEHAVIORS, HEIGHT, WIDTH, simulate
from lb_plugins.formats.labelled import Box, Labelled
from lb_plugins.formats.labelme import write_labelme
from lb_plugins.video.pictures import as_jpeg, read_picture

PER_VIDEO, PLANTED = 250, 50


def write_video_frames(folder: Path, seed: int) -> None:
    """One a second. All videos have the same floor, as those of one camera do."""
    pen = simulate(seed, PER_VIDEO, 1, animals=8)
    camera = Camera(pen)
    camera.floor = Camera(simulate(0, 1)).floor
    folder.mkdir()
    for index, edges in enumerate(camera.boxes()):
        path = folder / f"pen{seed}_t{index:09.2f}s.jpg"
        path.write_bytes(as_jpeg(camera.frame(index)))
        boxes = [Box(BEHAVIORS[at], *box) for at, box in zip(pen.behavior[index], edges, strict=True)]
        write_labelme(Labelled(path.name, (WIDTH, HEIGHT), boxes), path.with_suffix(".json"))


def plant_leaks(dataset: Path) -> set[Path]:
    """Replace some validation pictures with mirrored, darker training pictures."""
    train, val = (sorted(dataset.glob(f"images/{split}/*")) for split in ("train", "val"))
    planted = val[:: len(val) // PLANTED][:PLANTED]
    for path, seen in zip(planted, train[:: len(train) // PLANTED], strict=False):
        path.write_bytes(as_jpeg((read_picture(seen)[:, ::-1] * 0.8).astype("uint8"), 60))
    return set(planted)


@contextmanager
def timed() -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f" {time.perf_counter() - wall:.1f} | {time.process_time() - cpu:.1f} |", end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, nargs="+", default=[2500, 5000, 10_000])
    sizes = parser.parse_args().pictures
    print(
        "| Pictures | Import, s | CPU s | Check, s | CPU s | Planted leaks found | Peak MB |\n"
        + "|---" * 7
        + "|"
    )
    with TemporaryDirectory() as name:
        videos = [Path(name, f"video{seed}") for seed in range(max(sizes) // PER_VIDEO)]
        for seed, folder in enumerate(videos):
            write_video_frames(folder, seed)
        for size in sizes:
            print(f"| {size:,} |", end="")
            with timed():
                import_dataset(videos[: size // PER_VIDEO], out := Path(name, "dataset"))
            planted = plant_leaks(out)
            with timed():
                findings = check_dataset(out, Path(name, f"check{size}")).findings
            found = planted & {finding.picture for finding in findings if finding.kind == Kind.LEAK}
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
            print(f" {len(found)} of {len(planted)} | {peak} |")
            shutil.rmtree(out)


if __name__ == "__main__":
    main()
