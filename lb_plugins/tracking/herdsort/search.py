"""The inner loops of the search over who is who; `hypotheses.py` describes the arrays."""

import math

import numpy as np

from lb_plugins.ops.jit import helper, kernel
from lb_plugins.tracking.herdsort import motion
from lb_plugins.tracking.herdsort.motion import MOTION, RATE, VALUE

BEAM = 1000  # The most hypotheses kept,
REACH = 20.0  # and how much more than the best they may cost.
ANYWHERE = 14.0  # An animal may turn up anywhere at this cost, so that no mistake is forever.
TEMPERATURE = 1.5  # Errors in successive boxes are not independent, so costs overstate what is known.
NOBODY = -1

TRAIL = np.dtype([("piece", "i8"), ("row", "i8"), ("paid", "f8"), ("motion", MOTION)], align=True)
CLAIM = np.dtype([("animal", "i2"), ("rival", "i2"), ("doubt", "f4"), ("swap", "f4")], align=True)


@kernel
def advance(
    trails: np.ndarray,
    predicted: np.ndarray,
    holds: np.ndarray,
    costs: np.ndarray,
    pieces: np.ndarray,
    new: np.ndarray,
    time_s: float,
    frame_s: float,
) -> np.ndarray:
    """Follow each trail along its piece, or charge it for going unseen.

    Returns the (new piece, trail) cost of continuing that trail, less that of calling the piece false.
    """
    changes, links = np.zeros(len(trails)), np.full((len(new), len(trails)), np.inf)
    for index in range(1, len(trails)):
        trail, ahead = trails[index], predicted[index]
        motion.predict(trail["motion"], time_s, ahead)
        row = -1
        for j in range(len(pieces) if trail["row"] >= 0 else 0):
            if pieces[j]["id"] == trail["piece"]:
                row = j
        trail["row"] = row
        cover, away_s = trail["motion"]["cover"], time_s - trail["motion"]["time_s"]
        unseen = motion.still_unseen(cover, away_s, frame_s)
        back = -math.log(max(motion.still_unseen(cover, away_s - frame_s, frame_s) - unseen, unseen * 1e-3))
        if row >= 0:
            fit = motion.correct(ahead, pieces[row]["box"], pieces[row]["cover"])
            changes[index] = min(fit, ANYWHERE) + back - pieces[row]["false_cost"]
            _copy_motion(ahead, trail["motion"])
            continue
        changes[index] = -math.log(unseen) - trail["paid"]
        trail["paid"] = -math.log(unseen)
        for n in range(len(new)):
            piece, fit = pieces[new[n]], ANYWHERE
            if not motion.out_of_reach(ahead, piece["box"]):
                fit = min(fit, motion.fit_cost(ahead, piece["box"], piece["cover"]))
            links[n, index] = fit + back - trail["paid"] - piece["false_cost"]
    for h in range(len(holds)):
        for animal in range(holds.shape[1]):
            costs[h] += changes[holds[h, animal]]
    return links


@helper
def _copy_motion(source: motion.Record, target: motion.Record) -> None:
    target["time_s"], target["cover"] = source["time_s"], source["cover"]
    for gait in range(motion.GAITS):
        target["gait"][gait] = source["gait"][gait]
        for k in range(4):
            for moment in range(5):
                target["moments"][gait, k, moment] = source["moments"][gait, k, moment]


