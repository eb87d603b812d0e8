import numpy as np
import onnx
import pytest
import torch
from ultralytics import YOLO

from lb_plugins import InputError

PLAIN_RUNTIMES = """
import sys, numpy as np, onnxruntime, openvino, torch
runtimes = {
    "onnx": lambda x: onnxruntime.InferenceSession("model.onnx").run(None, {"images": x})[0],
    "openvino": lambda x: openvino.compile_model(
        "model_openvino_model/model.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(x)[0],
    "torchscript": lambda x: torch.jit.load("model.torchscript")(torch.from_numpy(x)).numpy(),
}
np.savez("outputs", **{name: run(np.load("images.npy")) for name, run in runtimes.items()})
assert not any(name.startswith(("lb_plugins", "ultralytics")) for name in sys.modules)
"""


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning", "ignore::UserWarning")
@pytest.mark.parametrize("name", ["maca_net.yaml", "yolo11n_scsa_wfu_wt.yaml", "yolov8n_bif_dsc.yaml"])
def test_exports_agree_on_an_unseen_size_in_the_plain_runtimes(name, lively, command, tmp_path):
    model, images = lively(name), torch.rand(2, 3, 288, 160)
    torch.save({"model": model, "train_args": {}}, tmp_path / "model.pt")
    for kind in "onnx", "openvino", "torchscript":
        YOLO(tmp_path / "model.pt").export(format=kind, imgsz=64, dynamic=True)
    np.save(tmp_path / "images.npy", images)
    command("python", "-c", PLAIN_RUNTIMES, LB_PLUGINS_DISABLE=1)
    wanted = model(images)[0].detach().numpy()
    assert np.ptp(wanted[:, 2], axis=0).max() > 1  # The picture matters.
    for kind, output in np.load(tmp_path / "outputs.npz").items():
        np.testing.assert_allclose(output[:, :4], wanted[:, :4], rtol=2e-3, atol=0.5, err_msg=kind)
        np.testing.assert_allclose(output[:, 4:], wanted[:, 4:], rtol=0.1, atol=1e-5, err_msg=kind)


def test_the_stock_commands_export_maca_net_with_its_scans_as_loops(command, tmp_path, pen_video):
    from lb_plugins.demo import WEIGHTS
    from lb_plugins.video.reader import Video

    (tmp_path / "best.pt").write_bytes(WEIGHTS.read_bytes())
    command("yolo", "export", "model=best.pt", "format=onnx", "imgsz=256")
    assert len(onnx.load(tmp_path / "best.onnx").graph.node) < 2000
    with pytest.raises(InputError, match="overflow"):
        YOLO(tmp_path / "best.pt").export(format="onnx", quantize=16)
    (_, image), *_ = Video(pen_video).stills(1)
    ours, exported = (
        YOLO(tmp_path / f"best.{kind}")(image, imgsz=256, rect=False)[0] for kind in ("pt", "onnx")
    )
    assert len(ours.boxes) >= 4
    torch.testing.assert_close(exported.boxes.data, ours.boxes.data, rtol=0, atol=0.002)
