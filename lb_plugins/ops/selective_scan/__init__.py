"""Mamba's selective scan, run in several directions over one sequence and summed."""

from lb_plugins.ops.selective_scan.op import selective_scan
from lb_plugins.ops.selective_scan.reference import initial_step_bias, selective_scan_reference

__all__ = ["initial_step_bias", "selective_scan", "selective_scan_reference"]
