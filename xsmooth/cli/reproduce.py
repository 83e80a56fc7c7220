"""``xsmooth reproduce``."""

from __future__ import annotations

import atexit
import gc
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from xsmooth.atomic import replacing
from xsmooth.cli.common import BackendOption, chosen_backend, console
from xsmooth.cli.painter import Painter
from xsmooth.cli.study_output import SchedulerOption, WorkersOption, progress_bar, show
from xsmooth.cli.table_options import DecimalOption, EncodingOption, MissingOption, SheetOption
from xsmooth.errors import InputError, located
from xsmooth.reports import paper_tables
from xsmooth.reports.result import StudyResult
from xsmooth.reports.tables import TextTable
from xsmooth.simulation import OUTPUTS, simulate, table_files, write_page, write_table, write_tables
from xsmooth.studies import paper
from xsmooth.studies.run.runner import Run
from xsmooth.studies.storage.folder import locked_folder
from xsmooth_backends.base import usable_cores

if TYPE_CHECKING:
    from xsmooth.reports.page import Picture

# The diagnosis is not saved, and is rough by nature.
_MOST_FOR_DIAGNOSIS = 2000
_FIGURES = ("figure1.png", "figure2.png", "figure3.png")
_DRAWINGS = ("page_charts:page_charts", "paper_figures:mean_figure", "paper_figures:mse_figure")


def reproduce(
    out: Annotated[Path, typer.Option(help="The study folder. Naming it again resumes.")] = Path(
        "reproduction"
    ),
    replications: Annotated[int, typer.Option(help="For each of the four functions.")] = 500,
    earnings: Annotated[
        Path | None,
        typer.Option(help="The Canadian earnings data (columns age, logwage), for Table 1."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Fixes every random draw.")] = 1,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    backend: BackendOption = None,
    decimal: DecimalOption = None,
    missing: MissingOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
) -> None:
    """Redo Chung's comparison of kernel smoothers, beside the published values."""
    # Python's last search for garbage is slow, and no user's code is here to need it.
    atexit.register(gc.freeze)
    with chosen_backend(backend) as chosen:
        study = paper.paper_study(replications, seed=seed)
        run = Run(study, workers=workers, scheduler=scheduler, saved=True)
        real_data = (
            _earnings(
                earnings, decimal=decimal, missing=missing or (), encoding=encoding, sheet=sheet
            )
            if earnings
            else {}
        )
        idle_cores = chosen.threads < usable_cores()  # As beside a GPU.
        with locked_folder(out, OUTPUTS + _FIGURES) as folder, ExitStack() as stack:
            painters = [stack.enter_context(Painter(each, idle_cores)) for each in _DRAWINGS]
            with progress_bar() as progress:
                result = StudyResult(*run.finish(folder, progress))
            for painter in painters:
                painter.begin(result)
            shorter = replace(study, replications=min(replications, _MOST_FOR_DIAGNOSIS))
            diagnosed = [simulate(each) for each in paper.diagnosis_studies(shorter)]
            tables = write_tables(result, out)
            parts: dict[str, TextTable | Picture] = {
                "table2": paper_tables.described_table(result),
                "diagnosis": paper_tables.diagnosis_table(diagnosed),
            }
            charts, means, errors = (painter.drawn() for painter in painters)
            parts |= {"figure2": means, "figure3": errors, **real_data}
            title = "Chung's comparison of error criteria, recomputed"
            write_page(out, result, tables, charts, title, list(parts.values()))
            for name, part in parts.items():
                _write(out, name, part)
            if not real_data:
                _remove_earnings(out)
    for part in parts.values():
        if isinstance(part, TextTable):
            show(part)
    for note in result.notes:
        console.print(note)
    figures = ", ".join(sorted(f"{name}.png" for name in parts if name.startswith("figure")))
    console.print(
        f"\nWrote {out / 'report.html'}, with summary.csv, {figures} and tables/.", soft_wrap=True
    )


def _write(out: Path, name: str, part: TextTable | Picture) -> None:
    if isinstance(part, TextTable):
        write_table(out, name, part)
    else:
        with replacing(out / f"{name}.png") as file:
            file.write(part.png)


def _remove_earnings(out: Path) -> None:
    """The folder holds what its report shows."""
    stale = [path for path in (out / "figure1.png", *table_files(out, "table1")) if path.exists()]
    for path in stale:
        path.unlink()
    if stale:
        console.print("Removed the earlier Table 1 and Figure 1; --earnings makes them again.")


def _earnings(path: Path, **options: Any) -> dict[str, TextTable | Picture]:
    from xsmooth.files.table import read_table
    from xsmooth.reports.paper_figures import earnings_figure

    with located(f"--earnings {path}"):
        selection = read_table(path, **options).select(["age", "logwage"])
        for column in selection.columns:
            if column.dtype.kind != "f":
                raise InputError(f"column {column.name!r} must hold numbers.")
        age, log_wage = (column.to_numpy() for column in selection.columns)
        fits = paper.earnings_fits(age, log_wage)
    for note in selection.notes:
        console.print(note)
    if len(age) != paper.EARNINGS_ROWS:
        console.print(f"{path} has {len(age):,} rows; the paper's data have {paper.EARNINGS_ROWS}.")
    return {
        "table1": paper_tables.earnings_table(fits),
        "figure1": earnings_figure(age, log_wage, fits),
    }
