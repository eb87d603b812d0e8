"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, float, float | None], None]
"""Called with the stage, the amount done, and the total if that is known."""


def silent(stage: str, done: float, total: float | None) -> None:
    """The `Progress` of a caller who wants none."""
