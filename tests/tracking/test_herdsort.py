import numpy as np
import polars as pl
import pytest

from lb_plugins.boxes import Detections
from lb_plugins.tracking.herdsort.online import HerdSort
from lb_plugins.tracking.hindsight import Moment, follow
from lb_plugins.tracking.identity import IdentityLedger


def moments(script, seconds, fps=5, size=100):
    """`script(t)` gives (x, y) or (x, y, score) in body lengths for each box in view."""
    rng = np.random.default_rng(0)
    for frame in range(round(seconds * fps)):
        rows = [
            [*(np.array([x, y, x + 1, y + 1]) + rng.normal(0, 0.01, 4)) * size, *(score or [0.9]), frame % 2]
            for x, y, *score in script(frame / fps)
        ]
        yield Moment(frame, frame / fps, (frame + 1) / fps, Detections.from_rows(rows))


def tracks(script, seconds, animals, online=False, ledger=None, fps=5, size=100):
    windows = follow(
        moments(script, seconds, fps, size), HerdSort(animals), ledger or IdentityLedger(), online
    )
    table = pl.concat(w.tracks.join(w.frames.filter("core"), on="frame") for w in windows).sort("frame")
    return table.with_columns(x=(pl.col("x1") / size).round(), y=(pl.col("y1") / size).round())


def places(table):
    """Each identity's first and last place."""
    ends = table.group_by("animal").agg(pl.col("x", "y").first(), pl.col("x", "y").last().name.suffix("_end"))
    return sorted(ends.drop("animal").rows())


@pytest.mark.parametrize("online", [True, False])
@pytest.mark.parametrize(("fps", "size"), [(2, 30), (5, 100), (30, 900)])
def test_animals_that_cross_keep_their_numbers_at_any_rate_and_size(online, fps, size):
    table = tracks(lambda t: [(t / 2, 0), (6 - t / 2, 0.3)], 12, 2, online, fps=fps, size=size)
    assert places(table) == [(0, 0, 6, 0), (6, 0, 0, 0)]


@pytest.mark.parametrize("online", [True, False])
def test_hidden_animals_come_back_where_they_vanished(online):
    def script(t):
        return [(0, 0)] * (not 5 < t < 95) + [(2, 0)] * (not 10 < t < 100) + [(4, 0)]

    assert places(tracks(script, 110, 3, online)) == [(0, 0, 0, 0), (2, 0, 2, 0), (4, 0, 4, 0)]


def test_the_one_missing_animal_may_come_back_anywhere():
    table = tracks(lambda t: [(0, 0)] + [(2, 0)] * (t < 5) + [(30, 9)] * (t > 8), 20, 2)
    assert places(table) == [(0, 0, 0, 0), (2, 0, 30, 9)]


def test_a_false_detection_does_not_hold_a_spare_identity():
    table = tracks(lambda t: [(0, 0)] + [(5, 5, 0.4)] * (t < 1 or 8 < t < 9) + [(3, 0)] * (t > 15), 25, 2)
    assert places(table) == [(0, 0, 0, 0), (3, 0, 3, 0)]


def test_a_bucket_does_not_stand_in_for_a_hidden_animal():
    table = tracks(lambda t: [(0, 0), (3, 1, 0.6)] + [(2, 0)] * (not 30 < t < 80), 90, 2)
    assert set(table["x"]) == {0, 2}


def test_flickering_doubles_do_not_crowd_out_steady_animals():
    rng = np.random.default_rng(1)

    def script(t):
        return [(0, 0, 0.6), (3, 0, 0.6), (6, 0, 0.4)] + [(6 + d, d, 0.25) for d in rng.normal(0, 0.15, 3)]

    table = tracks(script, 15, 3).filter(pl.col("x") < 5)
    assert len(table) == 2 * 75


def test_one_box_over_two_animals_swaps_nothing():
    def frames():
        for moment in moments(lambda t: [(0, 0), (0.5, 0.2)], 12):
            merged = Detections.from_rows([[0, 0, 150, 120, 0.7, 0]])
            yield moment._replace(detections=merged) if 4 < moment.time_s < 8 else moment

    ((_, table),) = follow(frames(), HerdSort(2), IdentityLedger())
    ends = table.group_by("animal").agg(pl.col("x1").last() - pl.col("x1").first())
    assert ends["x1"].abs().max() < 5


def test_the_number_of_animals_is_estimated():
    def script(t):
        return [(0, 0), (2, 0)] + [(4, 0)] * (t > 10) + [(7, 7, 0.6)] * (20 < t < 21)

    assert places(tracks(script, 30, None)) == [(0, 0, 0, 0), (2, 0, 2, 0), (4, 0, 4, 0)]


def test_misses_are_bridged_and_marked():
    table = tracks(lambda t: [(t / 10, 0)] * (not 3.9 < t < 7.9), 12, 1)
    bridged = table.filter("interpolated")
    assert len(table) == 60 and bridged["frame"].to_list() == list(range(20, 40))
    assert bridged["confidence"].is_null().all()
    assert np.allclose(bridged["x1"], bridged["time_s"] * 10, atol=3)


@pytest.mark.parametrize("animals", [3, None])
def test_a_detector_that_is_never_sure_still_gives_tracks(animals):
    assert len(tracks(lambda t: [(0, 0, 0.22), (2, 0, 0.25), (4, 0, 0.2)], 10, animals)) == 150


def test_a_lone_weak_box_in_an_empty_pen_is_no_animal():
    assert tracks(lambda t: [(0, 0, 0.2)], 30, 3).is_empty()


@pytest.mark.parametrize(("hidden", "doubted"), [([0], set()), ([0, 5], {1, 2})])
def test_after_long_together_out_of_sight_the_old_places_prove_nothing(hidden, doubted):
    ledger = IdentityLedger()
    tracks(
        lambda t: [(x, 0) for x in (0, 5, 10) if x not in hidden or not 9 < t < 900],
        920,
        3,
        ledger=ledger,
        fps=1,
    )
    assert {doubt.animal for doubt in ledger.doubts if doubt.probability > 0.5} == doubted


def test_a_meeting_out_of_sight_is_listed_and_lowers_confidence():
    def script(t):
        return [(9, 9)] + ([(0, 0), (2, 0)] if t < 5 else [(1, 1), (1, -1)] if t > 35 else [])

    ledger = IdentityLedger()
    table = tracks(script, 50, 3, ledger=ledger)
    (doubt,) = ledger.doubts
    assert doubt.time_s == pytest.approx(35.2) and {doubt.animal, doubt.other} == {2, 3}
    last = table.group_by("animal").agg(pl.col("identity_confidence").last()).sort("animal")
    assert last["identity_confidence"].to_list() == pytest.approx([1, 0.5, 0.5], abs=0.1)


@pytest.mark.parametrize("row", [[0, 0, np.nan, 1, 0.5, 0], [0, 0, 1, 1, np.nan, 0]])
def test_refuses_boxes_that_are_not_numbers(row):
    with pytest.raises(ValueError, match="finite box"):
        HerdSort(1).update(0, Detections.from_rows([row]))
