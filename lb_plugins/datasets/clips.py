"""Writes the clip dataset that the recognizers' configs read."""

import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from lb_plugins.datasets.cutting import write_cuts
from lb_plugins.datasets.intervals import Cut, open_footage, read_intervals, resolve_overlaps, tiles
from lb_plugins.datasets.sampling import held_out, spread
from lb_plugins.errors import InputError, require_number
from lb_plugins.formats.clip_lists import read_classes, write_lists
from lb_plugins.progress import Progress, silent
from lb_plugins.runs.outputs import filling, require_empty
from lb_plugins.runs.tables import write_table
from lb_plugins.video.pictures import natural_order
from lb_plugins.video.reader import Video
from lb_plugins.video.sources import find_videos

_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val"}
_NUMBERING = re.compile(r"([-_ ]+\(?(clip|part|seg|segment|c)?[-_ ]?[\d.]+s?\)?)$", re.I)


@dataclass
class Clip:
    """`source` is the video that it came from, if that is known."""

    path: str
    behavior: str
    source: str | None
    origin: str
    split: str | None = None


class Written(NamedTuple):
    """The clips by behavior and split, and what a reader of the validation scores must know."""

    counts: pl.DataFrame
    notes: list[str]


def write_clip_dataset(
    sources: Sequence[Path],
    out: Path,
    labels: Path | None = None,
    *,
    seconds: float | None = None,
    priority: Sequence[str] = (),
    per_class: int = 2000,
    val: float = 0.2,
    subject: str | None = None,
    progress: Progress = silent,
) -> Written:
    """From one folder that has a folder per class, or from videos or runs with a table of `labels`."""
    require_number("--val", val, 0.01, 0.9)
    require_number("--per-class", per_class, 2, 1_000_000, whole=True)
    if subject not in (None, "animals", "view"):
        raise InputError(f"--subject must be animals or view, not {subject!r}.")
    length_s = require_number("--seconds", 2 if seconds is None else seconds, 0.1, 60)
    if not labels and (len(sources) != 1 or sources[0].is_file() or seconds or priority):
        raise InputError("Give videos or runs with --labels, or only one folder that has a folder per class.")
    if not labels and not sources[0].is_dir():
        raise InputError(f"{sources[0]} does not exist. Give a folder that has a folder per class.")
    require_empty(out)
    with filling(out) as folder:
        notes = list[str]()
        (folder / "videos").mkdir()
        if labels:
            stretches = list(
                resolve_overlaps(read_intervals(labels, open_footage(sources)), priority, labels)
            )
            _classes((stretch.behavior for stretch in stretches), labels, notes)
            clips = _cut(stretches, length_s, per_class, folder, notes, progress)
            subject = subject or ("animals" if any(stretch.animal for stretch in stretches) else "view")
        else:
            clips = _copy(sources[0], per_class, folder, progress)
        classes = _classes((clip.behavior for clip in clips), labels or sources[0], notes)
        notes += _split(clips, val)
        write_lists(folder, classes, ((str(clip.split), clip.path, clip.behavior) for clip in clips), subject)
        read_classes(folder)
        table = pl.DataFrame(clips, infer_schema_length=None).cast(pl.String)
        write_table(table, folder / "clips.csv")
    sides = {side: (pl.col("split") == side).sum() for side in ("train", "val")}
    counts = table.group_by("behavior", maintain_order=True).agg(**sides)
    if untrained := counts.filter(train=0)["behavior"].to_list():
        notes.append(f"Only val has {', '.join(untrained)}, which cannot be learned. Put some in train.")
    if lacking := counts.filter(val=0)["behavior"].to_list():
        notes.append(f"Nothing is left to validate {', '.join(lacking)} on. Label them in another video too.")
    return Written(counts, notes)


def _classes(behaviors: Iterable[str], source: Path, notes: list[str]) -> list[str]:
    classes = sorted(set(behaviors), key=natural_order)
    if len(classes) < 2:
        raise InputError(" ".join([f"Two classes are needed, and {source} gives {len(classes)}.", *notes]))
    return classes


