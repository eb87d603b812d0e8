"""How a penned animal's box moves, and how often it goes unseen.

An interacting multiple-model Kalman filter over the box's center and size, with three gaits. Lengths are
in body lengths (the mean of the box's sides) and times in seconds. A cost is a negative log probability.
"""

import math

import numpy as np

from lb_plugins.ops.jit import helper

Record = np.void

# Resting, shifting about, walking.
GAITS = 3
SPEED = np.array([[0.006, 0.008], [0.07, 0.10], [0.42, 0.30]])  # Typical rate of change of center and size.
PERSISTENCE_S = np.array([[0.4, 0.4], [0.7, 0.6], [1.3, 0.6]])  # How long those rates last.
GAIT_S = np.array([25.0, 5.0, 4.0])  # How long a gait lasts, before the next is drawn from NEXT_GAIT.
NEXT_GAIT = np.array([0.3, 0.4, 0.3])
WIDEST = np.array([2.0, 0.28])  # Uncertainty of center and size stops growing here: the pen is closed.
EDGE_NOISE = 0.03  # Of the box's side, in clear view.
TAILS = 8.0  # Degrees of freedom of the Student-t errors.
JOLT = np.array([0.003, 0.01, 0.03])  # Chance per box of a sudden turn or change of posture,
JOLT_REACH = np.array([0.2, 0.3])  # and how far it moves the center and the size.
TWO_IN_ONE = 0.02  # Chance that a box has grown to take in a neighbor,
TWO_IN_ONE_REACH = 0.15  # and by how much at an edge.

MOTION = np.dtype(
    [
        ("time_s", "f8"),
        ("cover", "f8"),
        ("gait", "f8", GAITS),
        # Per gait and for each of x, y, width and height: value, rate, and their three covariances.
        ("moments", "f8", (GAITS, 4, 5)),
    ],
    align=True,
)
VALUE, RATE, VALUE_VARIANCE, COVARIANCE, RATE_VARIANCE = range(5)


@helper
def body_length(box: np.ndarray) -> float:
    return (box[2] - box[0] + box[3] - box[1]) / 2


@helper
def _measured(box: np.ndarray, cover: float, k: int) -> tuple[float, float]:
    """Coordinate k of a box, and its variance."""
    low, high = box[k % 2], box[k % 2 + 2]
    edge = EDGE_NOISE * (1 + cover) * (0.75 * (high - low) + 0.25 * body_length(box))
    return ((low + high) / 2, edge**2 / 2) if k < 2 else (high - low, 2 * edge**2)


@helper
def start(motion: Record, time_s: float, box: np.ndarray, cover: float) -> None:
    """Fill in `motion` from a first box. `cover` is the share of it that lies in another box."""
    motion["time_s"], motion["cover"] = time_s, cover
    for gait in range(GAITS):
        motion["gait"][gait] = NEXT_GAIT[gait]
        _start_gait(motion, gait, box, cover)


