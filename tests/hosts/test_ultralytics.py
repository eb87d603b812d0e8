import pytest
import torch
from ultralytics import YOLO
from ultralytics.cfg import get_cfg
from ultralytics.engine.trainer import BaseTrainer
from ultralytics.nn.modules import Conv
from ultralytics.nn.tasks import DetectionModel, yaml_model_load

from lb_plugins import InputError
from lb_plugins.demo.train import write_dataset


def test_stock_commands_train_validate_and_predict(command, tmp_path):
    data = write_dataset(tmp_path / "data", {"train": range(1), "val": range(1, 2)})
    common = "imgsz=64", f"project={tmp_path}", "device=cpu"
    command(
        "yolo", "train", "model=maca_net.yaml", f"data={data}", "epochs=1", "batch=5", "plots=False", *common
    )
    best = f"model={tmp_path / 'train' / 'weights' / 'best.pt'}"
    result = command("yolo", "val", best, f"data={data}", "plots=False", *common, ULTRALYTICS_SAFE_LOAD=1)
    assert "maca_net summary (fused)" in result.stdout
    command("yolo", "predict", "model=maca_net.yaml", f"source={data.parent / 'images' / 'val'}", *common)
    assert len(list((tmp_path / "predict").glob("*.jpg"))) == 10


def test_a_file_in_the_working_directory_wins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "maca_net.yaml").write_text(
        "nc: 1\nbackbone: [[-1, 1, Conv, [8, 3, 2]]]\nhead: [[[0], 1, Detect, [nc]]]"
    )
    assert len(YOLO("maca_net.yaml").model.model) == 2


def test_another_packages_layer_gets_scaled_widths_and_resolved_arguments(command, add_plugin, tmp_path):
    site = add_plugin("extra", "@hookimpl\ndef lb_layers(): return {'Mix': Layer('extra_layers:Mix', True)}")
    (site / "extra_layers.py").write_text("""
import torch
class Mix(torch.nn.Conv2d):
    def __init__(self, widths, width, *rest):
        print("built", widths, width, rest)
        super().__init__(sum(widths), width, 1)
    def forward(self, xs): return super().forward(torch.cat(xs, 1))
""")
    (tmp_path / "mine.yaml").write_text("""
nc: 7
width_multiple: 0.5
backbone:
- [-1, 1, Conv, [32, 3, 2]]
- [-1, 1, Conv, [64]]
- [[-1, -2], 1, Mix, [80, nc, None]]
- [-1, 2, MGLE, []]
head: [[[3], 1, Detect, [nc]]]
""")
    result = command("python", "-c", "from ultralytics import YOLO; YOLO('mine.yaml')", PYTHONPATH=site)
    assert "built [32, 16] 40 (7, None)" in result.stdout


def test_scale_and_activation_reach_plugin_layers():
    config = yaml_model_load("maca_net.yaml") | {"scales": {"s": [0.67, 0.5, 512]}, "activation": "nn.ReLU()"}
    model = DetectionModel(config, verbose=False)
    assert len(model.model[4]) == 4
    assert model.model[10].lateral[0].conv.out_channels == 128
    assert {type(m.act) for m in model.model[:11].modules() if isinstance(m, Conv)} <= {
        torch.nn.ReLU,
        torch.nn.Identity,
    }
    assert isinstance(Conv.default_act, torch.nn.SiLU)


def test_an_unknown_layer_is_named():
    with pytest.raises(InputError, match=r"no layer 'MGEL'.*MGLE"):
        DetectionModel({"nc": 1, "backbone": [[-1, 1, "MGEL", []]], "head": []}, verbose=False)


@pytest.mark.parametrize("name", ["SGD", "AdamW", "MuSGD"])
def test_scan_parameters_get_no_weight_decay(name):
    model = DetectionModel("maca_net.yaml", verbose=False)
    trainer = BaseTrainer.__new__(BaseTrainer)
    trainer.args = get_cfg()
    groups = trainer.build_optimizer(model, name, decay=0.1).param_groups
    decays = [(id(p), group["weight_decay"]) for group in groups for p in group["params"]]
    assert len(decays) == len(dict(decays)) == len(list(model.parameters()))
    scan = model.model[2].gcb.ss2d
    assert [dict(decays)[id(p)] for p in (scan.A_log, scan.D, model.model[0].conv.weight)] == [0, 0, 0.1]
