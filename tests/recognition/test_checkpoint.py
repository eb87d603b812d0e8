from dataclasses import asdict

import pytest
import torch

from lb_plugins import InputError
from lb_plugins.recognition.checkpoint import SPEC_KEY, load_network
from lb_plugins.recognition.network import ClipSpec


class LooksUp:
    def __reduce__(self):
        return getattr, (torch.Size, "mro")


def spec(backbone):
    return asdict(ClipSpec(["a", "b"], 32, 2, 1.0, None, backbone, {"type": "ConsensusHead"}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"conv.weight": torch.ones(1)}, "not one of our recognizers"),
        ({SPEC_KEY: spec({"type": "Theirs"})}, "no recognizer part 'Theirs'"),
        ({SPEC_KEY: spec({"type": "Theirs"}), "attribute": LooksUp()}, "not one of our recognizers"),
        ({SPEC_KEY: spec({"type": "TimmBackbone", "name": "test_resnet"})}, "does not fit the installed"),
    ],
)
def test_other_checkpoints_are_refused(content, message, tmp_path):
    torch.save({"state_dict": content}, tmp_path / "other.pth")
    with pytest.raises(InputError, match=message):
        load_network(tmp_path / "other.pth")


def test_a_missing_or_empty_file_is_named(tmp_path):
    with pytest.raises(InputError, match="is not a file"):
        load_network(tmp_path / "epoch_1.pth")
    (tmp_path / "epoch_1.pth").touch()
    with pytest.raises(InputError, match="cannot be read"):
        load_network(tmp_path / "epoch_1.pth")
