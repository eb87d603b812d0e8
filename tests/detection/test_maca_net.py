import copy

import pytest
import torch
import torch.nn.functional as F
from ultralytics import YOLO

from lb_plugins.demo import WEIGHTS
from lb_plugins.detection.maca_net.cfpt import CCA, CSA
from lb_plugins.detection.maca_net.mgle import AMPA, MGLE, _shuffle


def test_fusing_and_batching_change_nothing():
    model, images = YOLO(WEIGHTS).model, torch.rand(2, 3, 96, 64)
    wanted = torch.cat([model(image[None])[0] for image in images])
    torch.testing.assert_close(model.fuse(verbose=False)(images)[0], wanted, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_low_precision_stays_finite_over_6400_large_tokens(dtype):
    torch.manual_seed(0)
    block, x = MGLE(32), torch.randn(1, 32, 80, 80) * 300
    with torch.autocast("cpu", dtype):
        y = block(x)
    y.float().mean().backward()
    assert y.isfinite().all() and all(p.grad.isfinite().all() for p in block.parameters())
    assert copy.deepcopy(block).to(dtype)(x.to(dtype)).isfinite().all()


def test_the_gate_ablation_multiplies_where_the_full_model_adds():
    added, gated, x = MGLE(16).gcb, MGLE(16, gate=True).gcb, torch.randn(1, 8, 3, 4)
    gated.load_state_dict(added.state_dict())
    u, z = added.in_proj(added.norm(x)).chunk(2, 1)
    s, g = added.scan_norm(added.ss2d(F.silu(added.mix(u)))), F.silu(added.ampa(z))
    torch.testing.assert_close((added(x), gated(x)), (added.out_proj(s + g), added.out_proj(s * g)))


def test_ampa_follows_its_equations():
    block, x = AMPA(4), torch.randn(2, 4, 3, 5)
    T = block.spatial(torch.cat([x.mean(3), x.mean(2)], 2)[..., None])
    G = block.gate(T).sigmoid()
    a = (T * G).sigmoid()
    a_c = (block.channel(x.mean((2, 3), keepdim=True)) * G.mean(2, keepdim=True)).sigmoid()
    torch.testing.assert_close(block(x), x * a[:, :, :3] * a[:, :, 3:].transpose(2, 3) * a_c)


def test_shuffle_is_shufflenets():
    x = torch.randn(1, 8, 2, 3)
    assert torch.equal(_shuffle(x), F.channel_shuffle(x, 2))


def attention(q, k, v, bias):
    return (F.normalize(q, dim=-1) @ F.normalize(k, dim=-1).mT + bias).softmax(-1) @ v


def randomized(kind):
    torch.manual_seed(0)
    block = kind(64)
    torch.nn.init.normal_(block.position_bias)
    torch.nn.init.normal_(block.level_bias)
    return block, [torch.randn(2, 48, 2 * f, 3 * f) for f in (4, 2, 1)]


def read_table(table, x, y):
    """Bilinear look-up in (head, rows, columns), at coordinates scaled to -1..1."""
    return F.grid_sample(table[None], torch.stack([x, y], -1)[None], align_corners=True)[0]


def test_csa_equals_unfold_attend_fold():
    block, qkv = randomized(CSA)
    shapes = [(5, 4, 1), (3, 2, 1), (1, 1, 0)]
    windows = [
        F.unfold(F.pad(x, (pad, 0, pad, 0)), side, stride=f).view(2, 3, 4, 4, side * side, 6)
        for x, (side, f, pad) in zip(qkv, shapes, strict=True)
    ]
    places = [
        ((i - s // 2) * 5 / s, (j - s // 2) * 5 / s, level)
        for level, s in enumerate((5, 3, 1)) for i in range(s) for j in range(s)
    ]  # fmt: skip
    y, x, level = torch.tensor(places).T
    bias = read_table(block.position_bias.T.reshape(4, 9, 9), (x[:, None] - x) / 4, (y[:, None] - y) / 4)
    bias = bias + block.level_bias[level.long()].T[:, None]
    tokens = attention(*torch.cat(windows, 4).permute(1, 0, 5, 2, 4, 3), bias).permute(0, 2, 4, 3, 1)
    for got, part, (side, f, pad) in zip(block.attend(qkv), tokens.split([25, 9, 1], 3), shapes, strict=True):
        wanted = F.fold(part.flatten(1, 3), (2 * f + pad, 3 * f + pad), side, stride=f)[..., pad:, pad:]
        torch.testing.assert_close(got, wanted)


def test_cca_equals_unshuffle_attend_fold():
    block, qkv = randomized(CCA)
    shapes = [(17, 4, 1), (5, 2, 1), (1, 1, 0)]
    windows = [
        F.pad(F.pixel_unshuffle(x, f).view(2, 3, -1, 6), (0, 0, pad, 0)).unfold(2, side, f * f).mT
        for x, (side, f, pad) in zip(qkv, shapes, strict=True)
    ]
    places = [((j - s // 2) * 17 / s, level) for level, s in enumerate((17, 5, 1)) for j in range(s)]
    x, level = torch.tensor(places).T
    bias = read_table(block.position_bias[:33].T[:, None], (x[:, None] - x) / 16, torch.zeros(23, 23))
    bias = (bias + block.level_bias[level.long()].T[:, None]).repeat_interleave(4, 0)
    tokens = attention(*torch.cat(windows, 3).unbind(1), bias)
    for got, part, (side, f, pad) in zip(block.attend(qkv), tokens.split([17, 5, 1], 2), shapes, strict=True):
        channels = torch.zeros(2, 16 * f * f + pad, 6)
        for group in range(16):
            channels[:, group * f * f :][:, :side] += part[:, group]
        torch.testing.assert_close(got, F.pixel_shuffle(channels[:, pad:].reshape(2, -1, 2, 3), f))
