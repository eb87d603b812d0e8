"""How far to trust who is who, as the doubts of a recording add up."""

from collections import defaultdict
from typing import NamedTuple

from lb_plugins.tracking.herdsort.hypotheses import Verdict
from lb_plugins.tracking.herdsort.search import NOBODY

WORTH_A_LOOK = 0.05
SAME_MOMENT_S = 5.0


class Doubt(NamedTuple):
    """A moment from which `animal` may have changed places with `other`."""

    time_s: float
    animal: int
    other: int | None
    probability: float


class IdentityLedger:
    """Takes the pieces' verdicts in order of time."""

    def __init__(self) -> None:
        self.doubts: list[Doubt] = []
        self._trust: defaultdict[int, float] = defaultdict(lambda: 1.0)

    def enter(self, verdict: Verdict) -> tuple[int, float]:
        """Return the piece's animal, from 1 or 0 for nobody, and the chance that it is that animal."""
        animal = verdict.animal + 1
        if verdict.animal == NOBODY:
            return 0, 0.0
        confidence = self._trust[animal] * (1 - verdict.doubt)
        self._trust[animal] *= 1 - verdict.swap
        if verdict.swap >= WORTH_A_LOOK:
            other = verdict.rival + 1 if verdict.rival not in (NOBODY, verdict.animal) else None
            self._note(Doubt(verdict.start_s, animal, other, verdict.swap))
        return animal, confidence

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
