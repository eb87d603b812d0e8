"""Where the built-in plugins' model files are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def shipped(folder: str, *names: str) -> dict[str, Path]:
    """Paths by file name. A wheel has `folder` inside the package; a checkout has it beside the package."""
    root = _PACKAGE if (_PACKAGE / folder).is_dir() else _PACKAGE.parent
    return {name: root / folder / name for name in names}
