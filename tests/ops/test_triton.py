from pathlib import Path

import pytest
import torch

from lb_plugins.ops.selective_scan import gpu

triton = pytest.importorskip("triton")
ROOT = Path(__file__).parents[2]


def test_the_gpu_tests_pass_in_the_interpreter_with_only_torch_and_triton(command):
    script = f"""
import runpy, sys, unittest
sys.modules.update(dict.fromkeys(["numba", "ultralytics", "polars", "scipy", "cv2", "pluggy", "pytest"]))
tests = runpy.run_path({str(ROOT / "tests/gpu/test_kernels.py")!r})["Anywhere"]
result = unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromTestCase(tests))
sys.exit(not result.wasSuccessful() or len(result.skipped) or not result.testsRun)
"""
    command("python", "-c", script, TRITON_INTERPRET=1)


@pytest.mark.parametrize("capability", [80, 90])
def test_the_kernels_compile_for_nvidia_gpus(capability, tmp_path, monkeypatch):
    from triton.backends.compiler import GPUTarget

    from lb_plugins.ops.selective_scan import triton_kernels as kernels

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    sizes = dict.fromkeys(["K", "c", "N", "L", "chunks", "width"], "i32")
    both_ways = [(kernel, way) for kernel in (kernels.summarize, kernels.carry) for way in (False, True)]
    for kernel, backward in [*both_ways, (kernels.forward, None), (kernels.backward, None)]:
        fixed = {"STATES": 16, "CHUNK": gpu.CHUNK, "BLOCK": gpu.BLOCK, "BACKWARD": backward}
        fixed = {name: value for name, value in fixed.items() if name in kernel.arg_names}
        kinds = {
            name: "constexpr" if name in fixed else sizes.get(name, "*fp32") for name in kernel.arg_names
        }
        source = triton.compiler.ASTSource(kernel, kinds, fixed)
        compiled = triton.compile(source, GPUTarget("cuda", capability, 32))
        assert compiled.asm["cubin"] and f"sm_{capability}" in compiled.asm["ptx"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine on which Triton cannot run")
def test_kernels_that_do_not_work_are_passed_over_with_a_message(caplog):
    state = torch.get_rng_state()
    assert gpu.triton_scan(torch.device("cpu")) is None
    assert "Triton does not work here" in caplog.text and torch.get_rng_state().equal(state)
