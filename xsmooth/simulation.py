"""`simulate`: a study run to its end, saved, and reported."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xsmooth.atomic import write_text
from xsmooth.errors import InputError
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
    """Run ``study`` on the chosen backend, in chunks of bounded memory.

    With ``out``, each chunk is saved in that folder, and the tables and ``report.html`` at the
    end. Calling again computes only what is missing: replications, estimators, scenarios or
    criteria. A changed part is refused. ``rerun`` names estimators to run again, changed or not;
    their old scores stay in the folder.
    ``workers`` starts a local Dask cluster, and ``scheduler`` joins one by its address.
    ``chunk_size`` sets the replications per chunk, which changes results only by rounding.
    ``progress`` is called with the replications finished and planned. ``title`` heads the report.

    >>> import xsmooth as xs
    >>> study = xs.Study(functions=["m1"], estimators={"LL": xs.LocalPolynomial()}, replications=20)
    >>> xs.simulate(study).summary["criterion"].tolist()
    ['mise', 'eve', 'bandwidth']
    """
    if out is not None and isinstance(study, Study):
        rerun = rerun_names(study, rerun)
        with suppress(InputError):  # A new folder has no record, and the run sees to a damaged one.
            study = with_recorded_candidates(study, Folder(Path(out)).read_record(), rerun)
    options: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "chunk_size": chunk_size}
    run = Run(study, rerun=rerun, saved=out is not None, **options)
    if out is None:
        return StudyResult(*run.finish(Store(), progress))
    with locked_folder(Path(out), OUTPUTS) as folder:
        result = StudyResult(*run.finish(folder, progress))
        write_report(result, folder.path, title=title)
    return result


def write_report(result: StudyResult, out: str | Path, *, title: str = TITLE) -> None:
    """Write ``summary.csv``, ``report.html`` and ``tables/`` into ``out``, over any there."""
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
