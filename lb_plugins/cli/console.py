"""Progress on standard error, and tables on standard output."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from lb_plugins.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A log file gets a line per tenth."""
    from rich.console import Console
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    tenths: dict[str, int] = {}
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)

        def show(stage: str, done: float, total: float | None) -> None:
            if stage not in tenths:
                tenths[stage] = 0
                bar.reset(task, description=stage)
            bar.update(task, completed=done, total=total)
            tenth = min(10, int(10 * done / total)) if total else 0
            if not console.is_terminal and tenth > tenths[stage]:
                tenths[stage] = tenth
                console.print(f"{stage}: {10 * tenth}%", highlight=False)

        yield show


def print_table(header: list[str], rows: Iterable[Iterable[object]]) -> None:
    """Plain columns, so that names are never read as markup or cut short."""
    lines = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
