"""Where the built-in plugins' model files are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def shipped(folder: str, *names: str) -> dict[str, Path]:
    """Paths by file name."""
    return {name: _find(folder) / name for name in names}


def detector_files(prefix: str) -> dict[str, Path]:
    """A detector's model file, ablations and recipe, whose names all start alike."""
    return {path.name: path for path in sorted(_find("model_yamls").rglob(f"{prefix}*.yaml"))}


def _find(folder: str) -> Path:
    """A wheel has the folder inside the package; a checkout has it beside the package."""
    return (_PACKAGE if (_PACKAGE / folder).is_dir() else _PACKAGE.parent) / folder