@kernel
def branch(
    holds: np.ndarray, costs: np.ndarray, links: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give each new piece in turn to each free animal, or to nobody, and keep the best hypotheses.

    Returns their parents, their costs, and the (hypothesis, new piece) animal chosen. Animals not yet seen
    are interchangeable, so only the first is tried.
    """
    animals = holds.shape[1]
    parents, chosen = np.arange(len(holds)), np.full((len(holds), len(links)), NOBODY)
    taken = np.zeros(animals + 1, np.bool_)
    for n in range(len(links)):
        options, totals = np.empty(len(costs) * (animals + 1), np.int64), np.empty(len(costs) * (animals + 1))
        count, best = 0, np.inf
        for h in range(len(costs)):
            for earlier in range(n):
                taken[chosen[h, earlier]] = True
            options[count], totals[count], tried_unseen = h * (animals + 1), costs[h], False
            count, best = count + 1, min(best, costs[h])
            for animal in range(animals):
                trail = holds[parents[h], animal]
                if taken[animal] or (trail == 0 and tried_unseen):
                    continue
                tried_unseen |= trail == 0
                total = costs[h] + links[n, trail]
                if total < best + REACH:
                    options[count], totals[count] = h * (animals + 1) + animal + 1, total
                    count, best = count + 1, min(best, total)
            for earlier in range(n):
                taken[chosen[h, earlier]] = False
        order = np.argsort(totals[:count], kind="mergesort")
        kept = min(BEAM, count)
        while totals[order[kept - 1]] > best + REACH:
            kept -= 1
        before, chosen_before = parents, chosen
        parents, costs, chosen = (
            np.empty(kept, np.int64),
            np.empty(kept),
            np.empty((kept, len(links)), np.int64),
        )
        for k in range(kept):
            h = options[order[k]] // (animals + 1)
            parents[k], costs[k] = before[h], totals[order[k]]
            for earlier in range(n):
                chosen[k, earlier] = chosen_before[h, earlier]
            chosen[k, n] = options[order[k]] % (animals + 1) - 1
    return parents, costs, chosen


@kernel
def sprout(
    trails: np.ndarray,
    predicted: np.ndarray,
    holds: np.ndarray,
    chosen: np.ndarray,
    pieces: np.ndarray,
    motions: np.ndarray,
    new: np.ndarray,
    sprouts: np.ndarray,
) -> int:
    """Fill `sprouts` with a trail for each link that was chosen, point `holds` at them, and count them."""
    made, count = np.zeros((len(new), len(trails)), np.int64), 0
    for h in range(len(holds)):
        for n in range(len(new)):
            animal = chosen[h, n]
            if animal == NOBODY:
                continue
            old, piece = holds[h, animal], pieces[new[n]]
            if not made[n, old]:
                made[n, old], trail = len(trails) + count, sprouts[count]
                count += 1
                trail["piece"], trail["row"], trail["paid"] = piece["id"], new[n], 0
                if old:
                    _copy_motion(predicted[old], trail["motion"])
                    motion.correct(trail["motion"], piece["box"], piece["cover"])
                else:
                    _copy_motion(motions[new[n]], trail["motion"])
            holds[h, animal] = made[n, old]
    return count


@helper
def _alike(a: motion.Record, b: motion.Record) -> bool:
    tolerance = 0.012 * (motion.estimate(a, 2, VALUE) + motion.estimate(a, 3, VALUE)) / 2
    for k in range(4):
        apart = abs(motion.estimate(a, k, VALUE) - motion.estimate(b, k, VALUE))
        if apart + 0.5 * abs(motion.estimate(a, k, RATE) - motion.estimate(b, k, RATE)) > tolerance * (
            1 + k // 2
        ):
            return False
    return abs(a["gait"][0] - b["gait"][0]) < 0.25


@kernel
def recombine(
    trails: np.ndarray, holds: np.ndarray, costs: np.ndarray, claims: np.ndarray, by_name: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Fold together hypotheses that no later box can tell apart, noting the doubt in the one that is kept.

    Those that differ only in the animals' numbers count as such, unless `by_name` says that appearance may
    yet decide. Returns the hypotheses to keep, best first, and the trails that `holds` now indexes.
    """
    order = np.argsort(costs, kind="mergesort")
    renamed, used, trail_count = np.full(len(trails), -1), np.zeros(len(trails), np.int64), 1
    renamed[0] = 0
    kept, keys, count = np.empty(len(order), np.int64), np.empty(len(order), np.uint64), 0
    best = costs[order[0]]
    for h in order:
        costs[h] -= best
        if costs[h] > REACH:
            break
        key = np.uint64(0)
        for animal in range(holds.shape[1]):
            trail = holds[h, animal]
            if renamed[trail] < 0:
                renamed[trail] = trail_count
                for known in range(1, trail_count):
                    twin = trails[used[known]]
                    if twin["piece"] == trails[trail]["piece"] and _alike(
                        twin["motion"], trails[trail]["motion"]
                    ):
                        renamed[trail] = known
                        break
                else:
                    used[trail_count] = trail
                    trail_count += 1
            holds[h, animal] = renamed[trail]
            key += _scramble(renamed[trail] + (animal << 32) * by_name)
        for k in range(count):
            if keys[k] == key:
                _absorb(holds, costs, claims, kept[k], h)
                break
        else:
            kept[count], keys[count] = h, key
            count += 1
    return kept[:count], used[:trail_count]


@helper
def _scramble(number: int) -> np.uint64:
    """SplitMix64's finalizer, so that a sum of these identifies a set."""
    x = np.uint64(number) + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@helper
def _absorb(holds: np.ndarray, costs: np.ndarray, claims: np.ndarray, keeper: int, other: int) -> None:
    """An animal that the two leave on different trails may have been swapped, where they first differ."""
    share = 1 / (1 + math.exp((costs[other] - costs[keeper]) / TEMPERATURE))
    costs[keeper] += TEMPERATURE * math.log(1 - share)
    noted = np.zeros(holds.shape[1], np.bool_)
    for column in range(claims.shape[1]):
        mine, theirs = claims[keeper, column], claims[other, column]
        animal = mine["animal"]
        differ = animal != theirs["animal"]
        mine["doubt"] += share * ((1.0 if differ else theirs["doubt"]) - mine["doubt"])
        swap, rival = (0.0, NOBODY) if differ else (theirs["swap"], theirs["rival"])
        if (
            differ
            and animal != NOBODY
            and holds[keeper, animal] != holds[other, animal]
            and not noted[animal]
        ):
            noted[animal], swap = True, 1.0
            for candidate in range(holds.shape[1]):
                if holds[other, candidate] == holds[keeper, animal]:
                    rival = candidate
        if share * swap > (1 - share) * mine["swap"]:
            mine["rival"] = rival
        mine["swap"] += share * (swap - mine["swap"])


@kernel
def beliefs(costs: np.ndarray, claims: np.ndarray, animals: int) -> np.ndarray:
    """The (open piece, animal) probabilities; the last column is nobody."""
    result, total, best = np.zeros((claims.shape[1], animals + 1)), 0.0, np.inf
    for cost in costs:
        best = min(best, cost)
    for cost in costs:
        total += math.exp((best - cost) / TEMPERATURE)
    for h in range(len(costs)):
        weight = math.exp((best - costs[h]) / TEMPERATURE) / total
        for column in range(claims.shape[1]):
            result[column, claims[h, column]["animal"]] += weight
    return result
