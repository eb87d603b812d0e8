import gzip
import json
from pathlib import Path

import pytest

from lb_plugins.errors import InputError
from lb_plugins.exchange.agreement import Options, agree
from lb_plugins.exchange.export import export

SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "formats" / "boris"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="BORIS's sample files are not here")
# Two files with 40 s between them. To BORIS, the second starts at 30 s.
FILES = [("a.mp4", 0, 30), ("b.mp4", 70, 30)]
BOUTS = [(1, "lying", 0, 20), (1, "feeding", 20, 30), (1, "feeding", 70, 75), (1, "lying", 75, 100)]
EDGES = [(0, "lying"), (20, "lying"), (20, "feeding"), (35, "feeding"), (35, "lying"), (60, "lying")]
IN_BORIS = """
import json, sys
from boris import core  # Its other modules import only after this one.
from boris import config, db_functions, export_observation, project_functions, time_budget_functions
path = sys.argv[1]
project = project_functions.open_project_json(path)[2]
subjects = [own["name"] for own in project["subjects_conf"].values()]
codes = [own["code"] for own in project["behaviors_conf"].values()]
asked = {
    config.SELECTED_SUBJECTS: subjects, config.SELECTED_BEHAVIORS: codes, config.INCLUDE_MODIFIERS: False,
    config.EXCLUDE_BEHAVIORS: True, "time": config.TIME_EVENTS, "start time": 0, "end time": 0,
}
events = db_functions.load_events_in_db(project, subjects, ["detector"], codes)
budget = time_budget_functions.time_budget_analysis(project["behaviors_conf"], events, ["detector"], asked)[0]
export_observation.export_tabular_events(
    project, asked, "detector", project["observations"]["detector"], project["behaviors_conf"],
    f"{path}.csv", "csv",
)
faults = project_functions.check_project_integrity(project, "s", path, media_file_available=False)
seconds = {f"{own['subject']} {own['behavior']}": own["duration"] for own in budget}
print(json.dumps({"faults": faults.replace("<br>", ""), "seconds": seconds}))
"""


def observation(files=("C:\\pigs\\A.mp4", "C:\\pigs\\b.mp4"), edges=EDGES, shift=0, **more):
    return {
        "type": "MEDIA" if files else "LIVE",
        "file": {"1": list(files)},
        "media_info": {"length": dict.fromkeys(files, 30)},
        "events": [[time + shift, "Ada", code, "", ""] for time, code in edges],
    } | more


def project(**observations):
    codes = {"lying": "State event", "feeding": "State event", "bark": "Point event"}
    ethogram = {code: {"code": code, "type": kind} for code, kind in codes.items()}
    return json.dumps({"behaviors_conf": ethogram, "observations": observations})


@pytest.fixture(scope="module")
def gapped(make_run):
    return make_run(BOUTS, FILES, start="2024-05-01T08:00:00+00:00", timezone="UTC")


LIVE = [(time, code) for _, code, *both in BOUTS for time in both]
CREATED = {"length": {"a.mp4": 30, "b.mp4": 30}, "media_creation_time": {"a.mp4": 1e9, "b.mp4": 1e9 + 70}}
GAPLESS = CREATED | {"media_creation_time": {"C:\\pigs\\a.mp4": 1e9, "C:\\pigs\\b.mp4": 1e9 + 30}}


@pytest.mark.parametrize(
    "observations",
    [
        {"one": observation(edges=[*EDGES, (3, "bark")]), "elsewhere": observation(["c.mp4"], EDGES[:1])},
        {"one": observation(shift=3600, **{"time offset": 3600})},
        {"a": observation(["a.mp4"], [*EDGES[:3], (30, "feeding")]),
         "b": observation(["b.mp4"], [(30, "feeding"), *EDGES[3:]], -30)},
        {"one": observation(shift=7, file={"1": ["top.mp4"], "2": ["a.mp4", "b.mp4"]},
                            media_info={"offset": {"2": 7}})},
        {"one": observation(["a.mp4", "b.mp4"], [(t + 70 * (t > 30), code) for t, code in EDGES], 1e9,
                            media_info=CREATED, media_creation_date_as_offset=True)},
        {"one": observation(["a.mp4", "b.mp4"], [(t + 40 * (t > 30), code) for t, code in EDGES], 1e9,
                            media_info=CREATED, media_creation_date_as_offset=True)},
        {"one": observation(["a.mp4", "b.mp4"], shift=1e9 + 5, media_info=GAPLESS,
                            media_creation_date_as_offset=True, **{"time offset": 5})},
        {"one": observation(file={"1": ["a.mp4", "b.mp4"], "2": ["c.mp4"]}, media_info={"offset": {"1": 7}})},
        {"one": observation(shift=7, file={"1": ["top.mp4"], "2": ["a.mp4", "b.mp4"]},
                            **{"time offset second player": 7})},
        {"live": observation([], LIVE)},
        {"from midnight": observation([], LIVE, 8 * 3600)},
        {"from 1970": observation([], LIVE, 1714550400)},
    ],
)  # fmt: skip
def test_project_times_land_on_the_run(compare, gapped, observations):
    assert compare(project(**observations), gapped, "p.boris").confusion.tolist() == [[45, 0], [0, 15]]


def test_only_the_interval_was_watched(gapped, tmp_path):
    text = project(one=observation(edges=EDGES[2:4], **{"observation time interval": [10, 40]}))
    (tmp_path / "p.boris.gz").write_bytes(gzip.compress(text.encode()))
    assert agree(gapped, tmp_path / "p.boris.gz").confusion.tolist() == [[15, 0], [0, 15]]


