from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lb_plugins.ethogram import periods
from lb_plugins.ethogram.behavior import Presence, recorded_stretches
from lb_plugins.ethogram.bouts import NO_BOUTS, complete, merge_bouts, transitions
from lb_plugins.ethogram.budget import time_budget
from lb_plugins.ethogram.movement import speeds, strides
from lb_plugins.ethogram.rules import apply_rules
from lb_plugins.times import Clock


def frames_of(script):
    """One letter per frame at 5 fps: a behavior, "." for a miss, or "|" for a frame that the camera lost."""
    kept = [(n / 5, (n + 1) / 5, letter) for n, letter in enumerate(script) if letter != "|"]
    frames = pl.DataFrame(kept, ["time_s", "end_s", "letter"], orient="row")
    sightings = frames.filter(pl.col("letter") != ".")
    return sightings.with_columns(
        animal=1, confidence=0.9, identity_confidence=1.0, core=True
    ), recorded_stretches(frames)


def bouts_of(script, smooth_s=2, join_s=None, shortest_s=None):
    (sightings, recorded), found = frames_of(script), NO_BOUTS
    if len(sightings):
        codes = np.array(["abc".index(letter) for letter in sightings["letter"]])
        found = merge_bouts(Presence(sightings, recorded).bouts("detector", list("abc"), codes, smooth_s))
    return complete(apply_rules(found, join_s or {}, shortest_s or {}), recorded, [1, 2], "detector")


def budget_of(bouts, unit=None, clock=None, pen=False):
    own, _ = periods.grouped(periods.hours(clock or Clock(), 0, bouts["end_s"].max()), unit)
    return time_budget(periods.split(bouts, own), own, {"detector": list("abc")}, pen)


def letters(bouts):
    rows = bouts.filter(animal=1).select("behavior", "duration_s").rows()
    return "".join(
        ("." if letter == "unobserved" else letter) * round(seconds * 5) for letter, seconds in rows
    )


def story(script):
    return bouts_of(script).filter(animal=1).select("behavior", "start_s", "end_s", "inferred_s").rows()


def test_flicker_is_absorbed_and_changes_keep_their_time():
    assert story("aaaaabaaaaaaaaa" + "bbbbbbbbbb" + "aaaaaaabaa") == [
        ("a", 0, 3, 0),
        ("b", 3, 5, 0),
        ("a", 5, 7, 0),
    ]


@given(st.text("ab", min_size=1, max_size=150))
def test_an_undecided_detector_makes_no_short_bouts(script):
    assert (bouts_of(script).filter(animal=1)["duration_s"][1:-1] >= 1).all()


@given(st.text("abc", min_size=1, max_size=30))
def test_no_smoothing_keeps_every_frame(script):
    assert letters(bouts_of(script, 0)) == script


def test_a_miss_of_two_seconds_keeps_the_behavior():
    assert story("aaaaa" + "." * 10 + "bbbbb..") == [("a", 0, 3, 2), ("b", 3, 4.4, 0.4)]


def test_a_longer_miss_is_unobserved_throughout():
    assert story("aaaaa" + "." * 11 + "aaaa") == [("a", 0, 1, 0), ("unobserved", 1, 3.2, 0), ("a", 3.2, 4, 0)]


def test_nothing_carries_over_a_gap():
    assert story("aaaaa|.b|a") == [
        ("a", 0, 1, 0),
        ("unobserved", 1.2, 1.4, 0),
        ("b", 1.4, 1.6, 0),
        ("a", 1.8, 2, 0),
    ]


def test_shares_are_of_observed_time_and_zeros_are_listed():
    budget = budget_of(bouts_of("a" * 30 + "." * 20 + "b" * 10))
    assert budget.select("behavior", "seconds", "share", "bouts").rows() == [
        ("a", 6, 0.75, 1), ("b", 2, 0.25, 1), ("c", 0, 0, 0), ("unobserved", 4, None, 1),
        ("a", 0, None, 0), ("b", 0, None, 0), ("c", 0, None, 0), ("unobserved", 12, None, 1),
    ]  # fmt: skip


def test_bouts_whose_edges_were_not_seen_are_flagged_and_make_no_transition():
    bouts = bouts_of("aabbcc|aa" + "." * 11 + "bbaa", 0)
    seen = bouts.filter(pl.col("behavior") != "unobserved")
    assert seen.select("cut_start", "cut_end").rows() == [
        (True, False), (False, False), (False, True), (True, True), (True, False), (False, True),
    ]  # fmt: skip
    assert transitions(bouts).select("from", "to", "count", "share").rows() == [
        ("a", "b", 1, 1), ("b", "a", 1, 0.5), ("b", "c", 1, 0.5),
    ]  # fmt: skip


