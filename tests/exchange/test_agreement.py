import json
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from lb_plugins.errors import InputError
from lb_plugins.exchange.agreement import Options, agree
from lb_plugins.exchange.statistics import concordance

HEAD = "subject,behavior,start,stop|"
CLEAN = HEAD + "Ada,lying,0,22.5|Ada,feeding,22.5,40|Ada,walking,40,60|Bo,feeding,0,12|Bo,lying,12,60"
TABLE = [[65, 2.5, 0], [0, 27.5, 0], [0, 0, 20]]


def cells(result):
    names = result.behaviors["behavior"].to_list()
    return {(names[i], names[j]): round(own, 3) for (i, j), own in np.ndenumerate(result.confusion) if own}


def figures(result, behavior, *names):
    return result.behaviors.filter(behavior=behavior).select(names).row(0)


def test_figures_worked_out_by_hand(compare):
    result = compare(CLEAN)
    assert result.summary["identity_in_doubt"] == ["Bo"]
    assert result.confusion.tolist() == TABLE
    chance = (67.5 * 65 + 27.5 * 30 + 20 * 20) / 115**2
    assert result.summary["kappa"] == pytest.approx((112.5 / 115 - chance) / (1 - chance))
    assert result.summary["left_out"]["unobserved_by_run"] == 5
    assert figures(result, "feeding", "sensitivity", "precision") == pytest.approx((1, 27.5 / 30))
    assert result.budgets.filter(animal=2)["observer_share"].to_list() == pytest.approx([45 / 55, 10 / 55, 0])


def test_concordance_and_limits(make_run, compare):
    assert concordance(np.array([1.0, 2, 3]), np.array([2.0, 3, 4])) == pytest.approx(4 / 7)
    ours, theirs = [10, 20, 36], [10, 23, 30]
    bouts = [own for a, end in enumerate(ours, 1) for own in ((a, "lying", 0, end), (a, "up", end, 60))]
    text = "|".join(f"{a},lying,0,{end}|{a},up,{end},60" for a, end in enumerate(theirs, 1))
    result, reach = compare(HEAD + text, make_run(bouts)), 1.96 * 21**0.5
    limits = figures(result, "lying", "bias", "lower_limit", "upper_limit")
    assert 60 * np.array(limits) == pytest.approx([1, 1 - reach, 1 + reach])
    assert figures(result, "lying", "concordance")[0] == pytest.approx(2 * 254 / (206 + 344 + 3))


SECONDS = st.lists(st.sampled_from(["a", "b", "c", "unobserved", None]), min_size=12, max_size=12)


@settings(max_examples=40)
@given(SECONDS, SECONDS, st.integers(-3, 3), st.sampled_from(["skip", "other"]), st.booleans())
def test_equals_counting_second_by_second(make_run, ours, theirs, offset, uncoded, scans):
    ours, theirs = ["a", *ours, "b"], ["a", *theirs, "a"]
    run = make_run(
        [(1, own, t, t + 1) for t, own in enumerate(ours) if own], behaviors={"detector": list("abc")}
    )
    if scans:
        rows = ["time,behavior", *(f"{t - offset},{own or ''}" for t, own in enumerate(theirs))]
    else:
        rows = [
            "behavior,start,stop",
            *(f"{b},{t - offset},{t + 1 - offset}" for t, b in enumerate(theirs) if b),
        ]
    (run.folder / "o.csv").write_text("\n".join(rows))
    result = agree(run, run.folder / "o.csv", Options(offset_s=offset, uncoded=uncoded, period_s=5))
    pairs = [(a, b) for a, b in zip(theirs, ours, strict=True) if b and "unobserved" not in (a, b)]
    if uncoded == "other":
        pairs = [(a or "(other)", b if b in theirs else "(other)") for a, b in pairs]
    pairs = [pair for pair in pairs if pair[0]]
    assert cells(result) == Counter(pairs)
    assert result.summary["kappa"] == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)), abs=1e-9)
    assert result.summary["compared"] + sum(result.summary["left_out"].values()) == 14
    assert result.budgets["observer"].sum() == result.budgets["run"].sum() == len(pairs)


