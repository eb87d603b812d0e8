"""Registers herdsort."""

from lb_plugins.plugins import hookimpl


@hookimpl
def lb_trackers() -> dict[str, str]:
    return {"herdsort": "lb_plugins.tracking.herdsort.online:HerdSort"}
