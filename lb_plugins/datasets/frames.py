"""Picks the frames that are most worth labelling, and writes them as pictures."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl

from lb_plugins.datasets.light import is_low_light
from lb_plugins.datasets.likeness import NEAR, difference, thumbnail
from lb_plugins.datasets.moments import Moment, Visit, doubted_visits, even_visits
from lb_plugins.datasets.origins import FRAME_LIST
from lb_plugins.errors import InputError, require_number
from lb_plugins.progress import Progress, silent
from lb_plugins.runs.folder import Run, is_run
from lb_plugins.runs.outputs import filling, require_empty
from lb_plugins.runs.tables import write_table
from lb_plugins.video.pictures import as_jpeg
from lb_plugins.video.sources import find_videos

MOST_FRAMES = 2000
LOOKS_PER_FRAME, FEWEST_LOOKS = 4, 40


class _Look(NamedTuple):
    """A frame that may be picked."""

    video: Path
    camera: tuple[str, ...]
    moment: Moment
    night: bool
    thumbnail: np.ndarray


class Picked(NamedTuple):
    """`table` is what `frames.csv` holds, and `problems` are the files that gave no pictures."""

    table: pl.DataFrame
    looked_at: int
    problems: list[str]


def write_frames(
    sources: Sequence[Path],
    out: Path,
    count: int = 200,
    progress: Progress = silent,
) -> Picked:
    """From videos, folders, patterns and run folders. Fewer than `count` if the rest are near copies."""
    require_number("--count", count, 1, MOST_FRAMES, whole=True)
    require_empty(out)
    runs = [Run(path) for path in sources if is_run(path)]
    others = [path for path in sources if not is_run(path)]
    videos = find_videos(others) if others or not runs else []
    stems = _stems([*videos, *(Path(source["path"]) for run in runs for source in run.info["sources"])])
    total, problems = max(LOOKS_PER_FRAME * count, FEWEST_LOOKS), list[str]()
    share = -(-total // (len(runs) + bool(videos)))
    visits = chain(
        *(doubted_visits(run, share, problems) for run in runs), even_visits(videos, share, problems)
    )

    with filling(out) as draft, TemporaryDirectory(dir=draft) as waiting:
        looks: dict[str, _Look] = {}
        for visit in visits:
            for look, image in _look_at(visit, problems):
                name = f"{stems[look.video]}_t{look.moment.time_s:09.2f}s.jpg"
                Path(waiting, name).write_bytes(as_jpeg(image, 95))
                looks.setdefault(name, look)
                progress("Looking", len(looks), total)
        if not looks:
            raise InputError(" ".join(["No video can be read.", *problems[:1]]))
        names, rows = list(looks), []
        for index in _pick(list(looks.values()), count):
            name, look = names[index], looks[names[index]]
            Path(waiting, name).rename(draft / name)
            why = look.moment.why or f"unlike the other {'night' if look.night else 'day'} pictures"
            video = os.fsencode(look.video).decode(errors="replace")
            rows.append((name, video, round(look.moment.time_s, 3), why))
        table = pl.DataFrame(sorted(rows), ["image", "video", "time_s", "why"], orient="row")
        write_table(table, draft / FRAME_LIST)
    return Picked(table, len(looks), problems)


def _look_at(visit: Visit, problems: list[str]) -> Iterator[tuple[_Look, np.ndarray]]:
    times, image = np.array([moment.time_s for moment in visit.moments]), None
    doubted = any(moment.doubt for moment in visit.moments)
    for time_s, image in visit.video.skim(times.tolist(), exact=doubted):
        moment = visit.moments[np.abs(times - time_s).argmin()]._replace(time_s=time_s)
        yield (
            _Look(visit.video.path.resolve(), visit.camera, moment, is_low_light(image), thumbnail(image)),
            image,
        )
    if image is None and len(times):
        problems.append(f"{visit.video.path} is damaged or cut short at {times[0]:.0f} s.")


def _pick(looks: list[_Look], count: int) -> Iterator[int]:
    """Cameras take turns, as do each one's day and night. Doubt decides, and then novelty."""
    thumbnails = np.stack([look.thumbnail for look in looks])
    night = np.array([look.night for look in looks])
    doubt = np.array([look.moment.doubt for look in looks])
    numbers = {camera: number for number, camera in enumerate(dict.fromkeys(look.camera for look in looks))}
    camera = np.array([numbers[look.camera] for look in looks])
    turn = 1 / np.bincount(camera)[camera]
    novelty, had, had_alike = np.full(len(looks), np.inf), np.zeros(len(looks)), np.zeros(len(looks))
    for _ in range(count):
        if not len(left := np.flatnonzero(novelty > NEAR)):
            return
        best = left[np.lexsort(np.stack([-novelty, -doubt, had_alike, had, doubt == 0])[:, left])[0]]
        yield int(best)
        had += turn * (camera == camera[best])
        had_alike += (camera == camera[best]) & (night == night[best])
        rivals = left[night[left] == night[best]]  # Thumbnails do not show the light.
        novelty[rivals] = np.minimum(novelty[rivals], difference(thumbnails[rivals], thumbnails[best]))


def _stems(videos: Sequence[Path]) -> dict[Path, str]:
    """What each file's pictures are named for. Files of one name get the folders that tell them apart."""
    namesakes = defaultdict(list)
    for path in dict.fromkeys(map(Path.resolve, videos)):
        namesakes[path.stem.casefold()].append(path)
    stems, taken = {}, Counter[str]()
    for paths in namesakes.values():
        levels = zip(*(path.parent.parts for path in paths), strict=False)
        shared = max(1, len(list(takewhile(lambda names: len(set(names)) == 1, levels))))
        for path in paths:
            stem = os.fsencode("_".join([*path.parent.parts[shared:], path.stem])).decode(errors="replace")
            while taken[stem.casefold()]:
                taken[stem.casefold()] += 1
                stem = f"{stem}-{taken[stem.casefold()]}"
            stems[path], taken[stem.casefold()] = stem.lstrip("."), 1
    return stems
