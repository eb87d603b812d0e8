"""Refuses the one export that would overflow a layer marked `NEEDS_FLOAT32`."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from lb_plugins.errors import InputError
from lb_plugins.hosts.patching import wrap


def patch(exporter: ModuleType) -> None:
    wrap(exporter, "Exporter.export_onnx", [], _export_onnx)


def _export_onnx(original: Callable[..., Any], self: Any, *args: Any, **kwargs: Any) -> Any:
    """On a CPU the host converts the finished graph to float16, whatever types the model asked for."""
    if self.args.quantize == 16 and self.device.type == "cpu":
        for layer in self.model.modules():
            if getattr(layer, "NEEDS_FLOAT32", False):
                raise InputError(f"{type(layer).__name__} would overflow in float16 ONNX. Export in float32.")
    return original(self, *args, **kwargs)