def test_bout_rules():
    assert letters(bouts_of("aabcaabbbaa|ba", 0, join_s={"a": 0.4})) == "aaaaaabbbaaba"
    assert letters(bouts_of("baaacbbb|c", 0, shortest_s=dict.fromkeys("abc", 0.4))) == "aaaaabbbc"
    assert letters(bouts_of("aaaaabbcbbaaaaa", 0, shortest_s=dict.fromkeys("abc", 1))) == "aaaaabbbbbaaaaa"
    for brief, long in "ab", "ba":
        script = (long * 9 + brief) * 5 + long
        assert letters(bouts_of(script, 0, join_s=dict.fromkeys("ab", 3))) == long * 51


@given(st.text("abc", min_size=1, max_size=60), st.sampled_from([0.4, 1]))
def test_no_bout_stays_too_short_unless_it_is_alone(script, least_s):
    own = bouts_of(script, 0, shortest_s=dict.fromkeys("abc", least_s)).filter(animal=1)
    assert len(own) == 1 or own["duration_s"].min() >= least_s


def test_a_bout_over_midnight_is_shared_out_and_counted_once():
    clock = Clock(datetime(2024, 5, 1, 23, 59, 59))
    budget = budget_of(bouts_of("a" * 20), "day", clock, pen=True).filter(behavior="a")
    assert budget.select("date", "seconds", "bouts", "mean_bout_s", "coverage").rows() == [
        ("2024-05-01", 1, 1, 4, 0.5), ("2024-05-02", 3, 0, None, 0.5),
    ]  # fmt: skip


@pytest.mark.parametrize(("month", "day", "count"), [(3, 31, 23), (10, 27, 25), (6, 1, 24)])
def test_days_on_which_the_clocks_change(month, day, count):
    hours = periods.hours(Clock(datetime(2024, month, day, tzinfo=ZoneInfo("Europe/Berlin"))), 0, 30 * 3600)
    assert periods.grouped(hours, "day")[0]["end_s"].to_list() == [count * 3600, 30 * 3600]
    assert hours.filter(day=1, hour=2).height == count - 23
    assert periods.clock_times(pl.Series([count * 3600 - 0.5]), hours)[0][11:23] == "23:59:59.500"


def test_jitter_is_no_distance_and_a_walk_is():
    presence, lengths = Presence(*frames_of("a" * 3000)), np.full(3000, 100.0)
    jitter = np.random.default_rng(0).normal(0, 3, (3000, 2))
    for step, expected in (0, 0), (10, 30_000):
        points = jitter + np.arange(3000)[:, None] * [step, 0]
        moved = np.hypot(*(points - points[strides(presence, points, lengths)]).T).sum()
        assert moved == pytest.approx(expected, rel=0.02)
        assert np.median(speeds(presence, points)) == pytest.approx(5 * step, abs=4)


def test_a_jump_over_a_gap_is_no_movement():
    presence, points = Presence(*frames_of("aaa|aaa")), np.repeat([[0.0, 0], [500, 0]], 3, 0)
    assert not speeds(presence, points).any()
    assert (points == points[strides(presence, points, np.ones(6))]).all()


@given(
    st.lists(st.tuples(st.sampled_from("ab.|"), st.integers(1, 14))),
    st.sampled_from([0, 0.5, 2]),
    *[st.dictionaries(st.sampled_from("ab"), st.floats(0, 3))] * 2,
    st.sampled_from([None, "hour"]),
)
def test_bouts_never_overlap_and_budgets_add_up(runs, smooth_s, join_s, shortest_s, unit):
    script = "." + "".join(letter * count for letter, count in runs)
    bouts = bouts_of(script, smooth_s, join_s, shortest_s)
    assert bouts.filter(pl.col("start_s") < pl.col("end_s").shift().over("animal")).is_empty()
    assert (bouts["duration_s"] > 0).all() and (bouts["inferred_s"] <= bouts["duration_s"]).all()
    budget = budget_of(bouts, unit, Clock(datetime(2024, 5, 1, 23, 59, 57, 300_000)))
    totals = budget.group_by("animal").agg(pl.col("seconds").sum())["seconds"]
    assert totals.to_list() == pytest.approx([len(script.replace("|", "")) / 5] * 2)
    assert budget["bouts"].sum() == len(bouts)