def _cut(
    stretches: list[Cut], seconds: float, most: int, folder: Path, notes: list[str], progress: Progress
) -> list[Clip]:
    offered, chosen = defaultdict[str, list[Cut]](list), defaultdict(list)
    for stretch in stretches:
        offered[stretch.behavior] += tiles(stretch, seconds)
    if short := Counter(one.behavior for one in stretches if not any(tiles(one, seconds))):
        listed = ", ".join(f"{count} of {behavior}" for behavior, count in short.items())
        notes.append(f"Intervals shorter than --seconds {seconds:g} were left out: {listed}.")
    cuts = [own[index] for own in offered.values() for index in spread(len(own), most)]
    for number, one in enumerate(sorted(cuts, key=lambda one: (one.footage.path, one.start_s))):
        chosen[one.footage].append((one, folder / "videos" / f"{number:06}.mp4"))
    clips, done = [], 0
    for footage, own in chosen.items():
        for (one, path), written in zip(own, write_cuts(own), strict=True):
            file = [source for source in footage.recording.sources if source.start_s <= one.start_s][-1]
            origin = f"{one.start_s - file.start_s:.2f} s" + f", animal {one.animal}" * bool(one.animal)
            clips += [Clip(f"videos/{path.name}", one.behavior, str(file.path), origin)] * written
            progress("Cutting", done := done + 1, len(cuts))
    if len(clips) < len(cuts):
        notes.append(
            f"{len(cuts) - len(clips)} clips were left out, where video is missing or the animal unseen."
        )
    return clips


def _copy(source: Path, most: int, folder: Path, progress: Progress) -> list[Clip]:
    """A clip's source video is its folder within the class's, or else its name without the last numbers."""
    offered = defaultdict[tuple[str, str | None], list[tuple[Path, str, str]]](list)
    for path in find_videos([source]):
        *folders, _ = path.relative_to(source).parts
        split = _SPLITS.get(folders[0].lower()) if len(folders) > 1 else None
        if not (folders := folders[bool(split) :]):
            raise InputError(f"{path} is in no class's folder. Sort the clips by class, or give --labels.")
        behavior = " ".join(folders[0].split())
        stem = re.sub(rf"(?<![a-z]){re.escape(behavior)}(?![a-z])", "", path.stem, flags=re.I)
        offered[behavior, split].append((path, "/".join(folders[1:]), f"_{stem}".rstrip("-_ ")))
    if len({bool(split) for _, split in offered}) > 1:
        raise InputError(
            f"{source} has train or val folders beside others. Keep only train and val, or neither."
        )
    chosen = [(key, own[index]) for key, own in offered.items() for index in spread(len(own), most)]
    clips, stems = [], _without_numbering([stem for _, (_, _, stem) in chosen])
    for number, ((behavior, split), (path, inner, _)) in enumerate(chosen):
        origin = inner or stems[number] or None
        Video(path)  # Refuses one that cannot be read now, and not in the middle of training.
        clips.append(Clip(f"videos/{number:06}{path.suffix.lower()}", behavior, origin, str(path), split))
        shutil.copyfile(path, folder / clips[-1].path)
        progress("Copying", number + 1, len(chosen))
    return clips


def _without_numbering(stems: list[str]) -> list[str]:
    """Take numbers off the names' ends until several clips share each name."""
    shorter = [_NUMBERING.sub("", stem) for stem in stems]
    if shorter != stems and 2 * len(set(shorter)) > len(shorter):
        return _without_numbering(shorter)
    return [stem.strip("-_ ") for stem in shorter]


def _split(clips: list[Clip], share: float) -> list[str]:
    """Set each clip's `split`, unless both are given already, and return any caveat."""
    if {clip.split for clip in clips} == {"train", "val"}:
        return []
    groups, by_class = defaultdict[str | None, Counter[str]](Counter), defaultdict(list)
    for clip in clips:
        groups[clip.source][clip.behavior] += 1
        by_class[clip.behavior].append(clip)
    held = held_out(groups, share) if len(groups) > 1 else set()
    for clip in clips:
        clip.split = "val" if clip.source in held else "train"
    if held and {clip.behavior for clip in clips if clip.split == "train"} == by_class.keys():
        if 2 * len(groups) > len(clips) + 2:  # Names such as a8f3 make each clip a source.
            return [
                "Most clips seem to have a source video of their own. If they do not, scores will flatter."
            ]
        return [f"Validation is on {len(held)} of the {len(groups)} source videos, as clips.csv lists them."]
    for own in by_class.values():
        for index, clip in enumerate(reversed(own)):
            clip.split = "val" if index < min(max(1, round(share * len(own))), len(own) - 1) else "train"
    if not any(clip.split == "val" for clip in clips):
        raise InputError("Each class has one clip, which leaves none to validate on.")
    return [
        "The clips cannot be split by source video, so validation is on each class's last. "
        "Its scores will flatter."
    ]