def test_time_in_two_files_counts_once(make_run, compare):
    run = make_run(
        [(1, "lying", 0, 20), (1, "feeding", 20, 30), (1, "lying", 30, 55)], [FILES[0], ("b.mp4", 25, 30)]
    )
    assert compare(project(one=observation()), run, "p.boris").confusion.tolist() == [[45, 0], [0, 10]]
    assert agree(run, export(run, "boris")[0].path).confusion.tolist() == [[45, 0], [0, 10]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (project(one=observation(["a.mp4", "c.mp4"])), "it is of c.mp4, and the run is of a.mp4, b.mp4"),
        (project(one=observation(["c.mp4"]), two=observation([])), "none shows the run's videos"),
        (project(Ann=observation(), Ben=observation()), "--observation from 'Ann', 'Ben'"),
        (project(one=observation(edges=EDGES[:3])), "'feeding' starts at 20.000 and never stops"),
        (
            project(one=observation(["a.mp4"], media_info=CREATED, media_creation_date_as_offset=True)),
            "do not fit the creation dates",
        ),
        ("[1, 2", "is not a BORIS project"),
    ],
)
def test_project_refusals(compare, gapped, text, message):
    with pytest.raises(InputError, match=message):
        compare(text, gapped, "p.boris")


def test_a_converted_video_is_matched_on_request(compare, gapped):
    text = project(one=observation(["a.avi", "b.mp4"]))
    assert compare(text, gapped, "p.boris", media={"a.avi": "a.mp4"}).summary["kappa"] == 1


def test_aggregated_exports(compare, gapped):
    rows = [("lying", 0, 20, "a"), ("lying", 35, 60, "b"), ("feeding", 20, 35, "a")]
    new = "Observation id,Source,Time offset (s),Media duration (s),Subject,Behavior,Behavior type,Start (s),"
    new += "Stop (s),Media file name|" + "|".join(
        f"x,player #1:/v/a.mp4;/v/b.mp4,100,30.000;30.000,Ada,{code},STATE,{a + 100},{b + 100},{file}.mp4"
        for code, a, b, file in rows
    )
    old = "Observation id,Media file,Total length,Subject,Behavior,Behavior type,Start (s),Stop (s)|"
    lines = [f"x,{file}.mp4,60,Ada,{code},STATE,{a},{b}" for code, a, b, file in rows]
    for text in (new, old + "|".join(lines)):
        assert compare(text, gapped).confusion.tolist() == [[45, 0], [0, 15]]
    with pytest.raises(InputError, match="its videos last 60 s, but those that it names last 30 s"):
        compare(old + lines[1], gapped)


def test_independent_variables_are_not_taken_for_times(compare, gapped):
    text = "Observation id,Source,Time offset (s),Media duration (s),Start time,Duration,Subject,Behavior,"
    text += "Behavior type,Time|" + "|".join(
        f"x,player #1:a.mp4;b.mp4,0,30.000;30.000,8,10,Ada,{code},{kind},{time}"
        for (time, code), kind in zip(EDGES, ["START", "STOP"] * 3, strict=True)
    )
    assert compare(text, gapped).confusion.tolist() == [[45, 0], [0, 15]]


@pytest.fixture(scope="module")
def sample_run(make_run):
    def make(*files):
        bouts = [(animal, "s", 0, 1000) for animal in (1, 2, 3)]
        return make_run(bouts, files, names={"1": "subject1", "2": "subject2", "3": "No focal subject"})

    return make


@needs_samples
@pytest.mark.parametrize(
    "name", ["test.boris", *(f"test_export_events_tabular.{own}" for own in ("csv", "tsv", "xlsx"))]
)
def test_our_budget_is_that_of_boris(sample_run, name):
    run = sample_run(("video_test_25fps_360s.mp4", 0, 359.96))
    budget = agree(run, SAMPLES / name, Options(["observation #1"])).budgets.filter(behavior="s")
    theirs = json.loads((SAMPLES / "test_time_budget1.json").read_text())
    expected = {own["subject"]: own["duration"] for own in theirs if own["behavior"] == "s"}
    assert dict(budget.select("name", "observer").rows()) == pytest.approx(expected)


@needs_samples
def test_an_old_export_of_two_videos_equals_its_project(sample_run):
    run = sample_run(("video_test_25fps_180s.mp4", 0, 179.96), ("video_test_25fps_360s.mp4", 300, 359.96))
    names = ("test.boris", "test_export_aggregated_events_test_full_1.tsv")
    first, second = (agree(run, SAMPLES / name, Options(["observation #2"])) for name in names)
    assert first.budgets.equals(second.budgets)
    assert first.budgets.filter(animal=2, behavior="s")["observer"].item() == pytest.approx(5.85 + 2.975)


def test_our_project_is_on_the_time_of_the_player(gapped, tmp_path):
    ((path, _),) = export(gapped, "boris", tmp_path / "run.boris")
    events = json.loads(path.read_text())["observations"]["detector"]["events"]
    assert [(time, code) for time, _, code, *_ in events] == EDGES
    assert agree(gapped, path).confusion.tolist() == [[45, 0], [0, 15]]


def test_boris_gives_our_budget_and_we_read_its_exports(make_run, elsewhere, tmp_path):
    run = make_run([*BOUTS, (2, "unobserved", 0, 30), (2, "lying", 70, 100)], FILES, names={"1": "=1+1 é"})
    ((path, _),) = export(run, "boris", tmp_path / "run.boris")
    seconds = {"=1+1 é lying": 45, "=1+1 é feeding": 15, "2 lying": 30, "2 unobserved": 30}
    assert elsewhere("boris", IN_BORIS, path) == {"faults": "", "seconds": seconds}
    assert agree(run, Path(f"{path}.csv")).confusion.tolist() == [[75, 0], [0, 15]]
