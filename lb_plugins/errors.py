"""The one error that the command line shows without a traceback."""

from numbers import Integral, Real
from typing import Any


class InputError(Exception):
    """Something that the user can put right; the message names the file or setting, and the cause."""


def describe(error: BaseException) -> str:
    """Say in one line what someone else's code raised."""
    return ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])


def require_number(name: str, value: Any, least: float, most: float, whole: bool = False) -> Any:
    """Return the value as a plain number, or refuse it."""
    wanted: Any = Integral if whole else Real
    if not (isinstance(value, wanted) and least <= value <= most):
        kind = "whole number" if whole else "number"
        raise InputError(f"{name} must be a {kind} from {least} to {most}, not {value!r}.")
    return int(value) if whole else float(value)
