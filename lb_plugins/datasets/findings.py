"""What importing and checking have to say about single files."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import polars as pl

from lb_plugins.runs.tables import write_table

FINDINGS, SHEET, SCORES = "findings.csv", "contact_sheet.jpg", "scores.csv"
_SHOWN = 3


class Kind(Enum):
    """In order of harm."""

    UNREADABLE = "Files that cannot be used"
    LEAK = "Leak: pictures with a copy or near copy in another split"
    SHARED_VIDEO = "Leak: videos whose frames are mixed between splits"
    LOOK_ALIKE = "Look-alike class names"
    OUTSIDE = "Boxes that reach outside the picture"
    NO_AREA = "Boxes with no area"
    DOUBLED = "Doubled boxes"
    TOO_SMALL = "Pictures under 10 pixels, which Ultralytics skips"
    UNLABELLED = "Pictures with no label file"
    MISSING_SPLIT = "Missing from a split"
    SAME_SEQUENCE = "Splits that may share a video"
    IMBALANCE = "Classes with under a tenth of the commonest one's boxes"
    RENAMED = "Class names changed"
    ATTRIBUTE = "CVAT attributes that are not used"
    NOT_A_BOX = "Shapes that give no box"
    LEFT_OUT = "Pictures left out"
    PASSED_OVER = "Files passed over"
    TURNED = "Pictures that EXIF turns"


class Finding(NamedTuple):
    kind: Kind
    text: str
    """Names the file."""
    picture: Path | None = None
    twin: Path | None = None


def legible(text: str) -> str:
    """For a path whose bytes are not UTF-8, as an archive from Windows can leave them."""
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def summary(findings: Iterable[Finding], actions: dict[Kind, str] | None = None) -> list[str]:
    """A heading for each kind, with its count and what was or should be done, and the first few."""
    texts = defaultdict(list)
    for finding in findings:
        texts[finding.kind].append(finding.text)
    lines = []
    for kind in filter(texts.__contains__, Kind):
        lines.append(f"{kind.value} ({len(texts[kind]):,}). {(actions or {}).get(kind, '')}".strip())
        shown = len(texts[kind]) if kind in (Kind.LOOK_ALIKE, Kind.RENAMED) else _SHOWN
        lines += [f"  {text}" for text in texts[kind][:shown]]
        if len(texts[kind]) > shown:
            lines.append(f"  and {len(texts[kind]) - shown:,} more, in {FINDINGS}")
    return lines


def write_findings(findings: Iterable[Finding], folder: Path) -> None:
    rows = [(finding.kind.value, legible(finding.text)) for finding in findings]
    write_table(
        pl.DataFrame(rows, dict.fromkeys(("kind", "finding"), pl.String), orient="row"), folder / FINDINGS
    )
