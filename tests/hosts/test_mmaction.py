import json
import pickle
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch

from lb_plugins import InputError
from lb_plugins.formats.clip_lists import write_lists
from lb_plugins.recognition.checkpoint import load_network
from lb_plugins.video.writer import write_video

pytestmark = pytest.mark.skipif(not find_spec("mmaction"), reason="MMAction2 cannot be installed here")

CLASSES = ["blue", "green", "red"]
MINE = """
_base_ = ["tsn_config.py"]
frame_size, clip_length, batch_size, clips_per_update = 32, 2, 6, 6
model = {"backbone": {"name": "test_resnet", "pretrained": None}, "cls_head": {"dropout": 0}}
train_cfg = {"max_epochs": 12, "val_interval": 12}
optim_wrapper = {"optimizer": {"lr": 0.1}}
train_dataloader = {"num_workers": 0}
val_dataloader = {"num_workers": 0}
test_dataloader = {"num_workers": 0}
"""
WITHOUT_MMACTION = """
import sys
sys.modules.update(dict.fromkeys(["mmaction", "mmengine", "mmcv", "mim", "decord"]))
import pkgutil, numpy, torch, lb_plugins
from pathlib import Path
from lb_plugins.recognition.checkpoint import load_network
from lb_plugins.recognition.clips import letterbox, pictures_at, sample_times
from lb_plugins.video.reader import Video

for module in "cli.main", "analysis.pipeline", "explain.recognizer", "recognition.pbatn.network":
    pkgutil.resolve_name(f"lb_plugins.{module}")
network, video = load_network(Path(sys.argv[1])), Video(Path(sys.argv[2]))
times = sample_times(video.length_s, network.spec.clip_length, network.spec.clip_seconds)
frames = numpy.stack([letterbox(x, network.spec.frame_size) for x in pictures_at(video.decoded(), times)])
print(network(torch.from_numpy(frames).permute(0, 3, 1, 2)[None])[0].softmax(0).tolist())
"""
TWO_PROCESSES = """
import os, sys, torch, mmaction.models
from mmengine import Config
from mmengine.runner import Runner

def train(rank):
    os.environ.update(WORLD_SIZE="2", LOCAL_RANK=str(rank))
    torch.distributed.init_process_group("gloo", f"file://{os.getcwd()}/meeting", rank=rank, world_size=2)
    config = Config.fromfile(f"{sys.argv[1]}/mine.py")
    config.merge_from_dict({
        "data_root": f"{sys.argv[1]}/data/clips", "work_dir": ".", "train_cfg.max_epochs": 1,
        "launcher": "pytorch", "model_wrapper_cfg": {"device_ids": None},
    })
    torch.save(Runner.from_cfg(config).train().module.network.head.classify.weight, f"{rank}.pt")

torch.multiprocessing.start_processes(train, nprocs=2, start_method="fork")
"""


def mim(folder, *arguments):
    command = shutil.which("mim", path=Path(sys.executable).parent), arguments[0], "mmaction", *arguments[1:]
    result = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def config(name, **options):
    from mmengine import Config

    loaded = Config.fromfile(str(name))
    loaded.merge_from_dict({key.replace("__", "."): value for key, value in options.items()})
    return loaded


def runner(name, work_dir, **options):
    from mmengine.runner import Runner

    return Runner.from_cfg(config(name, work_dir=str(work_dir), log_level="ERROR", **options))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A user's folder, with one-second clips of a square whose color is its class."""
    folder, rows = tmp_path_factory.mktemp("project"), []
    (folder / "data" / "clips").mkdir(parents=True)
    for split, top in ("train", 4), ("train", 12), ("val", 8):
        for channel, name in enumerate(CLASSES):
            frames = np.full((10, 48, 64, 3), 30, np.uint8)
            for number, frame in enumerate(frames):
                frame[top : top + 32, 3 * number : 3 * number + 32, channel] = 250
            rows.append((split, f"{name} {top}.mp4", name))
            timed = zip(np.arange(10) / 10, frames, strict=True)
            write_video(folder / "data" / "clips" / rows[-1][1], timed, (64, 48), 10)
    write_lists(folder / "data" / "clips", CLASSES, rows, "view")
    (folder / "mine.py").write_text(MINE)
    return folder


@pytest.fixture(scope="module")
def checkpoint(project):
    mim(project, "train", "mine.py", "--seed=0")
    return project / "work_dirs" / "mine" / "epoch_12.pth"


@pytest.fixture(scope="module")
def scores(project, checkpoint):
    """Of the validation clips. The config is another network's, by its bare name."""
    options = "--dump", "scores.pkl", "--cfg-options", "batch_size=2", "test_dataloader.num_workers=1"
    mim(project, "test", "pbatn_config.py", "--checkpoint", checkpoint, *options)
    return torch.stack([row["pred_score"] for row in pickle.loads((project / "scores.pkl").read_bytes())])


@pytest.fixture
def inside(project, monkeypatch):
    monkeypatch.chdir(project)


