"""Where a recognizer runs."""

import torch

from lb_plugins.errors import InputError


def choose_device(name: str | None) -> torch.device:
    """From a name such as cpu, or a GPU's number. By default the first CUDA GPU, if there is one."""
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=f"cuda:{name}" if name.isdecimal() else name.lower()).device
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(f"The device {name!r} is not available. Leave it out, or give cpu.") from error
