"""What each animal looks like, and how much a look at one is worth."""

from collections import deque

import numpy as np

from lb_plugins.boxes import iou

EXAMPLES = 24  # Per animal, besides any that were given.
LASTING = 6  # The first few are never replaced.
NEAREST = 3
FEWEST_PAIRS = 6
STRONGEST = 5.0  # No one look counts for more, in log odds.
PAIR_S = 30.0


class Gallery:
    """Examples of each animal, as unit vectors.

    Networks differ in what a given similarity means, and a poor one sees mostly the floor. So the scale is
    learned from the recording: two looks at one animal that has moved between them, against looks at two.
    """

    def __init__(self, given: list[np.ndarray]) -> None:
        self._examples = {animal: list(vectors) for animal, vectors in enumerate(given)}
        self._given = {animal: len(vectors) for animal, vectors in enumerate(given)}
        self._last: dict[int, tuple[float, np.ndarray, np.ndarray]] = {}
        self._same: deque[float] = deque(maxlen=300)
        self._different: deque[float] = deque(maxlen=300)
        self._rng = np.random.default_rng(0)
        self._slope = self._typical = 0.0
        for animal, vectors in enumerate(given):
            self._same.extend(np.einsum("ij,ij->i", vectors[1:], vectors[:-1])[:FEWEST_PAIRS])
            self._different.extend(other[0] @ vectors[0] for other in given[:animal])
        self._calibrate(1)

    @property
    def telling(self) -> bool:
        """Whether looks have proved to tell the animals apart."""
        return self._slope > 0

    def size(self, animal: int) -> int:
        return len(self._examples.get(animal, ()))

    def evidence(self, vector: np.ndarray, animals: int) -> np.ndarray:
        """The log likelihood of the look for each animal: 0 for the best, and negative for the others."""
        similarities = self._similarities(vector, animals)
        return np.maximum(self._slope * (similarities - similarities.max()), -STRONGEST)

    def learn(self, animal: int, time_s: float, box: np.ndarray, vector: np.ndarray) -> None:
        """Take a clear look at an animal that tracking is sure of, and keep it unless it fits another."""
        last_s, last_box, last_vector = self._last.get(animal, (-np.inf, box, vector))
        self._last[animal] = time_s, box, vector
        moved = iou(box[None], last_box[None])[0, 0] < 0.5
        if moved and time_s - last_s < PAIR_S:
            self._same.append(vector @ last_vector)
            self._different.extend(vector @ seen[2] for other, seen in self._last.items() if other != animal)
            self._calibrate(FEWEST_PAIRS)
        examples = self._examples.setdefault(animal, [])
        if examples and self._similarities(vector, max(self._examples) + 1).argmax() != animal:
            return
        given = self._given.get(animal, 0)
        if len(examples) < given + EXAMPLES:
            if moved or len(examples) < NEAREST or time_s - last_s > PAIR_S:
                examples.append(vector)
        elif self._rng.random() < (0.3 if moved else 0.02):
            examples[self._rng.integers(given + LASTING, len(examples))] = vector

    def renumber(self, numbers: np.ndarray) -> None:
        """The animal that was followed as `a` is `numbers[a]`. The examples were right all along."""
        self._last = {int(numbers[animal]): seen for animal, seen in self._last.items()}

    def _similarities(self, vector: np.ndarray, animals: int) -> np.ndarray:
        similarities = np.full(animals, self._typical)  # An animal with no examples may look like anything.
        for animal, examples in self._examples.items():
            if examples:
                similarities[animal] = np.sort(np.array(examples) @ vector)[-NEAREST:].mean()
        return similarities

    def _calibrate(self, fewest: int) -> None:
        """Linear discriminant analysis, on quartiles because some pairs straddle a swap."""
        if len(self._same) < fewest or not self._different:
            return
        same, different = (np.percentile(pairs, [25, 50, 75]) for pairs in (self._same, self._different))
        apart = same[1] - different[1]
        variance = ((same[2] - same[0]) ** 2 + (different[2] - different[0]) ** 2) / (2 * 1.35**2)
        self._slope = apart / (variance + (apart / 4) ** 2) if apart > 0 and apart**2 > variance else 0.0
        self._typical = (same[1] + different[1]) / 2
