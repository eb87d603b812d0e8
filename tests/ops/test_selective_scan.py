import ast
import multiprocessing
import os
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lb_plugins.ops.selective_scan import selective_scan, selective_scan_reference
from lb_plugins.ops.selective_scan.mamba import selective_scan_mamba
from lb_plugins.ops.selective_scan.parallel import selective_scan_parallel


def problem(batch=2, length=70, channels=20, rank=2, states=16, directions=4, seed=0):
    torch.manual_seed(seed)
    values = [
        torch.randn(batch, length, channels),
        torch.randn(directions, channels, rank + 2 * states) / channels**0.5,
        torch.randn(directions, rank, channels),
        torch.randn(directions, channels) * 2 - 2,
        -torch.rand(directions, states, channels) * 8,
        torch.randn(directions, channels),
    ]
    order = torch.stack([torch.randperm(length) for _ in range(directions)])
    return [x.requires_grad_() for x in values], order


def results(scan, values, order):
    y = scan(*values, order).float()
    weights = torch.linspace(-3, 3, y.numel(), device=y.device).sin().view(y.shape)
    return [y, *torch.autograd.grad(y, values, weights, materialize_grads=True)]


def exact(*inputs):
    return selective_scan_reference(*(x.double() for x in inputs[:-1]), inputs[-1])


def assert_matches_reference(scan, values, order):
    for got, wanted in zip(results(scan, values, order), results(exact, values, order), strict=True):
        torch.testing.assert_close(got, wanted, rtol=1e-4, atol=3e-5 * wanted.abs().max().item() + 1e-6)


@pytest.mark.parametrize("scan", [selective_scan, selective_scan_parallel])
@given(
    batch=st.integers(1, 3),
    length=st.sampled_from([1, 2, 31, 32, 33, 64, 100]),
    channels=st.sampled_from([1, 4, 16, 17, 48]),
    rank=st.integers(1, 3),
    states=st.sampled_from([1, 5, 16]),
    directions=st.sampled_from([1, 4]),
)
def test_outputs_and_every_gradient_match_the_reference(scan, **shape):
    assert_matches_reference(scan, *problem(**shape))


@pytest.mark.parametrize("scan", [selective_scan, selective_scan_parallel])
@pytest.mark.parametrize("bias", [-9.0, 60.0])
def test_long_sequences_with_very_slow_and_very_fast_decay(scan, bias):
    values, order = problem(1, 10_816, 16, 1)
    with torch.no_grad():
        values[3].fill_(bias)
        wanted = exact(*values, order).float()
        torch.testing.assert_close(scan(*values, order), wanted, rtol=1e-3, atol=1e-4 * wanted.abs().max())


def test_arguments_suit_mamba_ssm():
    """Runs its own reference, read from its source, because the package imports only beside a GPU."""
    spec = find_spec("mamba_ssm")
    package = os.environ.get("MAMBA_SSM_SOURCE") or (spec and spec.submodule_search_locations[0])
    if not package:
        pytest.skip("set MAMBA_SSM_SOURCE to the mamba_ssm folder of its source package")
    import einops

    tree = ast.parse(Path(package, "ops", "selective_scan_interface.py").read_text())
    tree.body = [node for node in tree.body if getattr(node, "name", "") == "selective_scan_ref"]
    names = {"torch": torch, "F": torch.nn.functional, "rearrange": einops.rearrange, "repeat": einops.repeat}
    exec(compile(tree, "mamba_ssm", "exec"), names)
    assert_matches_reference(partial(selective_scan_mamba, names["selective_scan_ref"]), *problem())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_a_gpu():
    values, order = problem(length=500, channels=32)
    assert_matches_reference(
        selective_scan, [x.detach().cuda().requires_grad_() for x in values], order.cuda()
    )


def test_is_a_well_formed_operator():
    values, order = problem()
    report = torch.library.opcheck(torch.ops.lb_plugins.selective_scan.default, (*values, order))
    assert set(report.values()) == {"SUCCESS"}


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


def test_results_do_not_depend_on_the_threads(threads):
    outcomes = []
    for count in (1, 3):
        threads(count)
        outcomes.append(results(selective_scan, *problem()))
    assert all(map(torch.equal, *outcomes))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_runs_in_a_forked_data_loader(threads):
    threads(2)
    values, order = problem()
    inputs = [*(x.detach() for x in values), order]
    wanted = selective_scan(*inputs)
    loader = torch.utils.data.DataLoader(
        [0, 1],
        num_workers=1,
        multiprocessing_context="fork",
        timeout=60,
        collate_fn=lambda _: selective_scan(*inputs),
    )
    assert [torch.equal(got, wanted) for got in loader] == [True, True]


def test_keeps_only_its_inputs_for_the_backward_pass():
    values, order = problem()
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x.numel()), lambda x: x):
        selective_scan(*values, order)
    assert sum(saved) == sum(x.numel() for x in [*values, order])


def test_nan_is_not_swallowed():
    values, order = problem()
    values[3].data[0, 0] = torch.nan
    assert selective_scan(*values, order)[..., 0].isnan().all()


@pytest.mark.parametrize(
    ("position", "spoil", "message"),
    [
        (6, lambda order: order + 1, "every position"),
        (4, lambda A: -A, "positive"),
        (5, lambda D: D[:, 1:], "shapes"),
    ],
)
def test_refuses_what_the_kernels_cannot_take(position, spoil, message):
    values, order = problem()
    inputs = [*values, order]
    inputs[position] = spoil(inputs[position])
    with pytest.raises(ValueError, match=message):
        selective_scan(*inputs)
