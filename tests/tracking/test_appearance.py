"""herdsort with embeddings, which here are made up: each animal's own direction, plus noise."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

from lb_plugins.boxes import Detections
from lb_plugins.tracking.herdsort.online import HerdSort
from lb_plugins.tracking.hindsight import Moment, follow
from lb_plugins.tracking.identity import IdentityLedger


def pacing(seconds, who, embedded, looks=lambda animals, boxes: np.eye(16)[animals], fps=5):
    """Three lanes with an animal pacing in each. `who(t)` says which is in each lane, or is empty.

    The class of a box is its true animal, for the tests to read.
    """
    rng = np.random.default_rng(0)
    for frame in range(seconds * fps):
        time_s, animals = frame / fps, np.array(who(frame / fps), int)
        corner = np.c_[np.full(len(animals), 200 * np.sin(time_s / 5)), 120 * np.arange(len(animals))]
        found = Detections(np.c_[corner, corner + 100], np.full(len(animals), 0.9), animals)
        vectors = looks(animals, found.boxes) + rng.normal(0, 0.1, (len(animals), 16))

        def embed(rows, vectors=vectors):
            embedded.extend(rows)
            return vectors[rows] / np.linalg.norm(vectors[rows], axis=1, keepdims=True)

        yield Moment(frame, time_s, (frame + 1) / fps, found, None if embedded is None else embed)


def run(moments, tracker=None, online=False):
    ledger = IdentityLedger(range(1, len(tracker.examples) + 1) if tracker else ())
    windows = follow(moments, tracker or HerdSort(3), ledger, online)
    table = pl.concat(w.tracks.join(w.frames.filter("core"), on="frame") for w in windows)
    return table.filter(~pl.col("interpolated")), ledger


def wrong_times(table):
    return table.filter(pl.col("animal") != pl.col("class") + 1)["time_s"]


def hidden_swap(time_s):
    return [0, 1, 2] if time_s < 60 else [] if time_s < 100 else [1, 0, 2]


def test_a_swap_out_of_sight_is_seen_through_with_few_embeddings():
    embedded = []
    table, ledger = run(pacing(150, hidden_swap, embedded))
    assert wrong_times(table).is_empty()
    assert len(embedded) < 0.05 * len(table)
    assert ledger.holds_s(150) == {animal: [(0, 150)] for animal in (1, 2, 3)}


def test_without_looks_the_run_says_until_when_identity_holds():
    table, ledger = run(pacing(150, hidden_swap, None))
    assert wrong_times(table).min() == 100
    assert ledger.holds_s(150)[1] == [(0, 100)]


@pytest.mark.parametrize("online", [True, False])
@pytest.mark.parametrize("after", [[1, 0, 2], [1, 2, 0]])
def test_a_swap_that_motion_never_suspected_heals(online, after):
    table, _ = run(pacing(150, lambda t: [0, 1, 2] if t < 60 else after, []), online=online)
    assert 60 <= wrong_times(table).min() <= wrong_times(table).max() < 75


def test_examples_name_the_animals_from_the_start():
    tracker = HerdSort()
    tracker.examples = [np.eye(16)[[animal] * 2] for animal in range(3)]
    table, _ = run(pacing(20, lambda t: [2, 0, 1], []), tracker)
    assert (wrong_times(table) < 0.5).all() and table["animal"].n_unique() == 3


def test_one_named_animal_is_found_among_the_unnamed():
    tracker = HerdSort(3)
    tracker.examples = [np.eye(16)[[0, 0]]]
    table, ledger = run(pacing(120, lambda t: [2, 1, 0], []), tracker)
    ((since_s, until_s),) = ledger.holds_s(120)[1]
    assert since_s < 60 and until_s == 120
    assert set(table.filter(pl.col("time_s") >= since_s, animal=1)["class"]) == {0}


def test_names_of_other_animals_are_never_trusted_and_disturb_nothing():
    tracker = HerdSort(3)
    tracker.examples = [np.eye(16)[[animal] * 2] for animal in (7, 8)]
    table, ledger = run(pacing(120, lambda t: [0, 1, 2], []), tracker)
    assert ledger.holds_s(120) == {1: [], 2: [], 3: [(0, 120)]}
    assert table.filter(pl.col("time_s") > 1).select("animal", "class").n_unique() == 3


def test_embeddings_that_see_only_the_floor_are_not_believed():
    def floor(animals, boxes):
        return np.sin(boxes[:, :2] @ np.random.default_rng(1).normal(size=(2, 16)) / 20)

    table, ledger = run(pacing(150, hidden_swap, [], floor))
    assert wrong_times(table).min() == 100
    assert ledger.holds_s(150)[1] == [(0, 100)]


def test_a_longer_recording_takes_no_more_memory():
    peaks = []
    for seconds in (10, 1500, 6000):
        tracemalloc.start()
        for _ in follow(pacing(seconds, lambda t: [0, 1, 2], None, fps=1), HerdSort(3), IdentityLedger()):
            pass
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]
