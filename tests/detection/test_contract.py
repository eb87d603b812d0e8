"""What every registered detector must do."""

import copy

import pytest
import torch
from ultralytics.nn.tasks import DetectionModel, load_checkpoint, torch_safe_load
from ultralytics.utils import YAML
from ultralytics.utils.torch_utils import get_flops

from lb_plugins import InputError
from lb_plugins.plugins.registry import installed

MODELS = [
    name
    for name, offer in installed().offers["model file"].items()
    if name.endswith(".yaml") and "head" in YAML.load(offer.spec)
]
FUSED = {
    "maca_net": 1_620_880, "maca_net_mgle": 2_733_264, "maca_net_cca": 1_826_748, "maca_net_csa": 1_822_716,
    "maca_net_mgle_cca": 1_553_584, "maca_net_mgle_csa": 1_549_552, "maca_net_cca_csa": 1_894_044,
    "maca_net_m1": 1_700_860, "maca_net_m2": 2_240_476, "maca_net_m3": 1_485_472, "maca_net_m4": 1_620_880,
    "maca_net_m5": 1_700_860, "maca_net_m6": 2_240_476, "maca_net_m7": 1_485_472, "maca_net_m8": 1_726_984,
}  # fmt: skip
UNFUSED = {
    "maca_net": 1_623_812, "yolo11n_scsa": 2_555_755, "yolo11n_wt": 2_425_890, "yolo11n_wfu": 3_600_550,
    "yolo11n_scsa_wfu": 3_565_295, "yolo11n_wfu_wt": 3_435_430, "yolo11n_scsa_wfu_wt": 3_400_175,
    "yolo11n_scsa_psa": 2_604_790, "yolo11n_scsa_wfu_wt_psa": 3_449_210,
    "yolov8n_dsc": 3_633_639, "yolov8n_bif": 3_680_251, "yolov8n_bif_dsc": 4_301_287,
}  # fmt: skip


def count(name, fused, classes=None):
    model = DetectionModel(f"{name}.yaml", nc=classes, verbose=False)
    return sum(p.numel() for p in (model.fuse(verbose=False) if fused else model).parameters())


def test_every_parameter_count():
    assert {f"{name}.yaml" for name in FUSED | UNFUSED} == set(MODELS)
    assert {name: count(name, True) for name in FUSED} == FUSED
    assert {name: count(name, False) for name in UNFUSED} == UNFUSED
    baselines = count("yolov8n", True, 4), count("yolov8n", False, 9), count("yolo11n", False, 6)
    assert baselines == (3_006_428, 3_012_603, 2_591_010)


def assert_same_boxes(got, wanted):
    torch.testing.assert_close(got[:, :4], wanted[:, :4], rtol=0, atol=0.05)
    torch.testing.assert_close(got[:, 4:], wanted[:, 4:], rtol=1e-2, atol=0)


def gradients(model, precision=None):
    model = copy.deepcopy(model).train()
    images = torch.rand(2, 3, 64, 96, generator=torch.Generator().manual_seed(0))
    with torch.autocast("cpu", precision, enabled=bool(precision)):
        output = model(images)
    (output["boxes"].float().square().mean() + output["scores"].float().square().mean()).backward()
    return {name: p.grad for name, p in model.named_parameters() if p.requires_grad}


