import cv2
import numpy as np
import pytest

from lb_plugins.datasets.likeness import NEAR, difference, near_copies, thumbnail
from lb_plugins.demo.camera import Camera
from lb_plugins.demo.pen import simulate


@pytest.fixture(scope="module")
def frames():
    camera = Camera(simulate(3, 120, 2, 8))
    return [camera.frame(index) for index in range(0, 240, 2)]


def test_one_animal_that_moves_makes_another_picture(frames):
    here, there = frames[0].copy(), frames[0].copy()
    cv2.ellipse(here, (60, 60), (28, 12), 0, 0, 360, (200, 215, 235), -1)
    cv2.ellipse(there, (60, 80), (28, 12), 0, 0, 360, (200, 215, 235), -1)
    assert difference(thumbnail(here), thumbnail(there)) > 2 * NEAR


@pytest.mark.parametrize(
    "change",
    [
        lambda image: cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], 1),
        lambda image: cv2.resize(image, (416, 416)),
        lambda image: cv2.convertScaleAbs(cv2.flip(image, 1), alpha=0.7),
        lambda image: cv2.rotate(cv2.blur(image, (5, 1)), cv2.ROTATE_90_CLOCKWISE),
    ],
)
def test_altered_copies_are_found(frames, change):
    copies = np.array([thumbnail(change(image)) for image in frames[::10]])
    pairs = near_copies(copies, np.array([thumbnail(image) for image in frames]))
    assert set(pairs[:, 0]) == set(range(len(copies)))


def test_the_search_finds_the_pictures_that_comparing_all_pairs_does(frames):
    thumbnails = np.array([thumbnail(image) for image in frames + frames[::7]])
    near = (difference(thumbnails[:, None], thumbnails) <= NEAR) & ~np.eye(len(thumbnails), dtype=bool)
    pairs = near_copies(thumbnails)
    assert near[tuple(pairs.T)].all()
    assert set(pairs[:, 0]) == set(np.flatnonzero(near.any(1)))
