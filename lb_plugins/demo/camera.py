"""What an overhead camera sees of the simulated pen, and where each animal truly is in that picture."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from lb_plugins.demo.pen import HEIGHT, LYING, SHELTER, TROUGH, WIDTH, SimulatedPen
from lb_plugins.video.writer import write_video

# An animal is ellipses: forward, sideways, half length, half width, brightness. One list per behavior.
_BODIES = np.array(
    [
        [(19, 20, 3, 9, 0.7), (11, 21, 3, 9, 0.7), (-15, 21, 3, 9, 0.7), (-23, 19, 3, 9, 0.7),
         (31, 5, 10, 9, 0.85), (0, 0, 31, 18, 1.0)],
        [(0, 0, 33, 15, 0.25), (32, 9, 4, 5, 0.6), (32, -9, 4, 5, 0.6), (43, 0, 4, 4, 0.55),
         (34, 0, 9, 7, 0.9), (0, 0, 30, 12, 1.0)],
        [(0, 0, 33, 15, 0.25), (29, 11, 3, 7, 0.45), (29, -11, 3, 7, 0.45), (32, 0, 3, 4, 0.4),
         (30, 0, 6, 7, 0.45), (0, 0, 29, 13, 1.0)],
    ]
)  # fmt: skip
_MARKS = [
    [(0, 0, 20, 4)],
    [(14, 0, 6, 7), (-14, 0, 6, 7)],
    [(0, 0, 8, 9)],
    [(-13, 0, 3, 9), (0, 0, 3, 10), (13, 0, 3, 9)],
    [(-14, 0, 10, 7)],
]
_PAINTS = [
    (200, 70, 30), (40, 40, 205), (50, 150, 40), (30, 30, 30), (170, 40, 160),
    (20, 200, 235), (190, 180, 20), (20, 110, 240), (250, 250, 250), (30, 70, 110),
]  # fmt: skip
_COATS = [(175, 180, 235), (200, 215, 235), (135, 165, 215)]


class Camera:
    """Draws BGR frames. Each animal has its own paint mark; size, floor and light come from the seed."""

    def __init__(self, pen: SimulatedPen) -> None:
        rng = np.random.default_rng([pen.seed, 1])
        self.pen = pen
        self.size: np.ndarray = rng.uniform(0.92, 1.08, int(pen.behavior.shape[1]))
        mottle = cv2.resize(rng.normal(0, 7, (20, 32)), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
        floor = rng.uniform(95, 125) + rng.uniform(-8, 8, 3) + mottle[..., None]
        floor[:, ::16] -= 14
        self.floor = floor.clip(0, 255).astype(np.uint8)
        cv2.rectangle(self.floor, TROUGH[:2], TROUGH[2:], (70, 150, 175), -1)
        cv2.rectangle(self.floor, TROUGH[:2], TROUGH[2:], (60, 60, 60), 2)

    def frames(self) -> Iterator[np.ndarray]:
        return (self.frame(index) for index in range(len(self.pen.behavior)))

    def frame(self, index: int) -> np.ndarray:
        image = self.floor.copy()
        for animal in self._bottom_to_top(index):
            coat = np.array(_COATS[animal % len(_COATS)])
            for *shape, brightness in _BODIES[self.pen.behavior[index, animal]]:
                self._ellipse(image, index, animal, shape, tuple(coat * brightness), cv2.LINE_AA)
            for mark in _MARKS[animal % len(_MARKS)]:
                self._ellipse(image, index, animal, mark, _PAINTS[animal], cv2.LINE_AA)
        if self.pen.shelter:
            cv2.rectangle(image, SHELTER[:2], SHELTER[2:], (75, 85, 70), -1)
        return image

    def boxes(self) -> np.ndarray:
        """(frame, animal, xyxy) around each whole animal, hidden parts included."""
        forward, sideways, length, width, _ = np.moveaxis(_BODIES[self.pen.behavior], -1, 0)
        cos, sin = np.cos(self.pen.heading)[..., None], np.sin(self.pen.heading)[..., None]
        center = np.stack([forward * cos - sideways * sin, forward * sin + sideways * cos], -1)
        reach = np.stack([np.hypot(length * cos, width * sin), np.hypot(length * sin, width * cos)], -1)
        extent = np.concatenate([(center - reach).min(2), (center + reach).max(2)], -1)
        return (np.tile(self.pen.position, 2) + extent * self.size[:, None]).clip(0, [WIDTH, HEIGHT] * 2)

    def visibility(self, index: int) -> np.ndarray:
        """The share of each animal that neither another animal nor the shelter hides."""
        on_top, whole = np.zeros((HEIGHT, WIDTH), np.uint8), np.zeros(len(self.size))
        for animal in self._bottom_to_top(index):
            for *shape, _ in _BODIES[self.pen.behavior[index, animal]]:
                self._ellipse(on_top, index, animal, shape, (animal + 1,), cv2.LINE_8)
            whole[animal] = np.count_nonzero(on_top == animal + 1)
        if self.pen.shelter:
            cv2.rectangle(on_top, SHELTER[:2], SHELTER[2:], (0,), -1)
        return np.array([np.count_nonzero(on_top == animal + 1) for animal in range(len(whole))]) / whole

    def _bottom_to_top(self, index: int) -> list[int]:
        return np.argsort(self.pen.behavior[index] != LYING, kind="stable").tolist()

    def _ellipse(
        self,
        image: np.ndarray,
        index: int,
        animal: int,
        shape: Sequence[float],
        color: tuple[float, ...],
        line: int,
    ) -> None:
        forward, sideways, length, width = np.array(shape) * self.size[animal]
        heading = self.pen.heading[index, animal]
        center = complex(*self.pen.position[index, animal]) + complex(forward, sideways) * np.exp(
            1j * heading
        )
        outline = (center.real, center.imag), (2 * length, 2 * width), np.degrees(heading)
        cv2.ellipse(image, outline, color, -1, line)


def film(pen: SimulatedPen, path: Path) -> Path:
    frames = ((index / pen.fps, image) for index, image in enumerate(Camera(pen).frames()))
    write_video(path, frames, (WIDTH, HEIGHT), pen.fps)
    return path
