"""Finds a tracker by name, among the plugins and then in BoxMOT."""

from typing import Any

from lb_plugins.errors import InputError
from lb_plugins.plugins.registry import installed
from lb_plugins.tracking.factory import create_plugin_tracker
from lb_plugins.tracking.protocol import Tracker


def create_tracker(
    name: str, animals: int | None, options: dict[str, Any], appearance: bool = False
) -> Tracker:
    """`appearance` says whether the tracker will be offered embeddings."""
    plugins = installed().offers["tracker"]
    if name in plugins:
        return create_plugin_tracker(name, animals, options)
    from lb_plugins.hosts.boxmot.borrowed import BoxmotTracker, tracker_names

    if name not in tracker_names():
        known = ", ".join(sorted({*plugins, *tracker_names()}))
        raise InputError(f"There is no tracker {name!r} that works from boxes. Installed: {known}.")
    return BoxmotTracker(name, options, appearance)
