"""Runs the commands that the README and the manual show, on simulated data under the names that they use."""

import re
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from typer.main import get_command
from typer.testing import CliRunner

from lb_plugins.cli.main import app
from lb_plugins.demo import WEIGHTS
from lb_plugins.formats.clip_lists import read_clips
from lb_plugins.recognition.checkpoint import load_network
from lb_plugins.runs.folder import Run

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
every_page = pytest.mark.parametrize("page", PAGES)
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
ONE_STEP = ["epochs=1", "imgsz=64", "fraction=0.03", "plots=False"]


def blocks(page, language):
    return [text for kind, text in FENCE.findall(PAGES[page].read_text("utf-8")) if kind == language]


def prose(path):
    return FENCE.sub("", path.read_text("utf-8"))


def shown(page, start):
    """The page's commands that start with those words."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith(start)]


def lb(words, *more):
    """In this process, to spare the imports. An option that is given again replaces the first."""
    result = CliRunner().invoke(app, [*words[1:], *map(str, more)], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def subcommand(words):
    """The `lb` command that the first words name, and the other words."""
    found, words = get_command(app), words[1:]
    while hasattr(found, "commands") and words and not words[0].startswith("-"):
        found = found.commands[words.pop(0)]
    return found, words


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("simulated"))
        lb(*shown("README.md", "lb demo --datasets"))
        return Path.cwd() / "data"


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def with_data(data):
    shutil.copytree(data, "data")


def test_the_readme_trains_a_detector_and_analyzes_with_one(command, with_data, tmp_path, pen_video):
    simulated, own = shown("README.md", "yolo")
    command(*simulated, *ONE_STEP, f"project={tmp_path}")
    assert (tmp_path / "train" / "weights" / "best.pt").is_file() and own[:3] == simulated[:3]
    Path("recordings/pen1").mkdir(parents=True)
    shutil.copy(pen_video, "recordings/pen1")
    lb(*shown("README.md", "lb analyze"), "--model", WEIGHTS, "--animals", 4, "--to", 3)
    assert Path("pen-run/report.html").is_file() and Path("pen-run/annotated.mp4").is_file()


@pytest.mark.skipif(not find_spec("mmaction"), reason="MMAction2 cannot be installed here")
def test_the_readme_trains_a_recognizer(command, with_data):
    for listing in Path("data/clips/train.txt"), Path("data/clips/val.txt"):
        clips = read_clips(listing.parent, listing.name)
        assert {name for _, name in clips} == {"lying", "standing", "eating", "walking"}
        one_each = {line[-1]: line for line in listing.read_text().splitlines()}
        listing.write_text("\n".join(one_each.values()))
    (train,) = shown("README.md", "mim")
    workers = "train_dataloader.num_workers=0", "val_dataloader.num_workers=0"
    command(*train, "train_cfg.max_epochs=1", "model.backbone.pretrained=None", *workers)
    assert "walking" in load_network(Path("work_dirs/pbatn_config/epoch_1.pth")).spec.classes


def test_the_readme_tracks(command, with_data):
    (track,) = shown("README.md", "boxmot")
    command(*track)
    rows = np.loadtxt("runs/exp/tracks.txt", delimiter=",")
    assert 6 <= len(set(rows[:, 1])) <= 8 and len(rows) > 500  # Six animals, which it is not told.


def test_the_example_plugin_installs_and_works_in_the_stock_commands(
    command, with_data, tmp_path, pen_video, monkeypatch
):
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy(pen_video, "data/pen.mp4")  # Shorter, with four animals.
    install, train, boxmot, track, analyze = shown("plugins.md", "")
    command(*install, "--isolated", "--no-index", "--no-build-isolation", "--no-deps", "--target", "site")
    shutil.rmtree("examples")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))

    command(*train, *ONE_STEP, f"project={tmp_path}")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", [*sys.path, str(tmp_path / "site")])
        layer = torch.load("train/weights/best.pt", weights_only=False)["model"].model[3]
    assert type(layer).__name__ == "GatedConv" and layer.conv.weight.shape == (2 * 48, 64, 5, 5)

    command(*boxmot)
    assert set(np.loadtxt("runs/exp/tracks.txt", delimiter=",")[:, 1]) == {1, 2, 3, 4}
    command(*track, "vid_stride=10", "save=False", f"project={tmp_path}")
    rows = np.vstack([np.loadtxt(path) for path in Path("track/labels").iterdir()])
    assert set(rows[:, 5]) == {1, 2, 3, 4}
    command(*analyze, "--to", 2, "--plain", "--animals", 4)
    assert set(Run(Path("pen-run")).budget["animal"]) == {1, 2, 3, 4}


def test_the_tutorial(data, pen_video):
    """The demo's detector stands in for DETR and for the trained one, and nobody corrects its boxes."""
    Path("videos").mkdir()
    shutil.copy(pen_video, "videos/cow-barn-6.mp4")
    shutil.copy(data / "pen.mp4", "videos/cow-barn-45.mp4")
    shutil.copy(WEIGHTS, "best.pt")
    Path("pen.yaml").write_text(blocks("tutorial.md", "yaml")[0])
    for words in shown("tutorial.md", "lb"):
        hub = ["--model", "best.pt", "--classes", "lying,standing,eating"] * ("--classes" in words)
        lb(words, *hub, *["--to", 4] * ("analyze" in words))
    assert "zone:feed_fence" in Run(Path("run-45")).budget["channel"]
    assert len(list(Path("dataset2").rglob("*.jpg"))) > len(list(Path("dataset").rglob("*.jpg"))) > 5


@every_page
def test_lb_takes_every_command_and_option(page):
    for words in shown(page, "lb "):
        found, rest = subcommand(words)
        found.make_context("lb", rest)
    for mention in re.findall(r"`(lb\s[^`]+)`", prose(PAGES[page])):
        found, _ = subcommand(mention.split())
        known = {"--help", *(name for option in found.params for name in option.opts)}
        assert set(re.findall(r"--[a-z-]+", mention)) <= known


@pytest.mark.parametrize("page", [page for page in PAGES if page != "plugins.md"])
def test_the_hosts_take_every_command(page):
    from boxmot.engine.cli import main as boxmot
    from ultralytics.cfg import get_cfg, smart_value
    from ultralytics.utils.checks import check_file

    for words in shown(page, "yolo "):
        options = {key: smart_value(value) for key, value in (word.split("=") for word in words[2:])}
        get_cfg(overrides={key: value for key, value in options.items() if key != "cfg"})
        for name in map(options.get, ("model", "cfg", "tracker")):
            assert not str(name).endswith(".yaml") or Path(check_file(name)).is_file()
    for _, name, *rest in shown(page, "boxmot "):
        found = boxmot.get_command(None, name)
        found.make_parser(found.context_class(found)).parse_args(rest)


@every_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(PAGES[page])):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / (name or page)
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings], link


def test_the_readme_links_to_every_page():
    assert [name for name in PAGES if f"(docs/{name})" not in prose(PAGES["README.md"])] == ["README.md"]
