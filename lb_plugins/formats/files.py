"""Opens users' files, so that whatever is wrong with one gives a message that names it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lb_plugins.errors import InputError, describe


@contextmanager
def reading(path: Path, kind: str = "text") -> Iterator[None]:
    """Around the code that reads and parses a file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as that: in Excel, as CSV UTF-8.") from error
    except (ValueError, LookupError, TypeError, AttributeError, SyntaxError) as error:
        raise InputError(f"{path} is not a {kind} file ({describe(error)}).") from error


def read_text(path: Path) -> str:
    with reading(path):
        return path.read_text(encoding="utf-8-sig")


def sha256(path: Path) -> str:
    """Of a folder, such as a gallery: of all but its hidden files, in order of name."""
    digest = hashlib.sha256()
    for inner in filter(Path.is_file, [path, *sorted(path.rglob("[!.]*"))]):
        with inner.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