@pytest.mark.parametrize(
    "text",
    [
        "Pen 3||" + CLEAN.upper().replace(",", ";").replace(".", ","),
        "Animal,Behaviour,Start (s),Duration (s)|2,lying,12,48|01,lying,0,22.5|01,feeding,22.5,17.5|"
        "01,walking,40,20|2,feeding,0,12",
        HEAD + "Ada,lying,0:00,0:22.5|Ada,feeding,00:00:22.5,00:00:40|Ada,walking,40,1:00|Bo,feeding,0,12|"
        "Bo,lying,12,00:01:00|Bo,lying,20,30",
        "Video,Pig,Behavior,From,To|" + "|".join(f"PEN,{row}" for row in CLEAN.split("|")[1:]),
    ],
)
def test_other_spellings_give_the_same(compare, text):
    assert compare(text).confusion.tolist() == TABLE


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (HEAD + "Ada,lying,23:59:30,23:59:55|Ada,feeding,23:59:55,00:00:10|Ada,walking,0:00:10,0:00:30", {}),
        (HEAD + "Ada,lying,11:59:30 PM,11:59:55 PM|Ada,feeding,11:59:55 PM,12:00:10 AM|"
         "Ada,walking,12:00:10 AM,12:00:30 AM", {}),
        (HEAD + "Ada,lying,0:01:30,0:01:55|Ada,feeding,0:01:55,0:02:10|Ada,walking,0:02:10,0:02:30",
         {"offset_s": -120, "times": "clock"}),
        ("date," + HEAD + "01/05/2024,Ada,lying,23:59:30,23:59:55|01/05/2024,Ada,feeding,23:59:55,00:00:10|"
         "02/05/2024,Ada,walking,00:00:10,00:00:30", {}),
        (HEAD + "Ada,lying,2024-05-01T21:59:30Z,2024-05-01 23:59:55|Ada,feeding,5/1/24 23:59:55,0:00:10|"
         "Ada,walking,2024-05-02 00:00:10,2024-05-02 00:00:30", {}),
    ],
)  # fmt: skip
def test_clock_times_across_midnight(make_run, compare, text, options):
    run = make_run(start="2024-05-01T23:59:30+02:00", timezone="Europe/Berlin")
    assert compare(text, run, **options).confusion.tolist() == [[20, 5, 0], [0, 15, 0], [0, 0, 20]]


def test_a_time_that_can_mean_two_moments_is_refused(make_run, compare):
    def day(hours):
        end = 3600 * hours
        bouts = [(1, "lying", 0, 3600), (1, "feeding", 3600, end)]
        return make_run(bouts, [("pen.mp4", 0, end)], start="2024-05-01T08:00:00")

    text = "time,behavior|08:30:00,lying|09:30:00,feeding"
    assert compare(text, day(2)).summary["agreement"] == 1
    assert compare(text, day(12), times="elapsed").summary["agreement"] == 0.5
    with pytest.raises(InputError, match="--times clock or --times elapsed"):
        compare(text, day(12))
    with pytest.raises(InputError, match="line 2: 08:30:00 comes on several days"):
        compare(text, day(30))
    with pytest.raises(InputError, match="--times clock or --times elapsed"):
        compare("date,time,behavior|2024-05-09,08:30:00,lying", day(12))
    sittings = "session,behavior,start,stop|am,lying,8:30:00,8:40:00|pm,lying,16:00:00,16:10:00"
    assert compare(sittings, day(12), times="clock").summary["compared"] == 1200
    with pytest.raises(InputError, match="line 3: nothing was coded for over an hour"):
        compare(sittings.replace("pm", "am"), day(12), times="clock")


def test_one_coded_behavior_is_set_against_the_rest_of_the_video(compare):
    result = compare("video," + HEAD + "pen.mp4,Ada,feeding,25,35")
    assert result.summary["uncoded"] == "other"
    assert figures(result, "feeding", "sensitivity", "precision", "specificity") == (1, 0.5, 0.8)
    assert result.summary["animals_not_compared"] == ["Bo"]
    alone = HEAD + "Ada,feeding,25,35"
    assert figures(compare(alone), "feeding", "precision", "kappa") == (None, None)
    assert figures(compare(alone, from_s=0, to_s=38), "feeding", "precision") == (10 / 18,)


def test_the_whole_ethogram_with_a_pause_was_not_watching(compare):
    result = compare(HEAD + "Ada,lying,0,10|Ada,feeding,25,40|Ada,walking,50,70")
    assert (result.summary["uncoded"], result.summary["kappa"]) == ("skip", 1)
    assert result.summary["left_out"].items() >= {"not_coded": 25, "not_recorded": 10}.items()
    rows = "|".join(f"Bo,{('lying', 'feeding')[t % 2]},{t},{t + 1}" for t in range(9))
    assert compare(f"{HEAD}{rows}|Bo,lying,30,40").summary["uncoded"] == "skip"


def test_scans_long_and_wide(compare):
    long = compare(
        "time,animal,behavior|0,Ada,lying|0,Bo,feeding|12,Ada,lying|12,Bo,lying|20,Ada,lying|20,Bo,lying"
    )
    wide = compare("Time,Ada,Bo,Notes|0,lying,feeding,cold|12,lying,lying,|20,lying,lying,")
    assert (
        cells(long)
        == cells(wide)
        == {("lying", "lying"): 3, ("lying", "feeding"): 1, ("feeding", "feeding"): 1}
    )
    assert wide.summary["unit"] == "scans"
    feeding = compare("time,Ada|5,|25,feeding|30,-|35,NA")
    assert figures(feeding, "feeding", "precision", "specificity") == (0.5, 0.5)


