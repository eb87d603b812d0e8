"""Builds a plugin's tracker from settings that a user typed."""

import inspect
from numbers import Real
from typing import Any

from lb_plugins.errors import InputError, require_number
from lb_plugins.plugins.registry import installed
from lb_plugins.tracking.protocol import Tracker

MOST_ANIMALS = 500


def require_animals(animals: int | None) -> int | None:
    return None if animals is None else require_number("animals", animals, 1, MOST_ANIMALS, whole=True)


def create_plugin_tracker(name: str, animals: int | None, options: dict[str, Any]) -> Tracker:
    animals = require_animals(animals)
    kind = installed().find("tracker", name).load()
    known = {
        key: known.default for key, known in inspect.signature(kind).parameters.items() if key != "animals"
    }
    for key in options.keys() - known.keys():
        raise InputError(f"The tracker {name} has no setting {key!r}. It has: {', '.join(known) or 'none'}.")
    require_kinds(options, known)
    return kind(animals=animals, **options)


def require_kinds(options: dict[str, Any], defaults: dict[str, Any]) -> None:
    """Refuse a value that is not of its default's kind."""
    for key, value in options.items():
        if isinstance(defaults.get(key), bool) and not isinstance(value, bool):
            raise InputError(f"{key} must be true or false, not {value!r}.")
        if isinstance(defaults.get(key), Real) and not isinstance(value, Real):
            raise InputError(f"{key} must be a number, not {value!r}.")
