"""`simulate`: a study run to its end, saved, and reported."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xsmooth.atomic import write_text
from xsmooth.errors import InputError
from xsmooth.own_code.r.session import r_ends_after
from xsmooth.reports.result import StudyResult
from xsmooth.reports.study_tables import study_tables
from xsmooth.reports.tables import TextTable
from xsmooth.studies.run.runner import Progress, Run, rerun_names
from xsmooth.studies.storage.description import with_recorded_candidates
from xsmooth.studies.storage.folder import Folder, locked_folder
from xsmooth.studies.storage.store import Store
from xsmooth.studies.study import Study

if TYPE_CHECKING:
    from xsmooth.reports.page import PageCharts, Picture

TITLE = "Monte Carlo study"
OUTPUTS = ("summary.csv", "report.html", "tables")


def simulate(
    study: Study,
    out: str | Path | None = None,
    *,
    rerun: str | Sequence[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    chunk_size: int | None = None,
    progress: Progress | None = None,
    title: str = TITLE,
) -> StudyResult:
    """Run a study on the chosen backend, in chunks of bounded memory.

    Parameters
    ----------
    study : Study
        What to run.
    out : str or Path, optional
        A folder in which each chunk is saved, and the tables and `report.html` at the end. Calling
        again computes only the replications, estimators, scenarios or criteria that it lacks. A
        changed part is refused.
    rerun : str or list of str, optional
        Estimators to run again, changed or not. Their old scores stay in the folder.
    workers : int, optional
        Start a local Dask cluster of this many processes.
    scheduler : str, optional
        Or join the Dask scheduler at this address.
    chunk_size : int, optional
        Replications in a chunk. It changes results only by rounding.
    progress : callable, optional
        Called with the numbers of replications finished and planned.
    title : str, default "Monte Carlo study"
        The report's heading.

    Returns
    -------
    StudyResult
        The scores, with their tables and figures.

    Examples
    --------
    >>> import xsmooth as xs
    >>> study = xs.Study(functions=["m1"], estimators={"LL": xs.LocalPolynomial()}, replications=20)
    >>> xs.simulate(study).summary["criterion"].tolist()
    ['mise', 'eve', 'bandwidth']
    """
    known = None
    if out is not None and isinstance(study, Study):
        rerun = rerun_names(study, rerun)
        with suppress(InputError):  # A new folder has no record, and the run sees to a damaged one.
            known = Folder(Path(out)).read_record()
            study = with_recorded_candidates(study, known, rerun)
    options: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "chunk_size": chunk_size}
    with r_ends_after():
        run = Run(study, rerun=rerun, saved=out is not None, known=known, **options)
        if out is None:
            return StudyResult(*run.finish(Store(), progress))
        with locked_folder(Path(out), OUTPUTS) as folder:
            result = StudyResult(*run.finish(folder, progress))
            write_report(result, folder.path, title=title)
    return result


def write_report(result: StudyResult, out: str | Path, *, title: str = TITLE) -> None:
    """Write a result's `report.html`, `summary.csv` and `tables/`, over any that are there.

    Parameters
    ----------
    result : StudyResult
        It may be unfinished.
    out : str or Path
        The folder, which is made if need be.
    title : str, default "Monte Carlo study"
        The report's heading.

    Examples
    --------
    >>> import os, tempfile
    >>> import xsmooth as xs
    >>> study = xs.Study(functions=["x1"], estimators={"line": xs.Linear()}, p=2, replications=5)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     xs.write_report(xs.simulate(study), folder)
    ...     sorted(os.listdir(folder))
    ['report.html', 'summary.csv', 'tables']
    """
    from xsmooth.reports.page_charts import page_charts

    out = Path(out)
    tables = write_tables(result, out)
    write_page(out, result, tables, page_charts(result), title)


def write_page(
    out: Path,
    result: StudyResult,
    tables: dict[str, TextTable],
    charts: PageCharts,
    title: str,
    opening: Sequence[TextTable | Picture] = (),
) -> None:
    from xsmooth.reports.page import render_page

    write_text(out / "report.html", render_page(result, tables, charts, title, opening))


def write_tables(result: StudyResult, out: Path) -> dict[str, TextTable]:
    from xsmooth.files.csv_output import write_csv

    (out / "tables").mkdir(parents=True, exist_ok=True)
    write_csv(out / "summary.csv", result.summary)
    write_csv(out / "tables" / "curves.csv", result.curves)
    if result.at:
        write_csv(out / "tables" / "points.csv", result.points)
    tables = study_tables(result)
    for name, table in tables.items():
        write_table(out, name, table)
    return tables


def table_files(out: Path, name: str) -> list[Path]:
    return [out / "tables" / f"{name}.{suffix}" for suffix in ("csv", "md", "tex")]


def write_table(out: Path, name: str, table: TextTable) -> None:
    """Write a table's numbers as CSV, and its text as Markdown and LaTeX."""
    from xsmooth.files.csv_output import write_csv

    csv, markdown, latex = table_files(out, name)
    write_csv(csv, table.numbers)
    write_text(markdown, table.markdown())
    write_text(latex, table.latex())
