"""``xsmooth benchmark``."""

from pathlib import Path
from typing import Annotated

import typer

from xsmooth.benchmark import peers, suite
from xsmooth.cli.common import BackendOption, chosen_backend, console
from xsmooth.cli.own_estimators import with_own
from xsmooth.cli.study_output import (
    EstimatorOption,
    RerunOption,
    SchedulerOption,
    WorkersOption,
    show_result,
    simulate_with_bar,
)
from xsmooth.reports.study_tables import ranking_table


def benchmark(
    out: Annotated[Path, typer.Option(help="The study folder. Naming it again adds to it.")] = Path(
        f"benchmark-{suite.VERSION}"
    ),
    replications: Annotated[int, typer.Option(help="For each scenario.")] = suite.REPLICATIONS,
    estimator: EstimatorOption = None,
    rerun: RerunOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    backend: BackendOption = None,
) -> None:
    """Rank xsmooth's smoothers, those of other libraries and your own, on a fixed suite."""
    title = f"The xsmooth benchmark, suite {suite.VERSION}"
    with chosen_backend(backend):
        study = with_own(suite.benchmark_study(replications), estimator or [])
        console.print(f"{title}: {len(study.scenarios)} scenarios, {replications:,} draws of each.")
        if absent := [name for name in peers.PEERS if name not in study.estimators]:
            console.print(f"For {' and '.join(absent)}: pip install scikit-learn statsmodels")
        result = simulate_with_bar(
            study, out, rerun, title=title, workers=workers, scheduler=scheduler
        )
    show_result(result, [ranking_table(result)], out)
