"""ImageNet weights from timm, and any of its networks as a backbone."""

from pathlib import Path

import timm
from timm.models import load_state_dict
from torch import Tensor, nn

from lb_plugins.errors import InputError, describe


def load_imagenet(network: nn.Module, source: str, whole: bool = False) -> None:
    """Load the tensors whose names and shapes match, from a file or from the timm model of that name.

    With `whole`, that must be all of the network's parameters.
    """
    try:
        is_file = Path(source).is_file()
        weights = (
            load_state_dict(source) if is_file else timm.create_model(source, pretrained=True).state_dict()
        )
    except Exception as error:
        raise InputError(
            f"The ImageNet weights {source} could not be read or downloaded ({describe(error)}). "
            "Give a file, or train without them: --cfg-options model.backbone.pretrained=None"
        ) from error
    own = network.state_dict()
    matching = {name: x for name, x in weights.items() if name in own and own[name].shape == x.shape}
    if not matching or (whole and dict(network.named_parameters()).keys() - matching.keys()):
        raise InputError(
            f"The weights {source} do not fit this backbone. "
            "Set model.backbone.pretrained to its own, or to None."
        )
    network.load_state_dict(matching, strict=False)


class TimmBackbone(nn.Module):
    """Scores each frame by itself. `options` go to `timm.create_model`."""

    frames_are_independent = True

    def __init__(self, name: str, pretrained: str | None = None, **options: object) -> None:
        super().__init__()
        if not timm.is_model(name):
            raise InputError(f"timm has no model {name!r}.")
        self.pretrained = pretrained
        self.network = timm.create_model(name, num_classes=0, **options)  # type: ignore[arg-type]
        self.width = self.network.head_hidden_size

    def init_weights(self) -> None:
        if self.pretrained:
            load_imagenet(self.network, self.pretrained, whole=True)

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x)[..., None, None]