@helper
def _start_gait(motion: Record, gait: int, box: np.ndarray, cover: float) -> None:
    for k in range(4):
        m = motion["moments"][gait, k]
        m[VALUE], m[VALUE_VARIANCE] = _measured(box, cover, k)
        m[RATE], m[COVARIANCE], m[RATE_VARIANCE] = 0, 0, (SPEED[gait, k // 2] * body_length(box)) ** 2


@helper
def estimate(motion: Record, k: int, moment: int) -> float:
    """The value or rate of coordinate k, averaged over the gaits."""
    total = 0.0
    for gait in range(GAITS):
        total += motion["gait"][gait] * motion["moments"][gait, k, moment]
    return total


@helper
def predict(before: Record, time_s: float, after: Record) -> None:
    """Fill in `after` in one leap, so that a hidden animal may still be lying exactly where it was."""
    dt = time_s - before["time_s"]
    length = (estimate(before, 2, VALUE) + estimate(before, 3, VALUE)) / 2
    after["time_s"], after["cover"] = time_s, before["cover"]
    stay = (math.exp(-dt / GAIT_S[0]), math.exp(-dt / GAIT_S[1]), math.exp(-dt / GAIT_S[2]))
    old = before["moments"]
    for gait in range(GAITS):
        came = (
            before["gait"][0] * ((1 - stay[0]) * NEXT_GAIT[gait] + stay[0] * (gait == 0)),
            before["gait"][1] * ((1 - stay[1]) * NEXT_GAIT[gait] + stay[1] * (gait == 1)),
            before["gait"][2] * ((1 - stay[2]) * NEXT_GAIT[gait] + stay[2] * (gait == 2)),
        )
        total = after["gait"][gait] = came[0] + came[1] + came[2] + 1e-300
        for k in range(4):
            x = v = xx = xv = vv = 0.0
            for source in range(GAITS):
                x += came[source] / total * old[source, k, VALUE]
                v += came[source] / total * old[source, k, RATE]
            for source in range(GAITS):
                dx, dv = old[source, k, VALUE] - x, old[source, k, RATE] - v
                xx += came[source] / total * (old[source, k, VALUE_VARIANCE] + dx * dx)
                xv += came[source] / total * (old[source, k, COVARIANCE] + dx * dv)
                vv += came[source] / total * (old[source, k, RATE_VARIANCE] + dv * dv)
            # The rate is an Ornstein–Uhlenbeck process, and the value its integral.
            tau, q = PERSISTENCE_S[gait, k // 2], (SPEED[gait, k // 2] * length) ** 2
            a = math.exp(-dt / tau)
            b = tau * (1 - a)
            grown = xx + 2 * b * xv + b * b * vv + q * tau * tau * (2 * dt / tau - 3 + 4 * a - a * a)
            shrink = min(1.0, (WIDEST[k // 2] * length) ** 2 / grown)
            m = after["moments"][gait, k]
            m[VALUE], m[RATE], m[VALUE_VARIANCE] = x + b * v, a * v, grown * shrink
            m[COVARIANCE] = (a * (xv + b * vv) + q * tau * (1 - a) ** 2) * shrink
            m[RATE_VARIANCE] = a * a * vv + q * (1 - a * a)


@helper
def _densities(predicted: Record, gait: int, box: np.ndarray, cover: float) -> tuple[float, float, float]:
    """The density of `box` as this animal alone, and as it with a neighbor; and how far off the box is."""
    m, length = predicted["moments"][gait], body_length(box)
    distance, volume = 0.0, 1.0
    for k in range(4):
        z, noise = _measured(box, cover, k)
        distance += (z - m[k, VALUE]) ** 2 / (m[k, VALUE_VARIANCE] + noise)
        volume *= (m[k, VALUE_VARIANCE] + noise) / length**2
    alone = (
        (1 + 2 / TAILS) / (4 * math.pi**2 * math.sqrt(volume)) * (1 + distance / TAILS) ** (-TAILS / 2 - 2)
    )
    shared = TWO_IN_ONE
    for edge in range(4):
        k, side = edge % 2, edge // 2 * 2 - 1
        outward = (side * (box[edge] - m[k, VALUE]) - m[k + 2, VALUE] / 2) / length
        variance = m[k, VALUE_VARIANCE] + m[k + 2, VALUE_VARIANCE] / 4 + 2 * _measured(box, cover, k)[1]
        variance /= length**2
        in_place = math.exp(-(outward**2) / (2 * variance)) / math.sqrt(2 * math.pi * variance)
        reach = TWO_IN_ONE_REACH + math.sqrt(variance)
        shared *= 0.6 * in_place + (0.4 * math.exp(-outward / reach) / reach if outward > 0 else 0.0)
    return (1 - TWO_IN_ONE) * alone + 1e-100, shared, distance


@helper
def _jolt_density(predicted: Record, box: np.ndarray) -> float:
    total, length = 0.0, body_length(box)
    for gait in range(GAITS):
        m, density = predicted["moments"][gait], predicted["gait"][gait] * JOLT[gait]
        for part in range(2):
            spread = (JOLT_REACH[part] * length) ** 2 + m[2 * part, VALUE_VARIANCE]
            distance = 0.0
            for k in range(2 * part, 2 * part + 2):
                distance += (_measured(box, 0.0, k)[0] - m[k, VALUE]) ** 2 / spread
            density *= length**2 / (2 * math.pi * spread) / (1 + distance / 4) ** 3
        total += density
    return total


@helper
def fit_cost(predicted: Record, box: np.ndarray, cover: float) -> float:
    """The cost of seeing the predicted animal as `box`."""
    total = _jolt_density(predicted, box)
    for gait in range(GAITS):
        alone, shared, _ = _densities(predicted, gait, box, cover)
        total += predicted["gait"][gait] * (alone + shared)
    return -math.log(total)


@helper
def out_of_reach(predicted: Record, box: np.ndarray) -> bool:
    """A quick test for boxes so far off that `fit_cost` need not be asked."""
    m = predicted["moments"][GAITS - 1]
    squared = ((box[0] + box[2]) / 2 - m[0, VALUE]) ** 2 + ((box[1] + box[3]) / 2 - m[1, VALUE]) ** 2
    return squared > 4 * body_length(box) ** 2 + 25 * (m[0, VALUE_VARIANCE] + m[1, VALUE_VARIANCE])


@helper
def correct(predicted: Record, box: np.ndarray, cover: float) -> float:
    """Update a prediction with `box`, the less the likelier it is to hold two animals; return `fit_cost`."""
    total, explained, jolt = 0.0, 0.0, _jolt_density(predicted, box)
    for gait in range(GAITS):
        alone, shared, distance = _densities(predicted, gait, box, cover)
        explained += predicted["gait"][gait] * alone
        predicted["gait"][gait] *= alone + shared
        total += predicted["gait"][gait]
        for k in range(4):
            m = predicted["moments"][gait, k]
            z, noise = _measured(box, cover, k)
            noise *= max(1.0, (TAILS + distance) / (TAILS + 4))
            error, gain = z - m[VALUE], alone / (alone + shared) / (m[VALUE_VARIANCE] + noise)
            xx, xv = m[VALUE_VARIANCE], m[COVARIANCE]
            m[VALUE] += gain * xx * error
            m[RATE] += gain * xv * error
            m[VALUE_VARIANCE] -= gain * xx * xx
            m[COVARIANCE] -= gain * xx * xv
            m[RATE_VARIANCE] -= gain * xv * xv
    if jolt > explained:  # The fastest gait starts afresh from this box, and the next ones will judge it.
        _start_gait(predicted, np.intp(GAITS - 1), box, cover)
    predicted["gait"][GAITS - 1] += jolt
    for gait in range(GAITS):
        predicted["gait"][gait] /= total + jolt
    predicted["cover"] = cover
    return -math.log(total + jolt)


@helper
def still_unseen(cover: float, seconds: float, frame_s: float) -> float:
    """The chance that an animal, once seen, is then missed in every frame for `seconds`.

    It is the sum of a stray miss, a spell behind a neighbor, and a long absence.
    """
    if seconds < frame_s / 2:
        return 1.0
    beyond, onset = max(0.0, seconds - frame_s), min(frame_s, 1.0)
    return (
        0.02 * 0.1 ** (beyond / frame_s)
        + onset * (0.005 + 0.35 * cover**2) * math.exp(-beyond / 2.5)
        + onset * (0.003 + 0.01 * cover) / (1 + beyond / 15) ** 1.5
    )
