"""Reads the observer's times. 08:30 can be a time of day or of the video; a file is read in one way."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from lb_plugins.exchange.media import Span
from lb_plugins.formats.observations import Event, Observation
from lb_plugins.times import Clock, date_time, duration_s

ELAPSED, CLOCK = "elapsed", "clock"
_DAY = timedelta(days=1)
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)")
_OF_DAY = re.compile(r"(?i)([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?")
_EPOCH_S = 1e9  # No recording lasts 30 years.


def cells(observation: Observation) -> list[str]:
    return [text for event in observation.events for text in (event.start, event.stop) if text]


def spell_out(observation: Observation) -> None:
    """BORIS writes a live observation's times in seconds, whether from its start, midnight or 1970."""

    def spelled(text: str) -> str:
        with suppress(ValueError):
            if (seconds := duration_s(text)) > _EPOCH_S:
                return datetime.fromtimestamp(seconds, UTC).isoformat()
            if seconds >= 0:
                return f"{seconds // 3600:.0f}:{seconds % 3600 // 60:02.0f}:{seconds % 60:06.3f}"
        return text

    observation.events = [
        own._replace(start=spelled(own.start), stop=spelled(own.stop)) for own in observation.events
    ]


def readings(texts: Sequence[str], clock: Clock) -> list[str]:
    """The ways in which these times can be meant, going by their spelling."""
    if any(_DATE.match(text) or re.search(r"(?i):.*[ap]\.?m\.?$", text) for text in texts):
        return [CLOCK]
    return [ELAPSED, CLOCK] if clock.start and all(map(_OF_DAY.fullmatch, texts)) else [ELAPSED]


def like_daytime(texts: Sequence[str]) -> bool:
    """Times that count from a video's start seldom begin as late as 05:00, of hours or of minutes."""
    return all((match := _OF_DAY.fullmatch(text)) and int(match[1]) >= 5 for text in texts)


def check_thousands(events: Sequence[Event]) -> None:
    """1,250 is one and a quarter, unless the other numbers suggest that its mark separates thousands."""
    numbers = [
        (event.where, text)
        for event in events
        for text in (event.start, event.stop, event.duration)
        if re.fullmatch(r"\d+([.,]\d+)?", text)
    ]
    whole = max((int(text) for _, text in numbers if text.isdigit()), default=0)
    for mark, other in (",.", ".,"):
        marked = [(where, text) for where, text in numbers if mark in text]
        if marked and all(re.fullmatch(r"[1-9]\d?\d?[.,]\d{3}", text) for _, text in marked):
            largest = max(duration_s(text) for _, text in marked)
            if max(largest, 99) < whole < 1000 or any(other in text for _, text in numbers):
                where, text = marked[0]
                raise ValueError(
                    f"{where}: {text} may be thousands. Write numbers with no thousands separator"
                )


def elapsed_span(event: Event) -> Span:
    start_s = duration_s(event.start)
    return _span(event, start_s, duration_s(event.stop) if event.stop else None)


def _span(event: Event, start_s: float, stop_s: float | None) -> Span:
    if stop_s is None:
        stop_s = start_s + duration_s(event.duration or "0")
    if stop_s < start_s:
        raise ValueError(f"the bout ends ({event.stop or event.duration}) before it starts ({event.start})")
    return start_s, stop_s


@dataclass
class WallClock:
    """Reads clock times against a run from `from_s` to `to_s`. `dates` are all that the file has."""

    clock: Clock
    from_s: float
    to_s: float
    dates: Sequence[str]

    def __post_init__(self) -> None:
        self.first, self.last = (self.clock.at(own).replace(tzinfo=None) for own in (self.from_s, self.to_s))
        written = {match[0] for text in self.dates if (match := _DATE.match(text))}
        unclear = {text for text in written if not text[:4].isdigit()}
        orders = []
        for day_first in (True, False):
            with suppress(ValueError):
                orders.append({text: _date(text, day_first) for text in written})
        if not orders:
            raise ValueError(f"the dates, such as {max(written)}, cannot be read. Write them as 2024-05-01")
        near = [
            own
            for own in orders
            if any(self.first.date() <= day <= self.last.date() for day in map(own.__getitem__, unclear))
        ]
        if len(near) == 2 and near[0] != near[1]:
            raise ValueError(
                f"in {min(unclear)}, the day or the month may come first. Write it as 2024-05-01"
            )
        self.days = (near or orders)[0]

    def span(self, event: Event, day: str) -> Span:
        start = self._moment(event.start, day, None)
        stop_s = self.clock.seconds(self._moment(event.stop, day, start)) if event.stop else None
        return _span(event, self.clock.seconds(start), stop_s)

    def _moment(self, text: str, day: str, after: datetime | None) -> datetime:
        if dated := _DATE.match(text):
            day, text, after = dated[0], text[dated.end() :].lstrip("T _,") or "0:00", None
        if day and not (dated := _DATE.match(day)):
            raise ValueError(f"{day!r} is not a date. Write it as 2024-05-01")
        midnight = datetime.combine(self.days[dated[0]] if dated else self.first.date(), time())
        if not (match := _OF_DAY.fullmatch(text)):
            if not (dated and re.search(r":.*([-+]\d\d:?\d\d|Z)$", text)):
                raise ValueError(f"{text!r} is not a time of day")
            if self.clock.at(0).tzinfo is None:
                raise ValueError(f"{text} has a time zone, and the run has none. Analyze it with --timezone")
            return date_time(f"{midnight.date()} {text}")
        hour = int(match[1]) % 12 + 12 * (match[4].lower() == "p") if match[4] else int(match[1])
        since = timedelta(hours=hour, minutes=int(match[2]), seconds=duration_s(match[3] or "0"))
        if after:  # A stop with no date of its own is past midnight if it is much earlier in the day.
            stop = datetime.combine(after.date(), time(), after.tzinfo) + since
            return stop + _DAY if after - stop > _DAY / 2 else stop
        if dated:
            return midnight + since
        meanings = [midnight + since + own * _DAY for own in range(-1, (self.last - midnight).days + 2)]
        if sum(self.first <= own < self.last for own in meanings) > 1:
            raise ValueError(
                f"{text} comes on several days of the run. Add a date column, or give --times elapsed "
                "if it is not a time of day"
            )
        return min(
            meanings,
            key=lambda own: (not self.first <= own < self.last, max(self.first - own, own - self.last)),
        )


def _date(text: str, day_first: bool) -> date:
    match = _DATE.fullmatch(text)
    if not (match and match[1]):
        return date_time(text).date()
    day, month = (match[1], match[2]) if day_first else (match[2], match[1])
    return date(int(match[3]) + 2000 * (len(match[3]) == 2), int(month), int(day))
