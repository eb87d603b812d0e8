import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

from lb_plugins.ops.tree_scan import parallel, spanning_tree, tree_scan, tree_scan_reference
from lb_plugins.ops.tree_scan.op import cheapest_first


def problem(rows, columns, seed=0, width=3):
    torch.manual_seed(seed)
    a, v = torch.rand(2, 2, rows * columns, width, dtype=torch.float64)
    return a.requires_grad_(), v.requires_grad_(), spanning_tree(torch.randn(2, rows, columns, 4))


@given(
    st.integers(1, 12), st.integers(1, 12), st.integers(0, 99), st.sampled_from(["random", "ties", "ramp"])
)
def test_the_tree_is_minimal_and_the_same_on_every_device(rows, columns, seed, kind):
    torch.manual_seed(seed)
    x = torch.randn(2, rows, columns, 2)
    if kind == "ties":
        x = x.round()
    elif kind == "ramp":  # One long branch, which is the most that Borůvka's rounds have to follow.
        angle = (torch.arange(rows * columns) / (rows * columns)).square().view(1, rows, columns)
        x = torch.stack([angle.cos(), angle.sin()], 3)
    parents = spanning_tree(x)
    assert torch.equal(parallel.span(cheapest_first(x), rows, columns), parents)
    unit, grid = F.normalize(x[0].flatten(0, 1)), np.arange(rows * columns).reshape(rows, columns)
    costs = (2 - unit @ unit.T).numpy()
    ends = np.r_[grid[:, :-1].ravel(), grid[:-1].ravel()], np.r_[grid[:, 1:].ravel(), grid[1:].ravel()]
    least = minimum_spanning_tree(coo_array((costs[ends], np.int32(ends)), costs.shape)).sum()
    assert costs[grid.ravel(), parents[0]][1:].sum() == pytest.approx(least, rel=1e-5)


@given(st.integers(1, 4), st.integers(1, 5), st.integers(0, 99), st.booleans())
def test_both_forms_equal_the_definition(rows, columns, seed, both_ways):
    a, v, parent = problem(rows, columns, seed)
    wanted = tree_scan_reference(a, v, parent, both_ways)
    torch.testing.assert_close(tree_scan(a, v, parent, both_ways), wanted)
    torch.testing.assert_close(parallel.passes(a, v, parent, both_ways, True)[1], wanted)


@pytest.mark.parametrize(("up", "down"), [(True, True), (False, True), (True, False)])
def test_gradcheck_and_deep_trees(up, down):
    a, v, parent = problem(3, 4)
    assert torch.autograd.gradcheck(
        lambda a, v: torch.ops.lb_plugins.tree_scan(a, v, parent, up, down)[1], (a, v)
    )
    a, v, parent = problem(56, 56, width=20)
    inputs = a.float() ** 0.01, v.float(), parent, up, down
    torch.testing.assert_close(
        torch.ops.lb_plugins.tree_scan(*inputs), parallel.passes(*inputs), rtol=1e-3, atol=0
    )


def test_a_chain_one_way_is_the_plain_recurrence():
    a, v, _ = problem(1, 5)
    h = tree_scan(a, v, torch.tensor([[0, 0, 1, 2, 3]] * 2), both_ways=False)
    torch.testing.assert_close(h[:, 1:], a[:, 1:] * h[:, :-1] + v[:, 1:])


def test_the_device_form_never_reads_a_value():
    x = torch.empty(2, 7, 9, 4, device="meta")
    assert parallel.passes(x.flatten(1, 2), x.flatten(1, 2), spanning_tree(x), True, True)[1].shape == (
        2,
        63,
        4,
    )


@pytest.mark.parametrize("parent", [[0, 2, 1], [0, 0, 3], [0, -1, 0], [0, 1, 0]])
def test_what_is_no_tree_is_refused(parent):
    with pytest.raises(ValueError, match="form a tree"):
        tree_scan(torch.ones(1, 3, 1), torch.ones(1, 3, 1), torch.tensor([parent]))


def test_is_a_well_formed_operator():
    torch.library.opcheck(torch.ops.lb_plugins.tree_scan, (*problem(2, 3), True, True))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_a_gpu():
    a, v, parent = problem(14, 14)
    x = torch.randn(2, 14, 14, 8, dtype=torch.float64).round()
    assert torch.equal(parallel.span(cheapest_first(x).cuda(), 14, 14).cpu(), spanning_tree(x))
    results = [tree_scan(a.to(device), v.to(device), parent.to(device)).cpu() for device in ("cpu", "cuda")]
    torch.testing.assert_close(*([h, *torch.autograd.grad(h.square().sum(), (a, v))] for h in results))
