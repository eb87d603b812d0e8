"""Goes through the tracks a window at a time, and gathers every channel's bouts and the animals' movement."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
import polars as pl

from lb_plugins.boxes import EDGES
from lb_plugins.ethogram.behavior import Presence
from lb_plugins.ethogram.bouts import NO_BOUTS
from lb_plugins.ethogram.movement import speeds, strides
from lb_plugins.formats.pen import Pen, inside

ROWS_AT_ONCE = 200_000
CONTEXT_S = 65.0
OTHER, ZONE, SIDES = "other", "zone:", ["inside", "outside"]
MAP_CELLS = 64  # Across the longer side of the picture.


def channels_of(pen: Pen, models: dict[str, list[str]]) -> dict[str, list[str]]:
    """The behaviors of each channel: the models', then the pen's."""
    channels: dict[str, list[str]] = {
        name: models[name] for name in ("detector", "recognizer") if name in models
    }
    if pen.rules:
        catches_all = any(len(rule.model_dump(exclude_none=True)) == 1 for rule in pen.rules)
        names = [rule.behavior for rule in pen.rules] + [OTHER] * (not catches_all)
        channels["rules"] = list(dict.fromkeys(names))
    return channels | {f"{ZONE}{name}": SIDES for name in pen.zones}


class Gatherer:
    """Has unmerged `bouts` by channel, `hourly` sums by animal, and the seconds of `occupancy` by cell."""

    def __init__(
        self,
        pen: Pen,
        channels: dict[str, list[str]],
        smooth_s: float,
        recorded: np.ndarray,
        hours: np.ndarray,
        size: tuple[int, int],
    ) -> None:
        self._pen, self._channels, self._smooth_s = pen, channels, smooth_s
        self._recorded, self._hours = recorded, hours
        self.bouts = {channel: [NO_BOUTS] for channel in channels}
        sums = dict.fromkeys(["seen_s", "sure_s", "distance_px", "distance_m"], pl.Float64)
        self.hourly = [pl.DataFrame(schema={"animal": pl.Int32, "hour": pl.Int64, **sums})]
        self._cells = np.maximum(1, np.round(np.array(size) * MAP_CELLS / max(size))).astype(int)
        self._cell_size = np.divide(size, self._cells)
        self.occupancy = np.zeros(self._cells[::-1])

    def add_view(self, actions: pl.DataFrame) -> None:
        """A recognizer's answers for the whole view."""
        unknown = pl.lit(None, pl.Float32)
        self._add_actions(actions.with_columns(animal=0, core=True, identity_confidence=unknown))

    def add_animals(self, sightings: pl.DataFrame, actions: pl.DataFrame | None) -> None:
        """One of `windows`, in the corrected numbers, and the recognizer's answers for that time."""
        if not sightings["core"].any():
            return
        if actions is not None:
            self._add_actions(
                sightings.select(pl.exclude("confidence"), middle_s=(pl.col("time_s") + pl.col("end_s")) / 2)
                .join_asof(
                    actions.rename({"time_s": "from_s", "end_s": "to_s"}),
                    left_on="middle_s", right_on="from_s", by="tracked_as", check_sortedness=False,
                )
                .filter(pl.col("middle_s") < pl.col("to_s"))
            )  # fmt: skip
        sightings = sightings.sort("animal", maintain_order=True)
        presence, pen = Presence(sightings, self._recorded), self._pen
        classes = self._codes("detector", sightings["detected_as"])
        boxes = sightings.select(EDGES).to_numpy().astype(float)
        points, lengths = pen.positions(boxes), np.maximum(*(boxes[:, 2:] - boxes[:, :2]).T)
        meters = pen.floor.to_meters(points) if pen.floor else np.zeros_like(points)
        zones = {name: inside(area, points) for name, area in pen.zones.items()}
        self._add(presence, "detector", classes, weigh=True)
        for name, within in zones.items():
            self._add(presence, f"{ZONE}{name}", ~within)

        @cache
        def speed(unit: str) -> np.ndarray:
            return speeds(presence, meters if unit == "m/s" else points) / (
                lengths if unit == "lengths/s" else 1
            )

        if pen.rules:
            self._add(presence, "rules", self._by_rule(zones, classes, speed))
        self._add_movement(presence, points, meters, lengths)

    def _by_rule(
        self, zones: dict[str, np.ndarray], classes: np.ndarray, speed: Callable[[str], np.ndarray]
    ) -> np.ndarray:
        names = self._channels["rules"]
        codes = np.full(len(classes), names.index(OTHER) if OTHER in names else 0)
        for rule in reversed(self._pen.rules):  # The first that holds wins.
            holds = zones[rule.zone].copy() if rule.zone else np.ones(len(codes), bool)
            if rule.detected_as:
                holds &= classes == self._channels["detector"].index(rule.detected_as)
            if rule.faster_than:
                holds &= speed(rule.faster_than[1]) > rule.faster_than[0]
            if rule.slower_than:
                holds &= speed(rule.slower_than[1]) <= rule.slower_than[0]
            codes[holds] = names.index(rule.behavior)
        return codes

    def _add_movement(
        self, presence: Presence, points: np.ndarray, meters: np.ndarray, lengths: np.ndarray
    ) -> None:
        came_from, seconds = strides(presence, points, lengths), presence.until - presence.times
        rows = {
            "animal": presence.animals,
            "hour": self._hours.searchsorted(presence.times, "right") - 1,
            "seen_s": seconds,
            "sure_s": seconds * presence.identity,
            "distance_px": np.hypot(*(points - points[came_from]).T),
            "distance_m": np.hypot(*(meters - meters[came_from]).T),
        }
        self.hourly.append(pl.DataFrame(rows).filter(presence.core).group_by("animal", "hour").sum())
        column, row = (points / self._cell_size).astype(int).clip(0, self._cells - 1).T
        cells = np.bincount(row * self._cells[0] + column, seconds * presence.core, self.occupancy.size)
        self.occupancy += cells.reshape(self.occupancy.shape)

    def _add_actions(self, sightings: pl.DataFrame) -> None:
        if sightings["core"].any():
            sightings = sightings.sort("animal", maintain_order=True)
            codes = self._codes("recognizer", sightings["action"])
            self._add(Presence(sightings, self._recorded), "recognizer", codes, weigh=True)

    def _add(self, presence: Presence, channel: str, codes: np.ndarray, weigh: bool = False) -> None:
        self.bouts[channel].append(
            presence.bouts(channel, self._channels[channel], codes, self._smooth_s, weigh)
        )

    def _codes(self, channel: str, names: pl.Series) -> np.ndarray:
        return names.cast(pl.Enum(self._channels[channel])).to_physical().to_numpy()


def windows(tracks: pl.LazyFrame, frames: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, float, float]]:
    """The detected rows of the tracks in bounded pieces, each with the times between which it lies."""
    count = tracks.select(pl.len()).collect().item()
    step = max(1, ROWS_AT_ONCE * len(frames) // max(count, 1))
    for own in frames.iter_slices(step):
        first_s, last_s = own["time_s"][0], own["time_s"][-1]
        from_s, to_s = first_s - CONTEXT_S, own["end_s"][-1] + CONTEXT_S
        near = tracks.filter(pl.col("time_s").is_between(from_s, to_s), ~pl.col("interpolated"))
        core = pl.col("time_s").is_between(first_s, last_s)
        yield near.drop("behavior").with_columns(core=core).collect(), from_s, to_s
