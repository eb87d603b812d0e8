"""The few hundred likeliest ways to share out the pieces among the animals."""

from typing import NamedTuple

import numpy as np

from lb_plugins.tracking.herdsort import search
from lb_plugins.tracking.herdsort.motion import MOTION
from lb_plugins.tracking.herdsort.pieces import PROMISING, STRAY, Pieces
from lb_plugins.tracking.herdsort.search import CLAIM, NOBODY, TEMPERATURE, TRAIL

PATIENCE_S = 120.0  # A piece is decided this long after its start, at the latest.
ON_SIGHT = 2.0  # The cost of an animal's first box being just where it is.


class Verdict(NamedTuple):
    """Whose a piece is, counted from 0, or NOBODY.

    `doubt` is the chance that this is wrong, given all before it. `swap` is the part of that which later
    pieces inherit: the chance that the animal changed places with `rival` here. `recognized` is the log
    odds that its looks alone give this animal over the next best.
    """

    piece: int
    start_s: float
    animal: int
    rival: int
    doubt: float
    swap: float
    recognized: float = 0.0


class Hypotheses:
    """A beam search, one frame at a time.

    A trail is a chain of pieces with its motion filter; trail 0 stands for an animal not yet seen.
    Hypothesis h costs `costs[h]`, puts each animal on the trail `holds[h, animal]`, and says whose each
    open piece is in `claims[h, column]`. A piece is open, and has a column, until it is decided.
    """

    def __init__(self) -> None:
        self.trails = np.zeros(1, TRAIL)
        self.trails["piece"] = self.trails["row"] = -1
        self.holds, self.costs = np.zeros((1, 0), np.int64), np.zeros(1)
        self.claims = np.zeros((1, 0), CLAIM)
        self.open_ids, self.open_starts_s = np.zeros(0, np.int64), np.zeros(0)

    @property
    def animals(self) -> int:
        return self.holds.shape[1]

    def admit(self, animals: int) -> bool:
        """Raise the number of animals; return whether it rose."""
        more = animals - self.animals
        if more > 0:
            self.holds = np.pad(self.holds, [(0, 0), (0, more)])
        return more > 0

    def advance(self, frame: Pieces, time_s: float, frame_s: float, first: bool) -> None:
        """Take a frame's pieces."""
        pieces = frame.current
        new = (pieces["before"] < 0).nonzero()[0]
        predicted = np.zeros(len(self.trails), MOTION)
        links = search.advance(self.trails, predicted, self.holds, self.costs, pieces, new, time_s, frame_s)
        if not len(new):
            return
        links[:, 0] = _first_sight(pieces.take(new), first)
        parents, self.costs, chosen = search.branch(self.holds, self.costs, links)
        self.holds = self.holds[parents]
        trails = np.empty(len(self.trails) + min(links.size, chosen.size), TRAIL)
        _raw(trails)[: len(self.trails)] = _raw(self.trails)
        count = search.sprout(
            self.trails, predicted, self.holds, chosen, pieces, frame.motions, new, trails[len(self.trails) :]
        )
        self.trails = trails[: len(self.trails) + count]
        claims = np.zeros((len(parents), len(self.open_ids) + len(new)), CLAIM)
        _raw(claims)[:, : len(self.open_ids)] = _raw(self.claims)[parents]
        claims["animal"][:, len(self.open_ids) :] = chosen
        self.claims = claims
        self.open_ids = np.concatenate([self.open_ids, pieces["id"][new]])
        self.open_starts_s = np.concatenate([self.open_starts_s, pieces["start_s"][new]])

    def weigh(self, piece: int, evidence: np.ndarray) -> None:
        """Take the log likelihood of an open piece's looks for each animal. Nobody's lies between."""
        self.costs -= np.append(evidence, evidence.min() / 2)[
            self.claims["animal"][:, self.open_ids.searchsorted(piece)]
        ]

    def renumber(self, numbers: np.ndarray) -> None:
        """Call animal `a` by `numbers[a]` from the next piece on. No piece may run on across this."""
        self.holds[:, numbers] = self.holds[:, : len(numbers)].copy()

    def recombine(self, by_name: bool) -> None:
        """Merge and prune; the best hypothesis is then the first."""
        kept, used = search.recombine(self.trails, self.holds, self.costs, self.claims, by_name)
        self.trails = self.trails.take(used)
        self._keep(kept)

    def beliefs(self, piece_ids: np.ndarray) -> np.ndarray:
        """The (piece, animal) probabilities of open pieces; the last column is nobody."""
        return search.beliefs(self.costs, self.claims, self.animals)[self.open_ids.searchsorted(piece_ids)]

    def decide(self, time_s: float, running: np.ndarray) -> list[Verdict]:
        """Close the pieces that have ended and that all hypotheses agree on, or that have waited too long."""
        ended = np.ones(len(self.open_ids), bool)
        ended[self.open_ids.searchsorted(running)] = False
        for column in np.flatnonzero(ended & (self.open_starts_s < time_s - PATIENCE_S)).tolist():
            self._insist(column)
        closed = ended & (self.claims["animal"] == self.claims["animal"][0]).all(0)
        if not closed.any():
            return []
        claims, weights = self.claims.compress(closed, 1), self._weights()
        rivals = claims["rival"][(weights[:, None] * claims["swap"]).argmax(0), np.arange(claims.shape[1])]
        fields = self.open_ids[closed], self.open_starts_s[closed], claims["animal"][0], rivals
        chances = weights @ claims["doubt"], weights @ claims["swap"]
        self.claims = self.claims.compress(~closed, 1)
        self.open_ids, self.open_starts_s = self.open_ids[~closed], self.open_starts_s[~closed]
        return list(map(Verdict, *(field.tolist() for field in (*fields, *chances))))

    def _insist(self, column: int) -> None:
        """Drop the hypotheses that dispute the best one's claim, and note how likely they were."""
        claims, weights = self.claims[:, column], self._weights()
        dissent = claims["animal"] != claims["animal"][0]
        if not dissent.any():
            return
        claims["doubt"] += weights[dissent].sum() * (1 - claims["doubt"])
        swapped = weights * (dissent & (claims["animal"] != NOBODY))
        if swapped.sum() > weights @ claims["swap"]:
            claims["rival"] = claims["animal"][swapped.argmax()]
        claims["swap"] += swapped.sum() * (1 - claims["swap"])
        self._keep(np.flatnonzero(~dissent))

    def _weights(self) -> np.ndarray:
        weights = np.exp(-self.costs / TEMPERATURE)
        return weights / weights.sum()

    def _keep(self, kept: np.ndarray) -> None:
        self.holds, self.costs, self.claims = (
            self.holds.take(kept, 0),
            self.costs[kept],
            self.claims.take(kept, 0),
        )


def _first_sight(pieces: np.ndarray, first_frame: bool) -> np.ndarray:
    """The cost of each new piece being an animal not seen before, less that of its being false.

    After the first frame such a piece must earn its place, and a weak box never founds an identity.
    """
    at_once = ON_SIGHT - pieces["false_cost"] + (0 if first_frame else STRAY)
    costs = np.where(pieces["merit"] < PROMISING, at_once, ON_SIGHT + PROMISING - pieces["merit"])
    return np.where(pieces["merit"] > 0, costs, np.inf)


def _raw(records: np.ndarray) -> np.ndarray:
    """The same memory without its fields, which NumPy copies many times faster."""
    return records.view(f"V{records.itemsize}")
