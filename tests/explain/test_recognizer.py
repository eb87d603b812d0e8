from dataclasses import asdict

import numpy as np
import pytest
import torch
from PIL import Image

from lb_plugins import InputError
from lb_plugins.cli.explain import explain
from lb_plugins.explain.heat import METHODS, heat_maps
from lb_plugins.explain.recognizer import ClipEvidence, explain_recognizer
from lb_plugins.recognition.checkpoint import SPEC_KEY
from lb_plugins.recognition.network import ClipNetwork, ClipSpec
from lb_plugins.video.writer import write_video


def build(backbone, head="ConsensusHead", size=96):
    torch.manual_seed(0)
    return ClipNetwork(ClipSpec(["blue", "red"], size, 2, 1.0, "view", backbone, {"type": head}))


def timm_backbone(name):
    return {"type": "TimmBackbone", "name": name}


def square(color, row, column):
    picture = np.full((96, 96, 3), 60, np.uint8)
    picture[32 * row :, 32 * column :][:32, :32, {"blue": 0, "red": 2}[color]] = 255
    return picture


def tensor(clips):
    return torch.from_numpy(np.array(clips)[..., ::-1].copy()).permute(0, 1, 4, 2, 3).float()


@pytest.fixture(scope="module")
def network():
    """Has learned the color of a square."""
    network, places = (
        build(timm_backbone("test_resnet")),
        np.random.default_rng(0).integers(3, size=(25, 2, 2)),
    )
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    for step in places:
        clips = tensor([[square(color, *place) for place in step] for color in ("blue", "red")])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(clips), torch.arange(2)).backward()
        optimizer.step()
    return network.eval()


@pytest.fixture(scope="module")
def checkpoint(network, tmp_path_factory):
    path = tmp_path_factory.mktemp("explain") / "epoch_1.pth"
    torch.save({"state_dict": {**network.state_dict(), SPEC_KEY: asdict(network.spec)}}, path)
    return path


@pytest.fixture(scope="module")
def video(checkpoint):
    """Two seconds of each color, at half a frame a second."""
    frames = [(0, square("blue", 1, 1)), (2, square("red", 1, 1))]
    write_video(checkpoint.with_name("pen.mp4"), frames, (96, 96), 0.5)
    return checkpoint.with_name("pen.mp4")


def test_the_command_draws_a_sheet_for_each_window_and_method(checkpoint, video, tmp_path):
    explain(checkpoint, video, tmp_path)
    starts = "0.25s_blue", "1.25s_blue", "2.25s_red", "3.25s_red"
    assert {path.stem for path in tmp_path.iterdir()} == {
        f"pen_{x}_{used}" for x in starts for used in METHODS
    }
    assert Image.open(next(tmp_path.iterdir())).size == (640, 320)
    with pytest.raises(InputError, match="are for detectors"):
        explain(checkpoint, video, tmp_path / "again", conf=0.5)


def test_heat_lies_on_the_frame_and_place_that_show_the_class(network):
    evidence = ClipEvidence(network)
    maps = evidence.maps([square("blue", 1, 1), square("red", 0, 2)])
    for _, (heat,) in heat_maps(evidence, [evidence.layer], maps, 1, list(METHODS)):
        blue, red = np.split(heat, 2)
        assert red.max() > 2 * blue.max() and np.triu(red, 1).sum() > 2 * np.tril(red, -1).sum()


@pytest.mark.parametrize(
    ("backbone", "head"), [({"type": "PBATn"}, "GRUHead"), (timm_backbone("test_mambaout"), "ConsensusHead")]
)
def test_what_is_explained_is_the_networks_own_score(backbone, head):
    network, clip = build(backbone, head).eval(), [square("blue", 1, 1), square("red", 0, 2)]
    evidence = ClipEvidence(network)
    maps = evidence.maps(clip)
    torch.testing.assert_close(evidence(maps), network(tensor([clip])))
    ((_, heat),) = heat_maps(evidence, [evidence.layer], maps, 0, ["gradcam++"])
    assert heat.shape == (1, 6, 3) and np.isfinite(heat).all()


def test_a_backbone_without_a_map_is_refused():
    with pytest.raises(InputError, match="no map to show"):
        ClipEvidence(build(timm_backbone("test_vit"), size=160)).maps([square("red", 0, 0)] * 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": ["pink"]}, "Its classes are: blue, red"),
        ({"windows": 0}, "frames must be"),
        ({"device": "abacus"}, "not available"),
    ],
)
def test_mistakes_are_named(options, message, checkpoint, video, tmp_path):
    with pytest.raises(InputError, match=message):
        explain_recognizer(checkpoint, video, tmp_path, **options)
