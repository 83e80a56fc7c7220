"""``xsmooth simulate``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from xsmooth import simulation
from xsmooth.cli.common import BackendOption, chosen_backend, console
from xsmooth.cli.study_output import SchedulerOption, WorkersOption, progress_bar, show
from xsmooth.files.study_file import read_study
from xsmooth.reports.tables import study_tables


def simulate(
    file: Annotated[Path, typer.Argument(help="The study, in TOML.", metavar="STUDY.toml")],
    out: Annotated[Path, typer.Option(help="The study folder. Naming it again resumes.")],
    replications: Annotated[int | None, typer.Option(help="In place of the file's number.")] = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    backend: BackendOption = None,
) -> None:
    """Run a Monte Carlo study, and write its tables and report."""
    study = read_study(file)
    if replications is not None:
        study = replace(study, replications=replications)
    with chosen_backend(backend), progress_bar() as progress:
        result = simulation.simulate(
            study, out, workers=workers, scheduler=scheduler, progress=progress
        )
    show(study_tables(result)["summary"])
    for note in result.notes:
        console.print(note)
    console.print(f"\nWrote {out / 'report.html'}, with summary.csv and tables/.", soft_wrap=True)
