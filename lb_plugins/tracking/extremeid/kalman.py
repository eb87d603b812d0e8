"""Deep SORT's constant-velocity Kalman filter over x, y, aspect and height, for many tracks at once.

The four coordinates are independent, so a state is (5, 4): their values and rates, and three covariances.
"""

import numpy as np

VALUE, RATE, VALUE_VARIANCE, COVARIANCE, RATE_VARIANCE = range(5)


def to_measurements(boxes: np.ndarray) -> np.ndarray:
    sides = boxes[:, 2:] - boxes[:, :2]
    return np.column_stack([boxes[:, :2] + sides / 2, sides[:, 0] / sides[:, 1], sides[:, 1]])


def to_boxes(states: np.ndarray) -> np.ndarray:
    values = states[:, VALUE]
    half = np.column_stack([values[:, 2] * values[:, 3], values[:, 3]]) / 2
    return np.hstack([values[:, :2] - half, values[:, :2] + half])


def _variance(values: np.ndarray, of_height: float, of_aspect: float) -> np.ndarray:
    return (values[:, 3:] * [of_height, of_height, 0, of_height] + [0, 0, of_aspect, 0]) ** 2


def start(measurements: np.ndarray) -> np.ndarray:
    zeros = np.zeros_like(measurements)
    variances = _variance(measurements, 1 / 10, 0.01), zeros, _variance(measurements, 1 / 16, 1e-5)
    return np.stack([measurements, zeros, *variances], 1)


def predict(states: np.ndarray) -> np.ndarray:
    """One frame on."""
    x, v, xx, xv, vv = states.swapaxes(0, 1)
    xx = xx + 2 * xv + vv + _variance(x, 1 / 20, 0.01)
    return np.stack([x + v, v, xx, xv + vv, vv + _variance(x, 1 / 160, 1e-5)], 1)


def _spread(states: np.ndarray) -> np.ndarray:
    return states[:, VALUE_VARIANCE] + _variance(states[:, VALUE], 1 / 20, 0.1)


def squared_mahalanobis(states: np.ndarray, measurements: np.ndarray) -> np.ndarray:
    """(track, measurement)."""
    return ((measurements - states[:, None, VALUE]) ** 2 / _spread(states)[:, None]).sum(2)


def correct(states: np.ndarray, measurements: np.ndarray) -> np.ndarray:
    x, _, xx, xv, _ = states.swapaxes(0, 1)
    spread = _spread(states)
    return (
        states
        + np.stack([xx * (measurements - x), xv * (measurements - x), -xx * xx, -xx * xv, -xv * xv], 1)
        / spread[:, None]
    )
