"""Needs only torch and Triton: `python -m unittest tests/gpu/test_kernels.py`, from the root of a clone.

With TRITON_INTERPRET=1, the selective scan's tests run on the CPU.
"""

import os
import unittest

import torch

from lb_plugins.ops.selective_scan import gpu, selective_scan, selective_scan_reference
from lb_plugins.ops.tree_scan import spanning_tree, tree_scan
from lb_plugins.ops.tree_scan.reference import tree_scan_reference

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = "cpu" if INTERPRETED else "cuda"


def assert_same(ours, truth):
    for one, other in zip(ours, truth, strict=True):
        torch.testing.assert_close(
            one.cpu().double(), other, rtol=0, atol=3e-4 * float(other.abs().max()) + 1e-6
        )


def truth_for(inputs):
    exact = [x.cpu().double() if x.is_floating_point() else x.cpu() for x in inputs]
    return gpu.with_gradients(selective_scan_reference, exact)


@unittest.skipUnless(INTERPRETED or torch.cuda.is_available(), "needs a GPU, or Triton's interpreter")
class Anywhere(unittest.TestCase):
    def test_outputs_and_every_gradient_match_the_reference(self):
        small = [(1, 1, 1, 1, 1), (2, gpu.CHUNK, 1, 2, 1), (1, 2 * gpu.CHUNK + 5, 2, 3, 2)]
        for shape in small if INTERPRETED else [*small, (3, 169, 128), (2, 2704, 24), (1, 10816, 16)]:
            with self.subTest(shape):
                inputs = gpu.random_inputs(*shape, device=DEVICE)
                assert_same(gpu.with_gradients(gpu.selective_scan_triton, inputs), truth_for(inputs))


@unittest.skipUnless(torch.cuda.is_available() and not INTERPRETED, "needs a GPU")
class OnAGpu(unittest.TestCase):
    def test_the_kernels_pass_their_own_check(self):
        self.assertIs(gpu.triton_scan(torch.device("cuda", 0)), gpu.selective_scan_triton)

    def test_large_values_under_autocast_stay_finite_and_repeat(self):
        inputs = gpu.random_inputs(2, 6400, 16, device=DEVICE)
        inputs[0] *= 30
        with torch.autocast("cuda"):
            first, second = (gpu.with_gradients(selective_scan, inputs) for _ in range(2))
        self.assertTrue(all(x.isfinite().all() for x in first))
        assert_same(first, [x.cpu().double() for x in second])

    def test_the_tree_scan_never_waits_for_the_host(self):
        x = torch.randn(2, 9, 7, 8, device=DEVICE)
        a, v = (torch.rand(2, 63, 8, device=DEVICE, requires_grad=True) for _ in range(2))
        torch.cuda.set_sync_debug_mode("error")
        try:
            parent = spanning_tree(x)
            h = tree_scan(a, v, parent)
            gradients = torch.autograd.grad(h.square().sum(), (a, v))
        finally:
            torch.cuda.set_sync_debug_mode("default")
        a, v = (own.detach().cpu().double().requires_grad_() for own in (a, v))
        truth = tree_scan_reference(a, v, parent.cpu())
        assert_same(
            [h.detach(), *gradients], [truth.detach(), *torch.autograd.grad(truth.square().sum(), (a, v))]
        )