def test_mim_trains_a_config_that_builds_on_ours_and_tests_it(project, checkpoint, scores):
    assert scores.argmax(1).tolist() == [0, 1, 2]
    for folder in checkpoint.with_name("val_metrics"), project / "work_dirs/pbatn_config/test_metrics":
        table = pl.read_csv(folder / "per_class.csv")
        assert table["behavior"].to_list() == CLASSES and table["recall"].to_list() == [1, 1, 1]


def test_a_checkpoint_describes_itself(checkpoint):
    for path in checkpoint, *checkpoint.parent.glob("best_*.pth"):
        spec = load_network(path).spec
        assert (spec.classes, spec.subject) == (CLASSES, "view")
        assert (spec.frame_size, spec.clip_length, spec.clip_seconds) == (32, 2, 1)


def test_a_checkpoint_alone_gives_the_same_scores_without_mmaction(command, project, checkpoint, scores):
    printed = command("python", "-c", WITHOUT_MMACTION, checkpoint, project / "data/clips/red 8.mp4").stdout
    assert json.loads(printed) == pytest.approx(scores[2].tolist(), abs=1e-5)


def test_the_inference_functions_need_no_dataset(project, checkpoint, scores, tmp_path, monkeypatch):
    from mmaction.apis import MMAction2Inferencer, inference_recognizer, init_recognizer
    from mmaction.apis.inferencers import ActionRecogInferencer

    from lb_plugins.video.reader import Video

    monkeypatch.chdir(tmp_path)
    clip, weights = project / "data/clips/red 8.mp4", str(checkpoint)
    array = np.stack([frame.picture()[..., ::-1] for frame in Video(clip).decoded()])
    labels = str(clip.with_name("classes.txt"))
    by_name = MMAction2Inferencer("tsn_config.py", weights, "cpu", labels)
    by_weights = ActionRecogInferencer(None, weights, "cpu", input_format="array")
    for found in (
        inference_recognizer(init_recognizer("tsn_config.py", weights, "cpu"), str(clip)).pred_score.tolist(),
        by_name(str(clip))["predictions"][0]["rec_scores"][0],
        by_weights(array)["predictions"][0]["pred_scores"],
    ):
        assert found == pytest.approx(scores[2].tolist(), abs=1e-5)


def test_resuming_goes_on_from_the_checkpoint(inside, checkpoint, tmp_path):
    options = {"resume": True, "load_from": str(checkpoint), "train_cfg__max_epochs": 13}
    resumed = runner("mine.py", tmp_path, val_cfg=None, val_dataloader=None, val_evaluator=None, **options)
    resumed.train()
    steps = [value for name, value in resumed.model.state_dict().items() if name.endswith("batches_tracked")]
    assert resumed.iter == steps[0] == 13 and (tmp_path / "epoch_13.pth").is_file()
    with pytest.raises(InputError, match="checkpoint has frame_size=32, and this run 64"):
        runner("mine.py", tmp_path, frame_size=64, **options).train()


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("pbatn", 22_700_654),
        ("pban", 31_354_478),
        ("tsn", 23_520_326),
        ("st_mamba", 29_002_405),
        ("s_mamba", 29_002_405),
        ("s_convnext", 27_823_973),
    ],
)
def test_each_config_has_its_size_and_a_gradient_for_every_parameter(name, parameters, project, tmp_path):
    small = {"frame_size": 32, "clip_length": 2, "batch_size": 2, "train_dataloader__num_workers": 0}
    clips = {"data_root": str(tmp_path), "train_dataloader__dataset__data_root": str(project / "data/clips")}
    run = runner(f"{name}_config.py", tmp_path, **small, **clips)
    assert sum(x.numel() for x in run.model.parameters()) == parameters
    batch = run.model.data_preprocessor(next(iter(run.train_dataloader)), True)
    run.model(**batch, mode="loss")["loss_cls"].backward()
    assert all(x.grad.isfinite().all() for x in run.model.parameters())


def test_each_epoch_draws_other_crops(inside, tmp_path):
    loader = {"train_dataloader__num_workers": 1, "train_dataloader__sampler__shuffle": False}
    run, seen = runner("mine.py", tmp_path, train_cfg__max_epochs=2, **loader), []
    run.model.network.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    run.train()
    assert seen[0].shape == seen[1].shape and not torch.equal(seen[0], seen[1])


@pytest.mark.skipif(sys.platform != "linux", reason="Forks, and names the loopback interface")
def test_two_processes_train_one_network(command, project, tmp_path):
    command("python", "-c", TWO_PROCESSES, project, GLOO_SOCKET_IFNAME="lo", CUDA_VISIBLE_DEVICES="")
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert torch.equal(first, second)
    assert torch.equal(load_network(tmp_path / "epoch_1.pth").head.classify.weight, first)


