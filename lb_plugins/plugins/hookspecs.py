"""The hooks that a module in the entry-point group `lb_plugins` may implement.

Each returns a dict by public name. Code is named by import path, `"package.module:Attribute"`, and is
imported only when used, so a plugin's hook module should import neither torch nor a host.
"""

from dataclasses import dataclass
from pathlib import Path

import pluggy

GROUP = "lb_plugins"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@dataclass(frozen=True)
class Layer:
    """A `torch.nn.Module` for Ultralytics model YAMLs, built as `cls(input_width, *arguments)`.

    `input_width` is a list when the row has several inputs. With `sets_width`, the row's first argument is
    the output width, and is scaled as `Conv`'s is. Otherwise the output is as wide as the first input.

    With `extends`, the name of a stock layer, the row is built as that layer would be, and `target(stock)`
    returns it changed, at the same width. Parts that keep their names still load pretrained weights.

    Either way, a mapping at the end of the row's arguments is passed to `target` as keywords.
    """

    target: str
    sets_width: bool = False
    extends: str | None = None


@dataclass(frozen=True)
class RecognizerPart:
    """A class for the MMAction2 registry of the given name, such as `MODELS` or `TRANSFORMS`."""

    target: str
    registry: str = "MODELS"


@dataclass(frozen=True)
class ReidBackbone:
    """A re-identification network for BoxMOT, built as `target(num_classes=, loss=, pretrained=, use_gpu=)`.

    It returns features in evaluation; in training, logits and features, or for the loss "softmax" logits.
    `image_size` is (height, width). `recipe` is a BoxMOT training config that gives its defaults.
    With `sgd_momentum` it is trained by SGD, and otherwise by Adam.
    """

    target: str
    image_size: tuple[int, int] = (256, 256)
    recipe: Path | None = None
    sgd_momentum: float | None = None


@hookspec
def lb_layers() -> dict[str, Layer]:
    """Detector layers, by the name that a model YAML uses."""
    raise NotImplementedError


@hookspec
def lb_model_files() -> dict[str, Path]:
    """Model YAMLs and other host settings files, by the bare file name that users type."""
    raise NotImplementedError


@hookspec
def lb_recognizer_parts() -> dict[str, RecognizerPart]:
    """Backbones, heads, transforms and metrics, by the `type` that an MMAction2 config uses."""
    raise NotImplementedError


@hookspec
def lb_trackers() -> dict[str, str]:
    """Import paths of classes that follow `lb_plugins.tracking.protocol.Tracker`, by tracker name."""
    raise NotImplementedError


@hookspec
def lb_reid_backbones() -> dict[str, ReidBackbone]:
    """Re-identification networks, by model name."""
    raise NotImplementedError
