"""What the commands for studies share: the progress bar, tables in the terminal, and options."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn
from rich.progress import Progress as Bar
from rich.table import Table
from rich.text import Text

from xsmooth.cli.common import console
from xsmooth.reports.result import StudyResult
from xsmooth.reports.study_tables import definitions
from xsmooth.reports.tables import TextTable
from xsmooth.simulation import simulate
from xsmooth.studies.run.runner import Progress
from xsmooth.studies.study import Study

_SMALL_ERROR = re.compile(r" ± 0\.0*(\d+)$")

WorkersOption = Annotated[
    int | None,
    typer.Option(help="Start this many local Dask workers; on a GPU backend, one per GPU."),
]
EstimatorOption = Annotated[
    list[str] | None,
    typer.Option(
        help="Enter your own fit(x, y, grid) or method, from a Python or R file, which is run. "
        "NAME= in front names it. May be repeated.",
        metavar="FILE:NAME",
    ),
]
RerunOption = Annotated[
    list[str] | None,
    typer.Option(help="Run this estimator again, and keep its old scores.", metavar="NAME"),
]
SchedulerOption = Annotated[
    str | None, typer.Option(help="Join the Dask scheduler at this address.", metavar="ADDRESS")
]


@contextmanager
def progress_bar() -> Iterator[Progress]:
    errors = Console(stderr=True, highlight=False)
    try:
        with Bar(*Bar.get_default_columns(), MofNCompleteColumn(), console=errors) as bar:

            def advance(done: int, total: int) -> None:
                if not bar.task_ids:
                    bar.add_task("Replications", total=total, completed=done)
                    if done:
                        errors.print(f"Resuming: {done:,} of {total:,} replications are saved.")
                bar.update(bar.task_ids[0], completed=done)

            yield advance
    except KeyboardInterrupt:
        errors.print("Interrupted. Finished chunks are saved, and the same command resumes.")
        raise typer.Exit(130) from None


def simulate_with_bar(
    study: Study, out: Path, rerun: list[str] | None, **options: Any
) -> StudyResult:
    with progress_bar() as progress:
        return simulate(study, out, rerun=rerun or (), progress=progress, **options)


def _narrowed(table: TextTable) -> TextTable:
    """Write 0.00467 ± 0.00011 as 0.00467(11), if the terminal cannot hold the table otherwise."""
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    if not console.is_terminal or sum(widths) + 2 * len(widths) <= console.width:
        return table
    rows = [
        [
            _SMALL_ERROR.sub(r"(\1)", cell) if i in table.numeric else cell
            for i, cell in enumerate(row)
        ]
        for row in table.rows
    ]
    return table._replace(rows=rows, note=f"{table.note} 0.467(11) means 0.467 ± 0.011.")


def show(table: TextTable) -> None:
    table = _narrowed(table)
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(table.header):
        justify = "right" if index in table.numeric else "left"
        shown.add_column(Text(name), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in table.rows:
        shown.add_row(*map(Text, row))
    console.print(f"\n{table.title}", style="bold")
    # A file or pipe has no width to fit, and a folded number is hard to read.
    Console(width=None if console.is_terminal else 10_000).print(shown)
    console.print(table.note)


def show_result(result: StudyResult, tables: list[TextTable], out: Path) -> None:
    console.print()
    for name, meaning in definitions(result).items():
        console.print(f"{name}: {meaning}.")
    for table in tables:
        show(table)
    for note in result.notes:
        console.print(note)
    console.print(f"\nWrote {out / 'report.html'}, with summary.csv and tables/.", soft_wrap=True)
