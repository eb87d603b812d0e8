import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from lb_plugins.ops.snake import snake_conv, snake_conv_reference


def by_grid_sample(x, offsets, weight, vertical):
    _, rows, columns, _ = x.shape
    row, column, j = torch.meshgrid(*map(torch.arange, (rows, columns, offsets.shape[3])), indexing="ij")
    j = j - offsets.shape[3] // 2
    X, Y = torch.broadcast_tensors(
        *((column + offsets, row + j) if vertical else (column + j, row + offsets))
    )
    grid = torch.stack([(2 * X + 1) / columns - 1, (2 * Y + 1) / rows - 1], -1).flatten(2, 3)
    taps = F.grid_sample(x.permute(0, 3, 1, 2), grid, padding_mode="border", align_corners=False)
    return torch.einsum("bchwk,kco->bhwo", taps.unflatten(3, (columns, -1)), weight)


def with_gradients(function, inputs, vertical):
    inputs = [x.clone().requires_grad_() for x in inputs]
    y = function(*inputs, vertical)
    dy = torch.randn(y.shape, generator=torch.Generator().manual_seed(0))
    return y, *torch.autograd.grad(y, inputs, dy)


@given(
    shape=st.tuples(st.integers(1, 3), st.integers(1, 7), st.integers(1, 7)),
    width=st.sampled_from([1, 5, 16, 40]),
    count=st.sampled_from([3, 9]),
    vertical=st.booleans(),
    straight=st.booleans(),
)
def test_kernels_reference_and_grid_sample_agree(shape, width, count, vertical, straight):
    torch.manual_seed(0)
    x, offsets = torch.randn(*shape, width), torch.randn(*shape, count) * (0 if straight else 3)
    inputs = x, offsets, torch.randn(count, width, 37 - width // 2) / 10
    wanted = with_gradients(snake_conv_reference, inputs, vertical)
    # On whole pixels the slope has two sides, and rounding picks grid_sample's.
    for function in [snake_conv] if straight else [snake_conv, by_grid_sample]:
        torch.testing.assert_close(with_gradients(function, inputs, vertical), wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("function", [snake_conv, snake_conv_reference])
def test_wild_offsets_stay_inside_the_map(function):
    x = torch.arange(3.0).view(1, 3, 1, 1)
    offsets = torch.tensor([-1e9, float("nan"), 1e9]).view(1, 3, 1, 1)
    taps = function(x, offsets, torch.ones(1, 1, 1), False).flatten()
    assert taps[0] == 0 and taps[1].isnan() and taps[2] == 2


def test_is_a_well_formed_operator():
    x, offsets, weight = (torch.randn(s, requires_grad=True) for s in [(2, 3, 4, 5), (2, 3, 4, 9), (9, 5, 6)])
    torch.library.opcheck(torch.ops.lb_plugins.snake_conv, (x, offsets, weight, True))
    with pytest.raises(ValueError, match="shapes"):
        snake_conv(x, offsets[:, 1:], weight, True)
