"""Opens MMEngine's checkpoints under torch's safe loading, which by itself refuses them."""

import pickle
from collections import Counter
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lb_plugins.errors import InputError, describe
from lb_plugins.recognition.network import ClipNetwork, ClipSpec

SPEC_KEY = "_extra_state"
HISTORY, SETTINGS = "mmengine.logging.history_buffer.HistoryBuffer", "mmengine.config.config.ConfigDict"


class _Unused:
    """Stands in for MMEngine's training log."""

    min = max = current = mean = None


def allowing_logs(history: type = _Unused, settings: type = dict) -> AbstractContextManager[Any]:
    """Allow numeric arrays and MMEngine's two containers, and nothing that runs code."""

    def statistic(owner: Any, name: str) -> Any:
        if owner is not history or name not in ("min", "max", "current", "mean"):
            raise pickle.UnpicklingError(f"A checkpoint may not look up {name!r}")
        return getattr(owner, name)

    numbers = {type(np.dtype(code)) for code in "?bBhHiIlLqQefd"}
    builders: Any = np.empty(0).__reduce__()[0], np.float64().__reduce__()[0]
    from_numpy_1 = [(builder, f"numpy.core.multiarray.{builder.__name__}") for builder in builders]
    named = (history, HISTORY), (settings, SETTINGS), (statistic, "builtins.getattr")
    return torch.serialization.safe_globals(
        [np.ndarray, np.dtype, Counter, *numbers, *builders, *from_numpy_1, *named]
    )


def load_network(path: Path) -> ClipNetwork:
    """A trained recognizer, ready to predict on the CPU. Its config file is neither needed nor run."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a recognizer's checkpoint, such as epoch_50.pth.")
    advice = "Give a checkpoint from `mim train mmaction` with one of lb-plugins' configs."
    try:
        with allowing_logs(), path.open("rb") as file:
            weights = torch.load(file, "cpu", weights_only=True)["state_dict"]
        spec = ClipSpec(**weights.pop(SPEC_KEY))
    except (KeyError, pickle.UnpicklingError) as error:
        raise InputError(f"{path} is not one of our recognizers. {advice}") from error
    except Exception as error:
        raise InputError(f"{path} cannot be read ({describe(error)}). {advice}") from error
    network = ClipNetwork(spec)
    try:
        network.load_state_dict({name.removeprefix("network."): value for name, value in weights.items()})
    except RuntimeError as error:
        raise InputError(
            f"{path} does not fit the installed {spec.backbone['type']} and {spec.head['type']}. "
            "Use the versions of the plugins that trained it."
        ) from error
    return network.eval()