def test_one_setting_reaches_every_part(project, tmp_path):
    options = {"frame_size": 48, "clip_length": 5, "batch_size": 3, "data_root": str(project / "data/clips")}
    run = runner(project / "mine.py", tmp_path, **options)
    for loader in run.train_dataloader, run.val_dataloader, run.test_dataloader:
        assert torch.stack(next(iter(loader))["inputs"]).shape == (3, 5, 3, 48, 48)
    spec = run.model.network.spec
    assert (spec.classes, spec.frame_size, spec.clip_length) == (CLASSES, 48, 5)
    assert run.cfg.optim_wrapper.accumulative_counts == 2


@pytest.mark.parametrize(
    ("name", "clips"), [("pbatn", 64), ("tsn", 64), ("st_mamba", 32), ("s_convnext", 32)]
)
@pytest.mark.parametrize("processes", [1, 2])
def test_batches_add_up_to_the_recipes(name, clips, processes, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", str(processes))
    loaded = config(f"{name}_config.py")
    assert processes * loaded.train_dataloader.batch_size * loaded.optim_wrapper.accumulative_counts == clips


def test_a_parts_own_value_wins_also_in_a_saved_config(tmp_path):
    own = {"val_dataloader__batch_size": 1, "test_dataloader__dataset__data_root": "other"}
    config("pbatn_config.py", **own).dump(tmp_path / "saved.py")
    (tmp_path / "later.py").write_text('_base_ = ["saved.py"]\nbatch_size, frame_size = 16, 96')
    later = config(tmp_path / "later.py", data_root="new")
    loaders = later.train_dataloader, later.val_dataloader, later.test_dataloader
    assert [(x.batch_size, x.dataset.data_root) for x in loaders] == [(16, "new"), (1, "new"), (16, "other")]
    assert later.model.frame_size == 96 and later.optim_wrapper.accumulative_counts == 4


def test_a_file_in_the_working_directory_wins_and_may_build_on_its_namesake(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pbatn_config.py").write_text('_base_ = ["pbatn_config.py"]\nclip_length = 4')
    model = config("pbatn_config.py").model
    assert (model.backbone.type, model.clip_length) == ("PBATn", 4)


def test_other_configs_are_left_alone(tmp_path):
    (tmp_path / "stock.py").write_text('batch_size = 0\nmodel = {"type": "Recognizer2D"}')
    assert config(tmp_path / "stock.py", a=1).to_dict() == {
        "batch_size": 0,
        "model": {"type": "Recognizer2D"},
        "a": 1,
    }


def test_another_folder_may_order_its_classes_otherwise(inside, checkpoint, tmp_path):
    rows = [("val", Path("data/clips", f"{name} 8.mp4").absolute(), name) for name in ("red", "blue")]
    write_lists(tmp_path, ["red", "blue"], rows, None)
    run = runner("mine.py", tmp_path, data_root=str(tmp_path), load_from=str(checkpoint))
    assert run.test()["clips/accuracy"] == 1
    (tmp_path / "classes.txt").write_text("pink\nblue")
    with pytest.raises(InputError, match="not the class 'pink'"):
        runner("mine.py", tmp_path, data_root=str(tmp_path), load_from=str(checkpoint)).test()


def test_balance_weighs_the_list_that_is_trained_on(inside, tmp_path):
    (tmp_path / "fold.txt").write_text("blue 4.mp4 0\nblue 8.mp4 0\nblue 12.mp4 0\nred 4.mp4 2")
    listing = {"train_dataloader__dataset__ann_file": str(tmp_path / "fold.txt")}
    model = runner("mine.py", tmp_path, model__balance=True, train_cfg__max_epochs=1, val_cfg=None,
                   val_dataloader=None, val_evaluator=None, **listing).train()  # fmt: skip
    assert model.class_weights[[0, 2]].tolist() == pytest.approx([2 / 3, 2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data_root": "gone"}, "classes.txt does not exist. Make the dataset with `lb dataset clips"),
        ({"frame_size": "big"}, "frame_size must be a whole number"),
        ({"train_dataloader__batch_size": 0}, "batch_size must be a whole number"),
        ({"model__frame_size": 64}, "Set it only at the top level"),
        ({"clip_seconds": 5}, "the training clips last 1.0 s"),
        ({"sampling": "dense"}, "sampling is one of"),
        ({"model__backbone__name": "resnet0"}, "timm has no model"),
        ({"model__cls_head__dropout_ratio": 0.5}, "unexpected keyword argument 'dropout_ratio'"),
    ],
)
def test_mistakes_are_named(options, message, inside, tmp_path):
    with pytest.raises(InputError, match=message):
        runner("mine.py", tmp_path, **options).train()


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoint_that_holds_another_object_is_still_refused(inside, tmp_path):
    torch.save({"state_dict": {}, "meta": Touches(tmp_path / "ran")}, tmp_path / "other.pth")
    with pytest.raises(pickle.UnpicklingError):
        runner("mine.py", tmp_path, load_from=str(tmp_path / "other.pth")).test()
    with pytest.raises(InputError, match="not one of our recognizers"):
        load_network(tmp_path / "other.pth")
    assert not (tmp_path / "ran").exists()
    assert np.ndarray not in torch.serialization.get_safe_globals()
