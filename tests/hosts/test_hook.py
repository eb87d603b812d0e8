from pathlib import Path

import pytest


def test_start_up_imports_only_the_hook(command):
    hook = command(
        "python", "-c", "import sys; print(sys.modules['_lb_plugins_hook'].__file__)"
    ).stdout.strip()
    code = "import os, sys; before = set(sys.modules); import _lb_plugins_hook as hook; hook.install();"
    code += "print(set(sys.modules) - before)"
    assert (
        command("python", "-S", "-c", code, PYTHONPATH=Path(hook).parent).stdout == "{'_lb_plugins_hook'}\n"
    )


def test_can_be_switched_off(command):
    code = "from ultralytics import YOLO; YOLO('maca_net.yaml')"
    assert "FileNotFoundError" in command("python", "-c", code, ok=False, LB_PLUGINS_DISABLE=1).stderr


def test_stock_models_are_exactly_as_they_were(command):
    code = """
import hashlib, pickle, torch
from ultralytics import YOLO
for name in "yolov8n.yaml", "yolo11n.yaml":
    torch.manual_seed(0)
    model = YOLO(name).model.eval()
    weights = [x.tolist() for x in model.parameters()]
    content = repr(model), model.save, model.yaml, weights, torch.rand(1).item()
    print(hashlib.sha256(repr(content).encode()).hexdigest(), b"lb_plugins" in pickle.dumps(model))
"""
    patched, stock = (
        command("python", "-c", code, LB_PLUGINS_DISABLE=off).stdout.split()[-4:] for off in (0, 1)
    )
    assert patched == stock and patched[-1] == "False"


@pytest.mark.parametrize(
    ("checks", "missing"),
    [
        ("def check_file(path): return path", "check_file(file)"),
        ("def check_file(file): return file", "nn.tasks"),
    ],
)
def test_a_host_version_that_cannot_be_patched_is_named(command, tmp_path, checks, missing):
    (tmp_path / "ultralytics" / "utils").mkdir(parents=True)
    (tmp_path / "ultralytics" / "__init__.py").write_text("__version__ = '99.0.0'")
    (tmp_path / "ultralytics" / "utils" / "checks.py").write_text(checks)
    result = command(
        "python", "-c", "from ultralytics.utils.checks import check_file; print(check_file('x'))"
    )
    assert result.stdout == "x\n"
    assert "ultralytics 99.0.0" in result.stderr and missing in result.stderr
