"""Registers extremeid and its ReID network."""

from pathlib import Path

from lb_plugins.plugins import ReidBackbone, hookimpl
from lb_plugins.plugins.files import shipped


@hookimpl
def lb_trackers() -> dict[str, str]:
    return {"extremeid": "lb_plugins.tracking.extremeid.tracker:ExtremeId"}


@hookimpl
def lb_model_files() -> dict[str, Path]:
    return shipped("model_yamls/trackers", "extremeid.yaml")


@hookimpl
def lb_reid_backbones() -> dict[str, ReidBackbone]:
    (recipe,) = shipped("model_yamls/recipes", "resnet18_reid.yaml").values()
    target = "lb_plugins.tracking.extremeid.reid:ResNet18ReID"
    return {"resnet18_reid": ReidBackbone(target, recipe=recipe, sgd_momentum=0.92)}
