"""``xsmooth simulate``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from xsmooth.cli.common import BackendOption, chosen_backend
from xsmooth.cli.own_estimators import in_best_form, loaded
from xsmooth.cli.study_output import (
    EstimatorOption,
    RerunOption,
    SchedulerOption,
    WorkersOption,
    show_result,
    simulate_with_bar,
)
from xsmooth.files.study_file import read_study
from xsmooth.reports.study_tables import ranking_table, summary_table


def simulate(
    file: Annotated[Path, typer.Argument(help="The study, in TOML.", metavar="STUDY.toml")],
    out: Annotated[Path, typer.Option(help="The study folder. Naming it again adds to it.")],
    replications: Annotated[int | None, typer.Option(help="In place of the file's number.")] = None,
    estimator: EstimatorOption = None,
    rerun: RerunOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    backend: BackendOption = None,
) -> None:
    """Run a Monte Carlo study, and write its tables and report."""
    with chosen_backend(backend):
        study = in_best_form(read_study(file, own := loaded(estimator or [])), own)
        if replications is not None:
            study = replace(study, replications=replications)
        result = simulate_with_bar(study, out, rerun, workers=workers, scheduler=scheduler)
    show_result(result, [summary_table(result), ranking_table(result)], out)
