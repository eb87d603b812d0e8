import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

from lb_plugins.offline import SWITCHES

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """Keep the hosts offline and away from the user's settings, here and in every subprocess."""
    home = tempfile.TemporaryDirectory()
    config.add_cleanup(home.cleanup)
    os.environ.update(SWITCHES, YOLO_CONFIG_DIR=home.name, CI="true")  # CI stops OpenVINO's telemetry.
    os.environ["LB_PLUGINS_CACHE"] = str(Path(home.name, "cache"))
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # Idle threads would spin beside the commands under test.
    font = Path(home.name, "Ultralytics", "Arial.ttf")  # Ultralytics fetches this even when offline.
    font.parent.mkdir()
    shutil.copy(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), font)


def run_command(folder, program, *arguments, ok=True, **environment):
    result = subprocess.run(
        [shutil.which(program, path=Path(sys.executable).parent), *map(str, arguments)],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        encoding="utf-8",
    )
    assert (result.returncode == 0) == ok, result.stdout + result.stderr
    return result


@pytest.fixture
def caplog(caplog):
    caplog.set_level("WARNING")  # MMEngine raises the level of the root logger's handlers.
    return caplog


@pytest.fixture
def command(tmp_path):
    """Runs one of the environment's commands in an empty folder."""
    return partial(run_command, tmp_path)


@pytest.fixture
def add_plugin(tmp_path):
    """Installs a one-module plugin in a folder, which it returns for PYTHONPATH."""

    def add(name, source):
        info = tmp_path / "site" / f"{name}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[lb_plugins]\n{name} = {name}\n")
        (info.parent / f"{name}.py").write_text("from lb_plugins.plugins import *\n" + source)
        return info.parent

    return add


@pytest.fixture(scope="session")
def lively():
    """Builds a detector whose output depends on every layer, as a trained one's does."""
    import torch
    from ultralytics.nn.tasks import DetectionModel

    def build(config):
        torch.manual_seed(0)
        model = DetectionModel(config, verbose=False)
        with torch.no_grad():
            for parameter in model.parameters():
                if parameter.requires_grad and not parameter.any():
                    parameter.normal_(std=0.03)
            for module in model.modules():
                if isinstance(module, torch.nn.BatchNorm2d):
                    module.momentum, module.weight[:] = None, 0.3
            model(torch.rand(3, 3, 96, 96))
        return model.eval()

    return build


@pytest.fixture(scope="session")
def pen():
    from lb_plugins.demo.pen import simulate

    return simulate(seed=3, seconds=12, animals=4)


@pytest.fixture(scope="session")
def pen_video(pen, tmp_path_factory):
    from lb_plugins.demo.run import film

    return film(pen, tmp_path_factory.mktemp("pen") / "simulated.mp4")


@pytest.fixture(scope="session")
def pen_run(pen_video):
    from lb_plugins import analyze
    from lb_plugins.demo import WEIGHTS

    return analyze(pen_video, model=WEIGHTS, out=pen_video.parent / "run [1]", animals=4, video=True)


@pytest.fixture(scope="session")
def reid_weights(pen_run, tmp_path_factory):
    """Trained for a moment, by the stock command, on crops from a run."""
    from lb_plugins.datasets.reid import write_reid_dataset

    folder = tmp_path_factory.mktemp("reid")
    write_reid_dataset(pen_run.folder, folder, per_animal=48)
    options = "--model resnet18_reid --no-pretrained --imgsz 32,32 --epochs 8"
    options += " --lr 0.02 --num-workers 0 --data-dir . --project ."
    run_command(folder, "boxmot", "train-reid", *options.split())
    return folder / "exp" / "last.pt"
