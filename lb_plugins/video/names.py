"""What a recorder's file name says: when the file starts, and which camera it is from."""

import datetime as dt
import re
from pathlib import Path
from typing import NamedTuple

from lb_plugins.errors import InputError

_DATE = r"(?<!\d)(20\d\d)[-_./]?(\d\d)[-_./]?(\d\d)"
_TIME = r"(\d\d)([-_.:h]?)(\d\d)(?:[-_.:m]?(\d\d)(?:\d{3})?)?(?!\d)"
_DATED = re.compile(rf"{_DATE}(?:[-_. T]|[-_ ]at[-_ ]|__| - )?{_TIME}(?:[-_ ]?([AP]M)(?![a-z]))?", re.I)
_UNDATED = re.compile(r"(?<![\d.])(\d\d)\.(\d\d)\.(\d\d)(-\d\d\.\d\d\.\d\d)?(?![\d.])")
_UNCLEAR = re.compile(
    r"(?<![\d.])\d\d?([-._])\d\d?\1(20)?\d\d(?![\d.])|(?<!\d)20\d\d[-._]\d\d[-._]\d\d(?!\d)"
)
_CAMERA = re.compile(r"(?<![a-z])(?:ch|channel|cam|camera)[-_ ]?(\d{1,3})(?!\d)|^d(\d\d)_", re.I)
_FIELDS = {"%Y": r"\d{4}", "%j": r"\d{3}", "%p": "[AaPp][Mm]", "%b": "[A-Za-z]{3}", "%f": r"\d{1,6}"}


class Name(NamedTuple):
    """`day` and `time` are on the recorder's clock, `prefix` the text before, and `suffix` the words after.

    An `unclear` name has what may be a date or a time, or may not be the one that it seems.
    """

    prefix: str
    camera: int | None
    time: dt.time | None = None
    day: dt.date | None = None
    day_is_the_folders: bool = False
    suffix: str = ""
    unclear: bool = False


def read_name(path: Path, form: str | None = None) -> Name:
    """`form` is how the name has its time, as for `strptime`, or "none". By default, recorders' usual ways.

    A name with a time alone takes its day from the nearest folder that is named for one.
    """
    numbered = _CAMERA.search(path.stem)
    plain = Name(path.stem, int(numbered[1] or numbered[2]) if numbered else None)
    if form:
        return plain if form.lower() == "none" else _in_form(plain, path, form)
    try:
        if match := _DATED.search(path.stem):
            *day, hour, between, minute, second, noon = match.groups()
            hour = int(hour) % 12 + 12 * (noon.upper() == "PM") if noon else int(hour)
            own = _timed(plain, match, dt.time(hour, int(minute), int(second or 0)), dt.date(*map(int, day)))
            return own._replace(unclear=not (between or second))  # 0002 may be a count.
        if (match := _UNDATED.search(path.stem)) and (match[4] or _day_of(path)):
            elsewhere = path.stem.replace(match[0], " ")
            if not _UNCLEAR.search(elsewhere) and not re.search(r"\b[ap]m\b", elsewhere, re.I):
                return _timed(
                    plain, match, dt.time.fromisoformat(":".join(match.groups()[:3])), _day_of(path), True
                )
    except ValueError:  # Digits that only look like a time.
        return plain
    return plain._replace(unclear=bool(_UNCLEAR.search(path.stem)))


def _in_form(plain: Name, path: Path, form: str) -> Name:
    parts = re.split("(%.)", form)
    pattern = "".join(
        _FIELDS.get(part, r"\d\d?") if index % 2 else re.escape(part) for index, part in enumerate(parts)
    )
    try:
        if not (match := re.search(rf"(?<!\d){pattern}", path.stem)) or "%" not in form:
            raise ValueError
        moment, dated = dt.datetime.strptime(match[0], form), "%y" in form.lower()
    except (ValueError, re.error) as error:
        raise InputError(f"The name of {path} has no time in the form of --name-time {form!r}.") from error
    return _timed(plain, match, moment.time(), moment.date() if dated else _day_of(path), not dated)


def _timed(
    plain: Name, match: re.Match[str], at: dt.time, day: dt.date | None, folders: bool = False
) -> Name:
    after = re.sub(r"\[.*?\]|[\W\d_]", "", plain.prefix[match.end() :])  # Not an end time, a count or flags.
    return Name(plain.prefix[: match.start()], plain.camera, at, day, folders, after)


def _day_of(path: Path) -> dt.date | None:
    days = re.findall(rf"{_DATE}(?!\d)", "/".join(path.absolute().parent.parts[-5:]))
    return dt.date(*map(int, days[-1])) if days else None
