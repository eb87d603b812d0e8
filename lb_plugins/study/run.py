"""`lb study`: a run folder for each pen, and tables of all of them together."""

from contextlib import closing
from pathlib import Path

import polars as pl

from lb_plugins.cores import usable_cores
from lb_plugins.errors import InputError, require_number
from lb_plugins.formats.study import read_study
from lb_plugins.progress import Progress, silent
from lb_plugins.runs.folder import INFO, UNFINISHED, Run
from lb_plugins.runs.outputs import require_empty
from lb_plugins.runs.tables import SCHEMAS, write_table
from lb_plugins.runs.writer import fresh, publish, writing
from lb_plugins.study.checks import require_pens
from lb_plugins.study.workers import require_ray, run_here, run_on_ray

PENS, OVERVIEW = "pens", "pens.csv"
COMBINED = [name for name in SCHEMAS if name not in ("bouts.csv", "doubts.csv")]
_OVERVIEW = {
    "animals": pl.Int64,
    "observed_s": pl.Float64,
    "span_s": pl.Float64,
    "warnings": pl.String,
    "error": pl.String,
}


def run_study(
    path: Path,
    out: Path,
    ray: str | None = None,
    cores: int | None = None,
    gpus: float = 0,
    progress: Progress = silent,
) -> pl.DataFrame:
    """Return the table of `pens.csv`. A pen that fails has its `error` there, and the others carry on.

    Each pen gets that many `cores`, and on Ray that share of a GPU. The same call resumes.
    """
    pens, out = read_study(path), out.absolute()
    labels = {name: options.pop("labels") for name, options in pens.items()}
    columns = list(dict.fromkeys(key for own in labels.values() for key in own))
    for key in set(columns) & {"pen", *_OVERVIEW, *(name for schema in SCHEMAS.values() for name in schema)}:
        raise InputError(f"{path}: labels.{key}: the tables have a column of that name. Choose another.")
    finished = {folder.parent.name for folder in out.glob(f"{PENS}/*/{INFO}")}
    default = 2 if ray else max(1, usable_cores() // len(pens.keys() - finished or pens))
    share = require_number("--cores", default if cores is None else cores, 1, 1024, whole=True)
    if require_number("--gpus", gpus, 0, 1) and not ray:
        raise InputError("--gpus is for Ray. On this machine, give each pen its `device`.")
    if ray:
        require_ray(ray)
    if not _is_study(out):
        require_empty(out)
    elif finished and not finished & pens.keys():
        raise InputError(f"{out} holds a study of other pens, such as {min(finished)}. Give a new folder.")
    require_pens(path, pens)
    order = sorted(pens, key=lambda name: name not in finished)  # Those take a moment, and may be refused.
    jobs = {name: pens[name] | {"out": str(out / PENS / name)} for name in order}
    outcomes = run_on_ray(jobs, share, gpus, ray) if ray else run_here(jobs, share)
    with writing(out) as work, closing(outcomes):
        (out / PENS).mkdir(exist_ok=True)
        errors = {}
        progress("Pens", 0, len(jobs))
        for name, error in outcomes:
            if error and name in finished and (out / OVERVIEW).exists():
                raise InputError(f"The combined tables are left as they were. Pen {name}: {error}")
            errors[name] = error
            progress("Pens", len(errors), len(jobs))
        runs = {name: Run(out / PENS / name) for name in pens if not errors[name]}
        described = pl.DataFrame(
            [{"pen": name, **own} for name, own in labels.items()],
            dict.fromkeys(["pen", *columns], pl.String),
        )
        rows = [
            runs[name].info | {"warnings": " ".join(runs[name].info["warnings"] + runs[name].kept)}
            if name in runs
            else {"error": errors[name]}
            for name in pens
        ]
        overview = described.hstack(
            pl.DataFrame([[row.get(key) for key in _OVERVIEW] for row in rows], _OVERVIEW, orient="row")
        )
        staged = fresh(work / "results")
        write_table(overview, staged / OVERVIEW)
        for table in COMBINED:
            parts = [run.table(table).with_columns(pen=pl.lit(name)) for name, run in runs.items()]
            together = (
                pl.concat(parts) if parts else pl.DataFrame(schema={**SCHEMAS[table], "pen": pl.String})
            )
            write_table(described.join(together, on="pen", maintain_order="right"), staged / table)
        publish(staged, out)
    return overview


def _is_study(out: Path) -> bool:
    """Whether this command wrote the folder. The user may well have a `pens` and a `pens.csv` too."""
    if (out / OVERVIEW).is_file():
        return ",".join(_OVERVIEW).encode() in (out / OVERVIEW).read_bytes()
    return (out / PENS).is_dir() and (out / UNFINISHED).is_dir()
