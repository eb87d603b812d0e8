"""How the simulated animals behave: they rest in heaps, wander, climb past each other and feed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

BEHAVIORS = ("lying", "standing", "eating")
LYING, STANDING, EATING = range(3)
ACTIONS = (*BEHAVIORS, "walking")
WIDTH, HEIGHT = 512, 320
TROUGH = (150, 0, 400, 30)
SHELTER = (0, 190, 130, 320)
MAX_ANIMALS = 10
_LOW, _HIGH = np.array([48.0, 58.0]), np.array([WIDTH - 48.0, HEIGHT - 46.0])
_SPEED, _TURN = 42.0, 2.5  # Pixels and radians per second.
_ELBOW_ROOM = 40.0


@dataclass(frozen=True)
class SimulatedPen:
    """The truth, as (frame, animal) arrays. An animal that walks is `standing`, as a detector sees it."""

    seed: int
    fps: float
    shelter: bool
    position: np.ndarray
    heading: np.ndarray
    behavior: np.ndarray


def simulate(
    seed: int, seconds: float, fps: float = 5, animals: int = 6, shelter: bool = False
) -> SimulatedPen:
    """Play out a pen. With `shelter`, a roof over one corner hides whoever rests there."""
    if not 1 <= animals <= MAX_ANIMALS:
        raise ValueError(f"the simulated pen holds 1 to {MAX_ANIMALS} animals, not {animals}")
    rng = np.random.default_rng(seed)
    laziness = rng.uniform(0.25, 0.75, animals)
    position = np.full((animals, 2), np.inf)
    for animal in range(animals):
        position[animal] = _free_spot(rng, position, STANDING, 70, False)
    heading = rng.uniform(-np.pi, np.pi, animals)
    goal, intent = position.copy(), rng.integers(EATING, size=animals)
    walking, until = np.zeros(animals, bool), rng.uniform(1, 12, animals)

    frames = []
    for frame in range(round(seconds * fps)):
        now = frame / fps
        for animal in np.flatnonzero(~walking & (until <= now)).tolist():
            lazy = laziness[animal]
            intent[animal] = rng.choice(3, p=[lazy, (1 - lazy) / 2, (1 - lazy) / 2])
            goal[animal] = _free_spot(rng, np.delete(goal, animal, 0), intent[animal], _ELBOW_ROOM, shelter)
            walking[animal] = True
        way = goal - position
        distance = np.hypot(*way.T)
        there = distance < 4
        wanted = np.where(there, np.where(intent == EATING, -np.pi / 2, heading), np.arctan2(*way.T[::-1]))
        turn = (wanted - heading + np.pi) % (2 * np.pi) - np.pi
        heading = heading + walking * turn.clip(-_TURN / fps, _TURN / fps)
        stride = walking * ~there * np.minimum(_SPEED / fps * np.cos(turn).clip(0) ** 2, distance)
        position = position + stride[:, None] * np.c_[np.cos(heading), np.sin(heading)]
        for animal in np.flatnonzero(walking & there & (np.abs(turn) < 0.1)).tolist():
            walking[animal] = False
            until[animal] = now + rng.uniform(*[(12, 45), (3, 10), (8, 20)][intent[animal]])
        frames.append((position, heading, np.where(walking, STANDING, intent)))
    return SimulatedPen(seed, fps, shelter, *map(np.array, zip(*frames, strict=True)))


def actions(pen: SimulatedPen) -> np.ndarray:
    """Names by frame and animal, with walking told from standing. Empty for turning on the spot."""
    speed = np.linalg.norm(np.gradient(pen.position, axis=0), axis=2) * pen.fps
    still = (speed == 0) & (np.gradient(pen.heading, axis=0) == 0)
    posed = still | (pen.behavior != STANDING)
    return np.select([posed, speed > 15], [np.take(BEHAVIORS, pen.behavior), "walking"], "")


def action_bouts(pen: SimulatedPen) -> Iterator[tuple[int, str, list[int]]]:
    """Each bout's animal, action and frames."""
    for animal, own in enumerate(actions(pen).T.tolist()):
        for action, frames in groupby(range(len(own)), own.__getitem__):
            if action:
                yield animal, action, list(frames)


def _free_spot(
    rng: np.random.Generator, taken: np.ndarray, intent: int, room: float, shelter: bool
) -> np.ndarray:
    """Somewhere to go that is `room` from the others. Animals like to lie against each other."""
    spots = rng.uniform(_LOW, _HIGH, (64, 2))
    if intent == EATING:
        spots[:] = np.c_[
            rng.uniform(TROUGH[0] + 15, TROUGH[2] - 15, len(spots)), np.full(len(spots), _LOW[1])
        ]
    elif intent == LYING and shelter and rng.random() < 0.3:
        spots[:8] = rng.uniform([_LOW[0], SHELTER[1] + 40], [SHELTER[2] - 40, _HIGH[1]], (8, 2))
    elif intent == LYING and len(taken):
        spots[:4] = (taken[rng.integers(len(taken))] + rng.normal(0, room, (4, 2))).clip(_LOW, _HIGH)
    clearance = np.linalg.norm(spots[:, None] - taken, axis=2).min(1, initial=room)
    return spots[clearance.argmax()]
