import itertools

import pytest
import timm
import torch

from lb_plugins import InputError
from lb_plugins.recognition.heads import ConsensusHead, GRUHead
from lb_plugins.recognition.imagenet import TimmBackbone, load_imagenet
from lb_plugins.recognition.network import ClipNetwork, ClipSpec
from lb_plugins.recognition.pbatn.network import apply_filters, temporal_shift
from lb_plugins.recognition.st_mamba import network as st_mamba


def build(backbone):
    """Every branch of it counts, as in a trained one."""
    torch.manual_seed(0)
    spec = ClipSpec(list("abc"), 32, 3, 1.0, None, {"type": backbone}, {"type": "ConsensusHead"})
    network = ClipNetwork(spec)
    for parameter in network.parameters():
        if not parameter.any():
            parameter.data.normal_(std=0.1)
    return network.eval()


@pytest.fixture(scope="module")
def networks():
    return {name: build(name) for name in ("PBATn", "TreeMamba")}


@pytest.fixture(scope="module")
def clips():
    return 255 * torch.rand(2, 3, 3, 48, 40, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(("name", "order_matters"), [("PBATn", True), ("TreeMamba", False)])
@torch.no_grad()
def test_frame_order_matters_only_across_frames(name, order_matters, networks, clips):
    network = networks[name]
    change = (network(clips[:1]) - network(clips[:1, [2, 0, 1]])).abs().max()
    assert change > 1e-3 if order_matters else change < 1e-5
    assert network.backbone.frames_are_independent != order_matters


@pytest.mark.parametrize("name", ["PBATn", "TreeMamba"])
@torch.no_grad()
def test_nothing_leaks_between_clips_in_a_batch(name, networks, clips):
    together = networks[name](clips)
    for index in range(2):
        changed = clips.clone()
        changed[index] = 255 - changed[index]
        assert (networks[name](changed) == together).all(1).tolist() == [index != 0, index != 1]


def test_a_clip_of_another_length_is_refused(networks, clips):
    with pytest.raises(ValueError, match="clips of 3 frames, not 2"):
        networks["PBATn"](clips.transpose(0, 1))


@pytest.mark.parametrize(("both", "second_eighth"), [(True, [2, 3, 0, 5, 6, 0]), (False, [1, 2, 3, 4, 5, 6])])
def test_the_shift_takes_eighths_from_neighbors_within_a_clip(both, second_eighth):
    frames = torch.arange(1.0, 7).view(6, 1, 1, 1).expand(6, 16, 2, 3)
    wanted = torch.tensor([[0, 1, 2, 0, 4, 5]] * 2 + [second_eighth] * 2 + [[1, 2, 3, 4, 5, 6]] * 12).T
    assert torch.equal(temporal_shift(frames, 3, both), wanted[..., None, None].expand_as(frames).float())


@pytest.mark.parametrize(("rows", "columns"), [(3, 4), (1, 1)])
def test_cots_filter_and_its_gradients_follow_the_definition(rows, columns):
    values = torch.randn(2, 6, rows, columns, dtype=torch.float64, requires_grad=True)
    filters = torch.randn(2, 2 * 9, rows, columns, dtype=torch.float64, requires_grad=True)
    wanted = torch.zeros_like(values)
    for c, y, x, offset in itertools.product(range(6), range(rows), range(columns), range(9)):
        row, column = y + offset // 3 - 1, x + offset % 3 - 1
        if 0 <= row < rows and 0 <= column < columns:
            wanted[:, c, y, x] += filters[:, c % 2 * 9 + offset, y, x] * values[:, c, row, column]
    found, weights = apply_filters(values, filters), torch.randn_like(values)
    torch.testing.assert_close(found, wanted)
    torch.testing.assert_close(*(torch.autograd.grad(y, (values, filters), weights) for y in (found, wanted)))


def test_recomputing_activations_leaves_the_gradients_as_they_were(monkeypatch):
    network, frames, gradients = st_mamba.TreeMamba(drop_path=0), torch.randn(4, 3, 32, 32), []
    network.layers = network.layers[:7]  # The stem and the first stage.
    network.final = torch.nn.BatchNorm2d(80)
    for frames_at_once in 4, 2:
        monkeypatch.setattr(st_mamba, "PIXELS_AT_ONCE", frames_at_once * 32 * 32)
        gradients.append(torch.autograd.grad(network(frames)[0].mean(), list(network.parameters())))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def test_consensus_averages_frames_and_the_gru_reads_them_in_order():
    torch.manual_seed(0)
    features, consensus, gru = torch.randn(2, 4, 8), ConsensusHead(8, 3), GRUHead(8, 3, hidden=8, layers=1)
    torch.testing.assert_close(consensus(features), consensus.classify(features.mean(1)))
    torch.testing.assert_close(gru(features), gru.classify(gru.gru(features)[1][-1]))


def test_pbatn_takes_all_of_resnet_50_that_it_keeps(tmp_path):
    with torch.device("meta"):
        shapes = timm.create_model("resnet50").state_dict()
    marked = {name: torch.tensor(7.0).expand(x.shape) for name, x in shapes.items()}
    torch.save(marked, tmp_path / "resnet50.pth")
    backbone = build("PBATn").backbone
    load_imagenet(backbone, str(tmp_path / "resnet50.pth"))
    for name, parameter in backbone.named_parameters():
        assert (parameter == 7).all() != (".cot." in name or ".se." in name), name


def test_a_timm_backbone_takes_only_its_own_weights(tmp_path):
    weights = timm.create_model("test_resnet").state_dict()
    torch.save(weights, tmp_path / "own.pth")
    backbone = TimmBackbone("test_resnet", str(tmp_path / "own.pth"))
    backbone.init_weights()
    assert torch.equal(backbone.network.layer1[0].conv1.weight, weights["layer1.0.conv1.weight"])
    with pytest.raises(InputError, match="do not fit"):
        TimmBackbone("resnet10t", str(tmp_path / "own.pth")).init_weights()
    with pytest.raises(InputError, match="could not be read"):
        TimmBackbone("test_resnet", str(tmp_path / "gone.pth")).init_weights()
