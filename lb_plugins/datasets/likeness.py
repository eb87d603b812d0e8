"""Finds near copies among pictures.

All frames of a fixed camera share a background, so a mean over the picture, as SSIM takes, calls them alike
even when an animal has moved. Here two pictures differ by as much as their most different part does.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

NEAR = 0.45
"""The largest `difference` between near copies."""

_SIDE, _CELLS = 48, 16
_LEVELS = 32  # Of a thumbnail, to one standard deviation of the picture's brightness.
_FLATTEST = 4
_AXES, _CANDIDATES, _BATCH = 24, 8, 512


def thumbnail(image: np.ndarray) -> np.ndarray:
    """What is compared of a BGR picture: (48, 48) bytes, whatever its size, brightness and contrast."""
    gray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)
    small = cv2.resize(gray, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    standard = (small - small.mean()) / max(small.std(), _FLATTEST)
    return (128 + _LEVELS * standard).round().clip(0, 255).astype(np.uint8)


def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between thumbnails, which broadcast: that of the worst of 16 × 16 cells, in standard deviations."""
    return _cells(np.abs(a.astype(np.int16) - b)).max(-1)


def near_copies(thumbnails: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """(pairs, 2) indices: a thumbnail, and a near copy of it in `among`, or else among the other thumbnails.

    Mirror images and quarter turns count. Only each thumbnail's few nearest are compared,
    which keeps the time near to linear: a picture with hundreds of copies is paired with some of them.
    """
    others = thumbnails if among is None else among
    found = [np.zeros((0, 2), int)]
    if not len(thumbnails) or not len(others):
        return found[0]
    cells = np.concatenate([_cells(others[at : at + _BATCH]) for at in range(0, len(others), _BATCH)])
    sample = cells[:: len(cells) // 1000 + 1]
    with threadpool_limits(1):  # Beside a training run, threads that wait for each other take seconds.
        axes = np.linalg.svd(sample - sample.mean(0), full_matrices=False)[2][:_AXES].T
    tree, ranks = KDTree(np.einsum("nc,ca->na", cells, axes)), range(1, min(_CANDIDATES, len(others)) + 1)
    for start in range(0, len(thumbnails), _BATCH):
        batch = thumbnails[start : start + _BATCH]
        for view in _turns(batch):
            own = _cells(view)
            nearest = tree.query(np.einsum("nc,ca->na", own, axes), ranks, eps=2)[1]
            rows, columns = np.nonzero(np.abs(own[:, None] - cells[nearest]).max(-1) <= NEAR)
            partners = nearest[rows, columns]
            found.append(np.c_[start + rows, partners][difference(view[rows], others[partners]) <= NEAR])
    pairs = np.unique(np.concatenate(found), axis=0)
    return pairs[pairs[:, 0] != pairs[:, 1]] if among is None else pairs


def _turns(thumbnails: np.ndarray) -> Iterator[np.ndarray]:
    for view in (thumbnails, thumbnails[..., ::-1]):
        for quarters in range(4):
            yield np.rot90(view, quarters, (-2, -1))


def _cells(thumbnails: np.ndarray) -> np.ndarray:
    step = _SIDE // _CELLS
    rows = np.add.reduce([thumbnails[..., at::step, :] for at in range(step)], dtype=np.float32)
    sums = np.add.reduce([rows[..., at::step] for at in range(step)])
    return sums.reshape(*thumbnails.shape[:-2], _CELLS**2) / (step**2 * _LEVELS)