def test_names_are_matched_merged_and_left_out(compare):
    text = HEAD + "red,side,0,10|red,belly,10,20|red,up,20,60|red,tail wag,5,30|red,hidden,50,60|blue,up,0,5"
    behaviors = {
        "Side": "lying",
        "belly": "LYING",
        "up": "feeding+walking",
        "tail_wag": "",
        "hidden": "unobserved",
    }
    result = compare(
        text.replace("red", "réd"), subjects={"Re\u0301d": "ada", "blue": ""}, behaviors=behaviors
    )
    assert cells(result) == {("lying", "lying"): 20, ("feeding+walking", "feeding+walking"): 30}


def test_the_channel_is_the_one_with_the_names(make_run, compare):
    zones = [(1, "inside", 0, 30, f"zone:{name}") for name in ("feeder", "drinker")]
    run = make_run([(1, "lying", 0, 60), (0, "fight", 0, 60, "recognizer"), *zones])
    assert compare("behavior,start,stop|fight,0,9", run).summary["channel"] == "recognizer"
    for text in ("Ada,inside,0,9", "Ada,inside,0,9|Ada,lying,0,20"):
        with pytest.raises(InputError, match="Choose with --channel"):
            compare(HEAD + text, run)
        assert compare(HEAD + text, run, channel="Drinker").budgets.row(0)[2:5] == ("inside", 9, 9)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (HEAD + "Cy,lying,0,5", {}, r"no animal 'Cy'. It has 1 \(Ada\), 2 \(Bo\)"),
        (HEAD + "Ada,lying,0,5|1,lying,9,12", {}, "Both 'Ada' and '1'"),
        ("behavior,start,stop|lying,0,5", {}, "no animal 'No focal subject'"),
        (HEAD + "Ada,liing,0,5", {}, "no behavior 'liing'. It has detector: lying, feeding, walking"),
        (CLEAN, {"behaviors": {"lie": "lying"}}, "the observer has no 'lie'"),
        (CLEAN, {"behaviors": {"lying": "lying+feeding"}}, "in both"),
        (CLEAN, {"offset_s": 100}, "none is within the run"),
        (HEAD + "Bo,lying,11,14", {}, "none is at a time when the run saw"),
        (HEAD + "Ada,lying,0,5|Ada,lying,9,6", {}, "line 3: the bout ends"),
        (HEAD + "Ada,lying,0,", {}, "line 2: the bout has no end"),
        (HEAD + "Ada,lying,0,soon", {}, "line 2: 'soon' is not a time"),
        (HEAD + 'Ada,lying,0,900|Ada,feeding,"1,100","1,250"', {}, "line 3: 1,100 may be thousands"),
        (HEAD + "Ada,lying,0,9|Ada,feeding,5,20", {}, r"line 3: .* also lying \(line 2\)"),
        (HEAD + "Ada,lying,0,9|Ada,feeding,9,20|Ada,lying,30,40", {}, "Give --uncoded other"),
        (HEAD + "Ada,lying,2024-05-01 8:00,2024-05-01 9:00", {}, "no clock time"),
        ("video," + HEAD + "pen.mp4,Ada,lying,0,5|yard.mp4,Ada,lying,0,5", {}, "line 3: it is of yard.mp4"),
        ("video," + HEAD + "pen.mp4,Ada,lying,90,95", {}, "90 s is outside its video"),
        ("observer," + HEAD + "A,Ada,lying,0,5|B,Ada,lying,0,6", {}, "--observation from 'A', 'B'"),
        ("time,subject,behavior,status|1,Ada,lying,START", {}, "line 2: 'lying' starts at 1 and never stops"),
        (
            "time,Ada|" + "|".join(f"{t * t / 3},{('lying', 'feeding')[t % 2]}" for t in range(12)),
            {},
            "not scans",
        ),
        (HEAD, {}, "no behavior below it"),
    ],
)
def test_refusals(compare, text, options, message):
    with pytest.raises(InputError, match=message):
        compare(text, **options)


def test_the_command(make_run, command, tmp_path):
    run = make_run([(1, "=1+1", 0, 30), (1, "$\\x$", 30, 60)], names={"1": "<script>"})
    (tmp_path / "o.csv").write_text("pig;behavior;start;end\nred;=1+1;5;25\nred;$\\x$;25;65\n")
    shown = command("lb", "agree", run.folder, "o.csv", "--subject", "red=<script>", "--offset", "-5").stdout
    folder = run.folder / "agreement" / "o_detector"
    assert "Cohen's kappa 0.667" in shown
    assert json.loads((folder / "agreement.json").read_text())["kappa"] == pytest.approx(2 / 3)
    assert pl.read_csv(folder / "budgets.csv").row(0)[:5] == (1, "<script>", "'=1+1", 20, 30)
    assert pl.read_csv(folder / "confusion.csv").row(2) == ("$\\x$", "'=1+1", 10)
    assert {path.name for path in folder.glob("*.png")} == {"concordance.png", "bland_altman.png"}
