"""Which video each picture is from, and when: from a record beside it, or else from its name and folder."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PureWindowsPath

from lb_plugins.datasets.findings import legible
from lb_plugins.datasets.samples import Sample
from lb_plugins.errors import InputError
from lb_plugins.formats.labelled import split_named
from lb_plugins.formats.sheets import plain, read_sheet
from lb_plugins.video.names import read_name
from lb_plugins.video.sources import SUFFIXES

RECORD, FRAME_LIST = "pictures.csv", "frames.csv"
_COLUMNS = {
    name: [name] for name in ("image", "video", "time_s", "order", "named", "model", "original", "change")
}
_CHANGE = (
    r"(?:aug(?:mented)?|[hv]?flip(?:ped|lr|ud|_?[hv])?|mirror(?:ed)?|bright(?:ness|er)?|dark(?:er)?"
    r"|blur(?:red)?|nois[ey]|copy(?:[-_ ]of)?|rot(?:ated?)?)(?:[-_ ]?\(?\d{1,3}\)?)??"
)
_CHANGED = re.compile(rf"{_CHANGE}[-_ ]+(.+)|(.+?)(?:[-_ ]+{_CHANGE})+", re.I)
_ROBOFLOW = re.compile(r"(?:(?:_(?:jpe?g|png|bmp|webp))?\.rf\.[0-9a-z]+)+$", re.I)
_FRAME_END = re.compile(r"(?:\d{3}|\.\d\ds)(?=[-_ ]|$)")
_OURS = re.compile(r"(.+)_t(\d+)[.-](\d\d)s")
_NUMBERED = re.compile(r"(.*?)[-_ .(]*(\d+)\)?")
_GENERIC = re.compile(r"(?:^|[-_ .]+)(?:frame|img|image|picture|pic|photo|dsc|f)?$", re.I)
_CONTAINERS = {"images", "labels", "jpegimages", "annotations", "data", "obj_train_data", "obj_valid_data"}


def trace(samples: Sequence[Sample]) -> None:
    """Set each sample's `video`, `named`, `moment` and `original`, and what else a record has of it."""
    records, guessed = cache(_read_records), []
    stems = {sample.path.stem for sample in samples}
    for sample in samples:
        sample.original = stem = _original(sample.path.stem, stems)
        above = sample.path.parents[: len(sample.folder) + 1]
        rows = (records(folder).get(_key(str(sample.path.relative_to(folder)))) for folder in above)
        row = next(filter(None, rows), None) or records(sample.path.parent).get(_key(sample.path.name))
        sample.video, sample.moment = _read_stem(stem)
        sample.named = True
        if row:
            _take(sample, row)
        elif sample.labels.video:
            sample.video = _video_name(sample.labels.video)
        elif not _OURS.fullmatch(stem):
            guessed.append(sample)
    _doubt_names(guessed)
    for sample in samples:
        sample.video = legible(sample.video) or "(no name)"
        sample.original = f"{sample.video}/{legible(sample.original)}"


def _original(stem: str, stems: set[str]) -> str:
    """The name of the picture that this one was made from, going by what augmenting scripts add to names."""
    stem = _ROBOFLOW.sub("", stem)
    for end in _FRAME_END.finditer(stem):
        if end.end() < len(stem) and stem[: end.end()] in stems:
            return stem[: end.end()]
    match = _CHANGED.fullmatch(stem)
    if match and (match[1] or match[2]) in stems:
        return _original(match[1] or match[2], stems)
    return match[2] if match and match[2] and _FRAME_END.search(match[2][-4:]) else stem


def _take(sample: Sample, row: dict[str, str]) -> None:
    if "named" in row:
        sample.video, sample.named = row["video"], row["named"].lower() == "true"
        sample.labels.model = sample.labels.model or row.get("model") or None
        sample.original, sample.change = row.get("original") or sample.original, row.get("change") or None
    else:
        name = _video_name(row["video"])
        # Our pictures' names also have the folders that tell videos of one name apart.
        if not (
            PureWindowsPath(row["video"]).parent.name
            and _OURS.fullmatch(sample.original)
            and re.fullmatch(rf"(.+_)?{re.escape(name)}(-\d+)?", sample.video)
        ):
            sample.video = name
    if moment := row.get("order") or row.get("time_s"):
        sample.moment = float(moment.replace(",", "."))


def _read_records(folder: Path) -> dict[str, dict[str, str]]:
    rows = {}
    for path in filter(Path.is_file, (folder / FRAME_LIST, folder / RECORD)):
        for line, row in read_sheet(path, _COLUMNS, [("image", "video")]).rows:
            if not re.fullmatch(
                r"(-?\d+([.,]\d*)?(e\+?\d+)?)?", moment := row.get("order", row.get("time_s", "")), re.I
            ):
                raise InputError(f"{path}, line {line}: {moment!r} is not a number of seconds.")
            if row["video"]:
                row = {key: re.sub(r"^'(?='*[=+\-@])", "", cell) for key, cell in row.items()}
                rows[_key(row["image"])] = row
    return rows


def _key(image: str) -> str:
    """A picture's path, however a record spells it, and in whichever format it has been saved since."""
    return re.sub(r"\.(jpe?g|png|bmp|tiff?|webp)$", "", PureWindowsPath(legible(image).casefold()).as_posix())


def _video_name(text: str) -> str:
    """Without its folder: two videos taken for one are safe, and one taken for two is a leak."""
    path = PureWindowsPath(text)
    return path.stem if path.suffix.lower() in SUFFIXES else path.name


def _read_stem(stem: str) -> tuple[str, float]:
    if match := _OURS.fullmatch(stem):
        return match[1], float(f"{match[2]}.{match[3]}")
    if not (match := _NUMBERED.fullmatch(stem)):
        return stem, 0
    last = match.end(2) - 1
    name, other = (read_name(Path(f"{text}.jpg")) for text in (stem, f"{stem[:last]}{int(stem[last]) ^ 1}"))
    if name.time and name != other:  # The number is part of a clock time, so this is a camera's snapshot.
        return (
            f"{name.prefix}{name.day or ''}",
            name.time.hour * 3600 + name.time.minute * 60 + name.time.second,
        )
    video = _GENERIC.sub("", match[1])
    return re.sub(r"[_.](mp4|avi|mkv|mov|dav)$", "", video, flags=re.I), float(match[2][-15:])


def _doubt_names(samples: Sequence[Sample]) -> None:
    """The folder stands for the video where names are bare numbers, all differ, or recur in other folders."""
    # A folder for each class or split says nothing of videos.
    mute = {plain(name) for name in _CONTAINERS.union(*(sample.classes for sample in samples))}
    place = {
        sample: "/".join(
            part for part in sample.folder if plain(part) not in mute and not split_named([part])
        )
        for sample in samples
    }
    originals, places = defaultdict(set), defaultdict(set)
    for sample in samples:
        originals[sample.video].add(sample.original)
        places[sample.original].add(place[sample])
    alone = Counter(place[sample] for sample in samples if len(originals[sample.video]) == 1)
    sizes = Counter(place.values())
    recurring = {sample.video for sample in samples if len(places[sample.original]) > 1}
    for sample in samples:
        if 2 * alone[place[sample]] > sizes[place[sample]]:
            sample.video, sample.named, sample.moment = place[sample], False, 0
        elif not sample.video:
            sample.video, sample.named = place[sample], False
        elif sample.video in recurring:
            sample.video = f"{place[sample]}/{sample.video}"
