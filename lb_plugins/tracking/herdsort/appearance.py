"""When to look at an animal, what the look says about who is who, and when a swap must be undone."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from lb_plugins.tracking.herdsort.gallery import NEAREST, Gallery
from lb_plugins.tracking.protocol import Embed

SOON_S, REFRESH_S = 1.0, 10.0  # Between looks at an animal that is in doubt, and at one that is not.
SURE = 0.97
CLEAR, HIDDEN = 0.25, 0.6  # Shares of a box in another: worth a look, and worth nothing.
MOST_LOOKS = 3  # At one piece, which they all see much alike.
SUSPICION_S = 20.0  # How long looks count toward undoing a swap,
RENUMBER = 6.0  # and the evidence that this takes for each animal involved.


class Appearance:
    """`support[piece]` is what the looks at an open piece add up to, for each animal."""

    def __init__(self, examples: list[np.ndarray], embed_all: bool) -> None:
        self.gallery, self._embed_all = Gallery(examples), embed_all
        self.support: dict[int, np.ndarray] = {}
        self._looks: dict[int, float] = {}
        self._looked_s = np.zeros(0)
        # Row a: how much the animal that is followed as a has lately looked like each animal.
        self._suspicion = np.zeros((0, 0))

    def look(
        self, time_s: float, frame_s: float, pieces: np.ndarray, beliefs: np.ndarray, embed: Embed
    ) -> list[tuple[int, np.ndarray]]:
        """Embed the pieces that are due, and return each one's id with its new evidence for each animal."""
        animals = beliefs.shape[1] - 1
        if not animals or not len(pieces):
            return []
        self._admit(animals)
        self._suspicion *= np.exp(-frame_s / SUSPICION_S)
        likeliest, belief = beliefs[:, :-1].argmax(1), beliefs[:, :-1].max(1)
        rows = np.flatnonzero(self._due(time_s, pieces, likeliest, belief) | self._embed_all)
        found = []
        for row, vector in zip(rows.tolist(), embed(rows) if len(rows) else (), strict=True):
            piece, cover, animal = int(pieces["id"][row]), pieces["cover"][row], int(likeliest[row])
            if belief[row] < 0.2 or cover > HIDDEN:
                continue
            weight = min(1.0, (time_s - self._looked_s[animal]) / SOON_S) * min(
                1.0, 1.25 * (1 - cover / HIDDEN)
            )
            self._looked_s[animal] = time_s
            looks = self._looks[piece] = self._looks.get(piece, 0.0) + weight
            evidence = weight / max(1.0, looks) * self.gallery.evidence(vector, animals)
            self.support[piece] = _padded(self.support.get(piece, evidence[:0]), animals) + evidence
            found.append((piece, evidence))
            if belief[row] > SURE:
                self._suspicion[animal] += evidence
                if cover <= CLEAR:
                    self.gallery.learn(animal, time_s, pieces["box"][row].copy(), vector)
        return found

    def renumbering(self) -> np.ndarray | None:
        """If the animals plainly look like each other's numbers, return each one's right number."""
        _, numbers = linear_sum_assignment(self._suspicion + np.diag(0.5 + RENUMBER * self._settled()), True)
        if (numbers == np.arange(len(numbers))).all():
            return None
        before = numbers.argsort()
        self._suspicion, self._looked_s = self._suspicion[before], self._looked_s[before]
        self.gallery.renumber(numbers)
        return numbers

    def close(self, piece: int, animal: int) -> float:
        """Forget a piece, and return the log odds that its looks give `animal` over the next best."""
        self._looks.pop(piece, None)
        support = self.support.pop(piece, ())
        if not 0 <= animal < len(support) or len(support) < 2 or animal in self.gallery.unconfirmed:
            return 0.0
        return float(support[animal] - np.delete(support, animal).max())

    def _settled(self) -> np.ndarray:
        """Whose number means something yet. One handed out at first sight does not."""
        gallery = self.gallery
        return np.array(
            [gallery.size(a) > 0 and a not in gallery.unconfirmed for a in range(len(self._looked_s))]
        )

    def _admit(self, animals: int) -> None:
        if more := animals - len(self._looked_s):
            self._looked_s = np.r_[self._looked_s, np.full(more, -np.inf)]
            self._suspicion = np.pad(self._suspicion, (0, more))

    def _due(
        self, time_s: float, pieces: np.ndarray, likeliest: np.ndarray, belief: np.ndarray
    ) -> np.ndarray:
        since_s, cover = time_s - self._looked_s[likeliest], pieces["cover"]
        lead = self._suspicion - self._suspicion.diagonal()[:, None] > 1
        suspect = lead.any(0) | lead.any(1) | ~self._settled() & self.gallery.telling
        new = np.array([0 < self.gallery.size(animal) < NEAREST for animal in likeliest.tolist()])
        spent = np.array([self._looks.get(piece, 0) >= MOST_LOOKS - 0.5 for piece in pieces["id"].tolist()])
        doubtful = ((belief < SURE) & self.gallery.telling | suspect[likeliest] | new) & ~spent
        wait_s = np.where(doubtful, SOON_S, REFRESH_S) * np.where(cover <= CLEAR, 1, 3)
        return (belief >= 0.2) & (cover < HIDDEN) & (since_s >= wait_s)


def _padded(support: np.ndarray, animals: int) -> np.ndarray:
    return np.pad(support, (0, animals - len(support)))
