"""How far to trust who is who, as the doubts of a recording add up."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lb_plugins.tracking.herdsort.hypotheses import Verdict
from lb_plugins.tracking.herdsort.search import NOBODY

WORTH_A_LOOK = 0.05
SAME_MOMENT_S = 5.0
SHORT_ABSENCE_S = 60.0
RESHUFFLE_S = 600.0  # How long a pen takes to forget who lay where.
AFTER_A_GAP = 0.5  # The least chance of a swap where the camera was off for too long.
HOLDS = 0.8  # Individual figures hold while identity is at least this sure.
RECOGNIZED = 0.99  # As sure as looks alone can make it.


class Doubt(NamedTuple):
    """A moment from which `animal` may have changed places with `other`."""

    time_s: float
    animal: int
    other: int | None
    probability: float


class IdentityLedger:
    """Takes the pieces' verdicts in order of time. `lapses_s[animal]` has the times at which that animal's
    identity stopped holding and, in turn, held again.
    """

    def __init__(self, named: Iterable[int] = (), keep: Callable[[Any], object] = lambda _: None) -> None:
        """A `named` animal's number is not trusted until its looks have confirmed it.

        `keep` gets the arguments of each call of `weigh`.
        """
        self._keep = keep
        self.doubts: list[Doubt] = []
        self.lapses_s: dict[int, list[float]] = {}
        self._trust: defaultdict[int, float] = defaultdict(lambda: 1.0, dict.fromkeys(named, 0.0))
        self._seen_s: dict[int, float] = {}
        self._absences: dict[int, tuple[float, float]] = {}
        self._blind_s = -math.inf

    def blind_until(self, time_s: float) -> None:
        """The recording has just had a gap too long to bridge."""
        self._blind_s = time_s

    def enter(self, verdict: Verdict) -> tuple[int, float]:
        """Return the piece's animal, from 1 or 0 for nobody, and the chance that it is that animal."""
        animal = verdict.animal + 1
        if verdict.animal == NOBODY:
            return 0, 0.0
        unwatched = 1 - _in_view_of(1 - self._swap_out_of_sight(animal, verdict.start_s), verdict.recognized)
        doubt, swap = max(verdict.doubt, unwatched), max(verdict.swap, unwatched)
        self._keep(evidence := (animal, verdict.start_s, doubt, swap, verdict.recognized))
        if swap >= WORTH_A_LOOK:
            known = verdict.swap >= unwatched and verdict.rival not in (NOBODY, verdict.animal)
            self._note(Doubt(verdict.start_s, animal, verdict.rival + 1 if known else None, round(swap, 3)))
        return animal, self.weigh(*evidence)

    def weigh(self, animal: int, start_s: float, doubt: float, swap: float, recognized: float) -> float:
        """The chance that an animal's next piece is that animal."""
        confidence = _in_view_of(self._trust[animal], recognized) * (1 - doubt)
        self._trust[animal] = _in_view_of(self._trust[animal] * (1 - swap), recognized)
        lapses_s = self.lapses_s.setdefault(animal, [])
        if (self._trust[animal] < HOLDS) != len(lapses_s) % 2:
            lapses_s.append(start_s)
        return confidence

    def holds_s(self, to_s: float) -> dict[int, list[tuple[float, float]]]:
        """The stretches over which each animal's number surely meant the same animal."""
        edges = {animal: [0.0, *lapses_s, to_s] for animal, lapses_s in sorted(self.lapses_s.items())}
        return {
            animal: [(start, end) for start, end in zip(own[::2], own[1::2], strict=False) if end > start]
            for animal, own in edges.items()
        }

    def _swap_out_of_sight(self, animal: int, time_s: float) -> float:
        """The chance of a swap with another animal that was away as well, wherever each came back."""
        since_s, self._seen_s[animal] = self._seen_s.get(animal, time_s), time_s
        if time_s - since_s < SHORT_ABSENCE_S:
            return 0.0
        away = [(seen_s, time_s) for seen_s in self._seen_s.values()] + list(self._absences.values())
        self._absences[animal] = since_s, time_s
        together_s = max(end - max(start, since_s) for start, end in away)
        least = AFTER_A_GAP if since_s < self._blind_s and len(self._seen_s) > 1 else 0.0
        return max(least, 1 - math.exp(-max(0.0, together_s - SHORT_ABSENCE_S) / RESHUFFLE_S))

    def _note(self, doubt: Doubt) -> None:
        """Both animals of a swap report it; list it once."""
        for index in reversed(range(len(self.doubts))):
            earlier = self.doubts[index]
            if earlier.time_s < doubt.time_s - SAME_MOMENT_S:
                break
            if {earlier.animal, earlier.other} == {doubt.animal, doubt.other}:
                self.doubts[index] = earlier._replace(probability=max(earlier.probability, doubt.probability))
                return
        self.doubts.append(doubt)


def _in_view_of(trust: float, recognized: float) -> float:
    """Bayes' rule, short of certainty either way: the gallery may be wrong, and any swap may be undone."""
    if not recognized:
        return trust
    prior = min(max(trust, 0.1), 0.999)
    posterior = 1 / (1 + (1 - prior) / prior * math.exp(-recognized))
    return min(posterior, max(trust, RECOGNIZED))


def longest_sure_stretches(doubts: pl.DataFrame, animals: int, from_s: float, to_s: float) -> pl.DataFrame:
    """For each animal a `start_s` and `end_s` with no doubtful moment between.

    All contain one instant, so no two are the same animal. It is chosen to make the short ones long.
    """
    instants = np.linspace(from_s, to_s, 1000, endpoint=False)
    bounds = np.zeros((animals, 2, len(instants)))
    for animal in range(1, animals + 1):
        own = doubts.filter((pl.col("animal") == animal) | (pl.col("other") == animal))
        cuts = np.r_[from_s - SAME_MOMENT_S, own["time_s"].sort(), to_s + SAME_MOMENT_S]
        after = cuts.searchsorted(instants, "right")
        bounds[animal - 1] = cuts[after - 1] + SAME_MOMENT_S, cuts[after] - SAME_MOMENT_S
    best = np.log1p((bounds[:, 1] - bounds[:, 0]).clip(0)).sum(0).argmax()
    numbers = pl.Series(range(1, animals + 1), dtype=pl.Int32)
    return pl.DataFrame({"animal": numbers, "start_s": bounds[:, 0, best], "end_s": bounds[:, 1, best]})
