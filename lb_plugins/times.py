"""Times as people write them, and the clock that ties a recording's seconds to the time of day."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

_UNITS_S = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def duration_s(text: str) -> float:
    """From 90, 1,5, 5 min, 2h, m:ss or h:mm:ss."""
    plain = text.strip().lower().replace(",", ".")
    sign, plain = (-1, plain[1:]) if plain.startswith("-") else (1, plain.removeprefix("+"))
    if (match := re.fullmatch(r"(\d*\.?\d+(?:e[-+]?\d\d?)?)\.? *([a-z]*)", plain)) and match[2] in _UNITS_S:
        return sign * float(match[1]) * _UNITS_S[match[2]]
    if re.fullmatch(r"\d+(:[0-5]?\d){1,2}(\.\d+)?", plain):
        return sign * sum(float(part) * 60**place for place, part in enumerate(plain.split(":")[::-1]))
    raise ValueError(f"{text!r} is not a time. Write seconds, or h:mm:ss")


def date_time(text: str) -> datetime:
    """Only with the year first, since 01/02 is January to some and February to others."""
    if match := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T _]+(\d\d?)(:.*))?", text.strip()):
        year, month, day, hour, rest = match.groups()
        try:
            return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{hour or 0:0>2}{rest or ':00'}")
        except ValueError:
            pass
    raise ValueError(f"{text!r} is not a date and time. Write it as 2024-05-01 14:30:00")


def time_zone(name: str) -> tzinfo:
    """Such as Europe/Berlin, in any letter case, or a fixed offset such as UTC+1 or +05:30."""
    if match := re.fullmatch(r"(?:UTC|GMT)?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?", name.strip().upper()):
        return timezone(int(f"{match[1]}1") * timedelta(hours=int(match[2]), minutes=int(match[3] or 0)))
    for known in available_timezones():
        if known.lower() == name.strip().lower().replace(" ", "_"):
            return ZoneInfo(known)
    raise ValueError(f"{name!r} is not a time zone. Write it as Europe/Berlin, or as UTC+1")


def instants(local: datetime, zone: tzinfo | None) -> list[datetime]:
    """What a reading of the wall clock can mean, in UTC: two as summer time ends, none as it starts."""
    if zone is None:
        return [local.replace(tzinfo=None)]
    if local.tzinfo:
        return [local.astimezone(UTC)]
    both = {local.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)}
    return sorted(instant for instant in both if instant.astimezone(zone).replace(tzinfo=None) == local)


def elapsed(seconds: float) -> str:
    """As m:ss, or h:mm:ss from an hour on."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


@dataclass(frozen=True)
class Clock:
    """`start` is the time of second 0 if that is known, with its zone if that is."""

    start: datetime | None = None

    def at(self, seconds: float) -> datetime:
        if self.start is None:
            raise ValueError("the recording has no clock time. Analyze it with --start, or give seconds")
        moment = instants(self.start, self.start.tzinfo)[0] + timedelta(seconds=seconds)
        return moment.astimezone(self.start.tzinfo) if self.start.tzinfo else moment

    def seconds(self, moment: datetime) -> float:
        """A time with no zone is read on the recording's own clock."""
        meanings = self._meanings(moment)
        if len(meanings) != 1:
            raise ValueError(f"{moment} is in the hour when the clocks change. Add its offset, as in +01:00")
        return meanings[0]

    def resolve(self, text: str, from_s: float, to_s: float) -> float:
        """Seconds, from a date and time, a time of day, or a time since the first frame.

        12:00:05 can be either of the last two. It is the one that falls between `from_s` and `to_s`.
        """
        if re.match(r"\s*\d{4}[-/.]\d\d?[-/.]", text):
            return self.seconds(date_time(text))
        since_s = duration_s(text)
        of_day = re.fullmatch(r"([01]?\d|2[0-3]):(\d\d(:\d\d([.,]\d+)?)?)", text.strip())
        if not (self.start and of_day):
            return since_s
        first, reading = self.at(from_s).date(), time.fromisoformat(f"{of_day[1]:0>2}:{of_day[2]}")
        days = (first + timedelta(day) for day in range((self.at(to_s).date() - first).days + 1))
        on_clock = [own for day in days for own in self._meanings(datetime.combine(day, reading))]
        meanings = [since_s, *on_clock]
        inside = {round(own, 3) for own in meanings if from_s <= own <= to_s}
        if since_s in inside and to_s - from_s > 3600 and text.count(":") == 1:  # Perhaps h:mm, just outside.
            inside |= {round(own, 3) for own in on_clock if from_s - 3 * 3600 <= own <= to_s + 3 * 3600}
        if len(inside) > 1:
            raise ValueError(
                f"{text} can mean {len(inside)} moments. Give seconds from its start "
                f"({since_s:.10g}), or a date and time ({first} {reading})"
            )
        return inside.pop() if inside else min(meanings, key=lambda own: max(from_s - own, own - to_s))

    def label(self, seconds: float) -> str:
        """For people to read."""
        return f"{self.at(seconds):%Y-%m-%d %H:%M:%S}" if self.start else elapsed(seconds)

    def _meanings(self, moment: datetime) -> list[float]:
        zone = self.at(0).tzinfo
        return [(own - instants(self.at(0), zone)[0]).total_seconds() for own in instants(moment, zone)]
