import pytest
import torch
import torch.nn.functional as F

from lb_plugins.detection.scsa_wfu_wt.scsa import SCSA
from lb_plugins.detection.scsa_wfu_wt.wavelets import WFU, WTConv
from lb_plugins.ops.haar import dwt, idwt


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_haar_bands_and_their_inverse():
    bands = dwt(torch.tensor([[[[1.0, 2], [4, 8]]]]))
    assert [band.item() for band in bands] == [15 / 2, -9 / 2, -5 / 2, 3 / 2]
    x = torch.randn(2, 3, 4, 6)
    torch.testing.assert_close(idwt(*dwt(x)), x)


def test_scsa_starts_as_the_identity_and_follows_its_equations():
    block, x = SCSA(32, overwrite=True), torch.randn(2, 32, 5, 9)
    assert torch.equal(block(x), x)
    for parameter in block.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    y = x * 2 * (block.channel(x.mean((2, 3))) + block.channel(x.amax((2, 3)))).sigmoid()[..., None, None]
    m, sobel = y.mean(1, keepdim=True), torch.tensor([[[[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]]]])
    edges = F.conv2d(m, sobel, padding=1).abs() + F.conv2d(m, sobel.mT, padding=1).abs()
    maps = [m, y.amax(1, keepdim=True), edges, F.avg_pool2d(m, 3, 1, 1), F.avg_pool2d(m, 7, 1, 3)]
    wanted = y * 2 * block.spatial(torch.cat(maps, 1)).sigmoid()
    torch.testing.assert_close(block(x), wanted)
    with torch.no_grad():
        torch.testing.assert_close(block(x), wanted)


@pytest.mark.parametrize("size", [(1, 1), (4, 6), (5, 3)])
def test_wtconv_with_unit_filters_scales_its_input(size):
    block, x = WTConv(4, 4).eval(), torch.randn(1, 4, *size)
    for conv in block.filter, block.band_filter:
        torch.nn.init.dirac_(conv.weight, conv.groups)
    torch.testing.assert_close(block(x), F.silu(block.norm(1.1 * x)))


def test_wfu_follows_its_equations():
    block, fine, coarse = WFU([4, 6]), torch.randn(1, 4, 4, 6), torch.randn(1, 6, 2, 3)
    torch.nn.init.normal_(block.balance)
    (low, *details), alpha = (band / 2 for band in dwt(fine)), 2 * block.balance.softmax(0)
    t = block.merge(torch.cat([alpha[0] * coarse, alpha[1] * low], 1))
    torch.testing.assert_close(block([fine, coarse]), 2 * idwt(block.details(sum(details)), *t.chunk(3, 1)))
