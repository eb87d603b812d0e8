"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[str, float, float | None], None]
"""Called with the stage, the amount done, and the total if that is known."""
