"""What a recorder's file name says: when the file starts, and which camera it is from."""

import re
from datetime import date, datetime, time
from pathlib import Path
from typing import NamedTuple

_DATE = r"(?<!\d)(20\d\d)[-_./]?(\d\d)[-_./]?(\d\d)"
_TIME = r"(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)(?:\d{3})?)?(?!\d)"
_DATED = re.compile(rf"{_DATE}(?:[-_. T]|[-_ ]at[-_ ]|__| - )?{_TIME}(?:[-_ ]?([AP]M)(?![a-z]))?", re.I)
_UNDATED = re.compile(r"(?<![\d.])(\d\d)\.(\d\d)\.(\d\d)(?![\d.])")
_CAMERA = re.compile(r"(?<![a-z])(?:ch|channel|cam|camera)[-_ ]?(\d{1,3})(?!\d)|^d(\d\d)_", re.I)


class Name(NamedTuple):
    """`day` and `time` are on the recorder's clock. `prefix` is the text before them."""

    day: date | None
    time: time | None
    prefix: str
    camera: int | None


def read_name(path: Path) -> Name:
    """A name with a time alone takes its day from the nearest folder that is named for one."""
    numbered = _CAMERA.search(path.stem)
    camera = int(numbered[1] or numbered[2]) if numbered else None
    try:
        if match := _DATED.search(path.stem):
            *numbers, noon = match.groups()
            moment = datetime(*(int(number or 0) for number in numbers))  # type: ignore[arg-type]
            if noon:
                moment = moment.replace(hour=moment.hour % 12 + 12 * (noon.upper() == "PM"))
            return Name(moment.date(), moment.time(), path.stem[: match.start()], camera)
        if match := _UNDATED.search(path.stem):
            days = re.findall(rf"{_DATE}(?!\d)", "/".join(path.absolute().with_suffix("").parts[-6:]))
            day = date(*map(int, days[-1])) if days else None
            return Name(day, time.fromisoformat(":".join(match.groups())), path.stem[: match.start()], camera)
    except ValueError:  # Digits that only look like a time.
        pass
    return Name(None, None, path.stem, camera)
