import itertools
import math

import pytest
import torch
import torch.nn.functional as F

from lb_plugins.detection.bif_dsc.biformer import BRA
from lb_plugins.detection.bif_dsc.snake import SnakeConv


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("vertical", [False, True])
@pytest.mark.parametrize("size", [(1, 1), (6, 11)])
def test_a_straight_snake_is_a_convolution_with_replicated_borders(vertical, size):
    snake, x = SnakeConv(8, 12, vertical), torch.randn(2, 8, *size)
    weight = snake.weight.permute(2, 1, 0).unsqueeze(3 if vertical else 2)
    y = F.conv2d(F.pad(x, (0, 0, 4, 4) if vertical else (4, 4, 0, 0), "replicate"), weight)
    torch.testing.assert_close(snake(x), F.silu(snake.norm(y)), rtol=1e-4, atol=1e-4)


def test_offsets_add_up_from_the_middle_and_all_eight_learn():
    snake = SnakeConv(8, 8, False)
    assert (torch.arange(1.0, 10) @ snake.paths).tolist() == [10, 9, 7, 4, 0, 6, 13, 21, 30]
    (snake(torch.randn(1, 8, 6, 12)) * torch.randn(8, 6, 12)).sum().backward()
    assert (snake.bends.bias.grad != 0).tolist() == [True] * 4 + [False] + [True] * 4


def attention(q, k, v):
    q, k, v = (x.unflatten(1, (8, -1)).transpose(0, 1) for x in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v, scale=16**-0.5).transpose(0, 1).flatten(1)


@pytest.mark.parametrize("size", [(1, 1), (1, 3), (8, 8), (12, 21), (13, 7)])
def test_routing_equals_a_loop_over_regions(size):
    qkv = torch.randn(2, 48, *size)
    high, wide = (math.ceil(side / 7) for side in size)
    pixels = torch.arange(math.prod(size)).view(size)
    corners = itertools.product(range(0, size[0], high), range(0, size[1], wide))
    regions = [pixels[y : y + high, x : x + wide].flatten() for y, x in corners]
    routed, everything = (BRA(16, routes).attend(qkv)[1].flatten(1).T for routes in (4, 49))
    q, k, v = qkv[1].flatten(1).T.chunk(3, 1)
    torch.testing.assert_close(everything, attention(q, k, v))
    for region in regions:
        likeness = torch.stack([q[region].mean(0) @ k[other].mean(0) for other in regions])
        keys = torch.cat([regions[index] for index in likeness.argsort(descending=True)[:4]])
        torch.testing.assert_close(routed[region], attention(q[region], k[keys], v[keys]))
