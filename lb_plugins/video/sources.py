"""Finds the video files that files, folders and patterns stand for."""

import glob
from collections.abc import Sequence
from pathlib import Path

from lb_plugins.errors import InputError
from lb_plugins.video.pictures import list_files, natural_order

SUFFIXES = {
    ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".ps", ".dav",
    ".flv", ".asf", ".wmv", ".3gp", ".ogv", ".mxf", ".h264", ".h265", ".264", ".265", ".hevc", ".mjpeg",
}  # fmt: skip
MOST_FILES = 100_000  # Two months of one-minute files.
_OURS = ("run.json", "unfinished", "train.txt")  # Mark a run folder or a clip dataset.


def find_videos(sources: Sequence[Path]) -> list[Path]:
    """Each once, in the order given. If that is a folder's or a shell's order, part2 goes before part10."""
    found = [path for source in sources for path in _expand(source.expanduser())]
    if not found:
        raise InputError("Give a video file, a folder of them, or a pattern such as 'pen1/*.mp4'.")
    if len(found) > MOST_FILES:
        raise InputError(f"{sources[0]} has {len(found):,} video files. The limit is {MOST_FILES:,}.")
    names = [str(path) for path in found]
    if names in (sorted(names), sorted(names, key=str.casefold)):
        found.sort(key=lambda path: natural_order(path.as_posix()))
    return list({path.resolve(): path for path in found}.values())


def _expand(source: Path) -> list[Path]:
    if source.is_dir():
        videos = [
            path
            for path in list_files(source)
            if _is_video(path)
            and not any(_is_ours(source / inner) for inner in path.relative_to(source).parents[:-1])
        ]
        if not videos:
            raise InputError(f"{source} holds no video files, such as .mp4, .mkv, .avi, .ts or .dav.")
        return videos
    if source.exists():
        return [source]
    if not set("*?") & set(str(source)):
        raise InputError(f"{source} does not exist. Give the path of a video file.")
    pattern = str(source).replace("[", "[[]")  # Recorders put brackets in names.
    matches = map(Path, sorted(glob.glob(pattern, recursive=True), key=natural_order))  # noqa: PTH207
    if videos := [path for path in matches if _is_video(path) and not _is_ours(path.parent)]:
        return videos
    raise InputError(f"No video file matches {source}.")


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def _is_ours(folder: Path) -> bool:
    return any((folder / name).exists() for name in _OURS)