@pytest.mark.parametrize("name", MODELS)
def test_contract(name, lively, tmp_path):
    model = lively(name)
    assert model.stride.tolist() == [8, 16, 32] and get_flops(model, 64) > 0

    with torch.no_grad():
        for height, width in (32, 32), (32, 224), (96, 160):
            images = torch.rand(1, 3, height, width)
            wanted = model(images)[0]
            assert wanted.shape == (1, 4 + model.yaml["nc"], height * width * 21 // 1024)
            assert wanted.isfinite().all()
        in_batch = model(torch.cat([torch.rand_like(images), images]))[0][1:]
        fused = copy.deepcopy(model).fuse(verbose=False)(images)[0]
        assert_same_boxes(in_batch, wanted)
        assert_same_boxes(fused, wanted)

        images = torch.rand(1, 3, 32, 64)
        wanted = model(images)[0]
        for precision in torch.float16, torch.bfloat16:
            low = copy.deepcopy(model).to(precision)(images.to(precision))[0]
            assert low.dtype == precision and (low / wanted - 1)[:, 2:4].abs().mean() < 0.05

        torch.save({"model": model}, tmp_path / "saved.pt")
        for safe in False, True:
            assert torch.equal(torch_safe_load(tmp_path / "saved.pt", safe)[0]["model"](images)[0], wanted)

    first = gradients(model)
    assert [name for name, gradient in first.items() if not gradient.abs().sum() > 0] == []
    torch.testing.assert_close(gradients(lively(name)), first, rtol=0, atol=0)
    assert all(gradient.isfinite().all() for gradient in gradients(model, torch.bfloat16).values())


def test_a_fresh_process_builds_and_safely_loads_them(command, lively, tmp_path):
    names = ["maca_net", "yolo11n_scsa_wfu_wt", "yolov8n_bif_dsc"]
    for name in names:
        torch.save({"model": lively(f"{name}.yaml")}, tmp_path / f"{name}.pt")
    code = (
        f"import ultralytics as u\nfor n in {names}: print(u.YOLO(n + '.pt').task, u.YOLO(n + '.yaml').task)"
    )
    assert command("python", "-c", code, ULTRALYTICS_SAFE_LOAD=1).stdout.count("detect detect") == 3


@pytest.mark.parametrize("name", ["maca_net.yaml", "yolo11s_scsa_wfu_wt.yaml", "yolov8s_bif_dsc.yaml"])
def test_camera_sizes_and_other_scales(name, lively):
    model = lively(name)
    assert model.model[0].conv.out_channels == (16 if name == "maca_net.yaml" else 32)
    with torch.no_grad():
        assert all(model(torch.rand(1, 3, *size))[0].isfinite().all() for size in [(416, 416), (384, 672)])


MIXED = """
nc: 2
backbone:
- [-1, 1, DSConv, [24]]
- [-1, 1, Conv, [40, 3, 2]]
- [-1, 2, WTConv, [56]]
- [-1, 1, Conv, [72, 3, 2]]
- [-1, 3, C3k2_WT_SCSA, [72, False]]
- [-1, 1, Conv, [88, 3, 2]]
- [-1, 2, C2f_DSC, [104, False]]
- [-1, 1, MGLE, [{gcb: false}]]
- [-1, 1, Conv, [120, 3, 2]]
- [-1, 1, C3k2_SCSA, [120, True]]
- [-1, 2, BiFormer, [2]]
- [-1, 1, Conv, [136, 3, 2]]
- [-1, 1, SPPF_BiFormer, [136, 3, {routes: 1}]]
- [-1, 1, C2PSA_SCSA, [136]]
- [-1, 1, C3k2_WT, [152, True]]
head:
- [[10, -1], 1, WFU, []]
- [-1, 1, SCSA, []]
- [[-1, -2], 1, Concat, [1]]
- [[7, -1, 14], 1, CFPT, [104]]
- [18, 1, PyramidLevel, [0]]
- [18, 1, PyramidLevel, [1]]
- [18, 1, PyramidLevel, [2]]
- [[-3, -2, -1], 1, Detect, [nc]]
"""


@pytest.mark.parametrize(("depth", "width"), [(0.33, 0.25), (1, 1.25)])
def test_all_layers_mix_at_other_widths(depth, width, lively, tmp_path):
    (tmp_path / "mine.yaml").write_text(f"{MIXED}depth_multiple: {depth}\nwidth_multiple: {width}\n")
    assert all(f" {name}," in MIXED for name in installed().offers["layer"])
    model, images = lively(tmp_path / "mine.yaml"), torch.rand(1, 3, 64, 32)
    assert all(gradient.isfinite().all() for gradient in gradients(model).values())
    wanted = model(images)[0]
    torch.save({"model": model}, tmp_path / "mine.pt")
    with torch.no_grad():  # Loading sets every `inplace`, which must not spoil a map that two rows read.
        fused = load_checkpoint(tmp_path / "mine.pt", fuse=True)[0]
        assert_same_boxes(fused(images)[0], wanted)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([-1, 1, "MGLE", [{"amp": False}]], "Row 1.*MGLE.*'amp'"),
        ([-1, 1, "MGLE", [{"gcb": False, "lrb": False}]], "at least one"),
        ([-1, 1, "WFU", []], "two inputs"),
        ([-1, 1, "SCSA", [16]], "Row 1.*SCSA"),
        ([[0, 0], 1, "WFU", []], "half as high"),
        ([-1, 1, "BiFormer", [256]], "between 1 and 49"),
        ([-1, 1, "DSConv", []], "output width"),
    ],
)
def test_a_mistaken_row_is_named(row, message):
    with pytest.raises(InputError, match=message):
        DetectionModel(
            {"nc": 1, "backbone": [[-1, 1, "Conv", [16]], row], "head": [[[1], 1, "Detect", [1]]]},
            verbose=False,
        )
