"""The selective scan on a GPU, forward and backward.

Needs only torch and Triton: `python -m benchmarks.gpu`.
"""

from functools import partial

import torch
from triton.testing import do_bench

from lb_plugins.ops.selective_scan.gpu import random_inputs, selective_scan_triton, with_gradients
from lb_plugins.ops.selective_scan.mamba import mamba_scan
from lb_plugins.ops.selective_scan.parallel import selective_scan_parallel

scans = {"Triton": selective_scan_triton, "PyTorch": selective_scan_parallel}
if peer := mamba_scan(torch.device("cuda")):
    scans["mamba-ssm"] = peer

print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
for shape in (16, 25600, 16), (16, 10816, 16), (16, 2704, 32), (16, 676, 64), (16, 169, 128), (1, 10816, 16):
    inputs = random_inputs(*shape, device="cuda")
    ms = {
        name: do_bench(partial(with_gradients, scan, inputs), return_mode="median")
        for name, scan in scans.items()
    }
    print(shape, *(f"{name} {own:.2f} ms ({own / ms['Triton']:.1f}×)" for name, own in ms.items()), sep="; ")
