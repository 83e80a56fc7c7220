"""``xsmooth compare``."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from xsmooth.cli.common import BackendOption, chosen_backend, console
from xsmooth.cli.outputs import check_outputs, save_figure
from xsmooth.cli.study_output import show
from xsmooth.cli.table_options import (
    DatesOption,
    DecimalOption,
    EncodingOption,
    MissingOption,
    SheetOption,
    TableArgument,
    TimesOption,
)
from xsmooth.errors import InputError, check_choice
from xsmooth.models.linear_regression import linear_regression
from xsmooth.models.losses import CLASS_LOSSES, LOSSES
from xsmooth.printing import printable
from xsmooth.selection import comparison as selection

MOST_ROWS = 1_000_000


def compare(
    file: TableArgument,
    y: Annotated[str, typer.Option("--y", help="The column to predict.", metavar="COLUMN")],
    more_x: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="COLUMN")] = None,
    x: Annotated[
        list[str] | None,
        typer.Option("--x", help="The predictors. Default: all others.", metavar="COLUMN ..."),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="A column to leave out; repeatable.", metavar="COLUMN")
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(help="Subjects, whose rows are held out together.", metavar="COLUMN"),
    ] = None,
    categorical: Annotated[
        list[str] | None,
        typer.Option(
            help="A column of categories that look like numbers; repeatable.", metavar="COLUMN"
        ),
    ] = None,
    classify: Annotated[
        bool | None,
        typer.Option(
            "--classify/--regress",
            help="Whether y holds classes. Default: if it is text or has two values.",
            show_default=False,
        ),
    ] = None,
    degree: Annotated[int, typer.Option(help="The linear model's highest power.")] = 1,
    kernel: Annotated[
        bool, typer.Option("--kernel", help="Add kernel regression, for up to 20,000 rows.")
    ] = False,
    max_k: Annotated[
        int | None, typer.Option(help="The largest k to try. Default: 2√n, from 50 to 320.")
    ] = None,
    folds: Annotated[
        str | None, typer.Option(help="How many folds, or loo for up to 500 rows. Default: 10.")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(help="Draws of the folds. Default: 5, or 1 above 2,000 rows.")
    ] = None,
    loss: Annotated[
        str | None, typer.Option(help="squared or absolute; for classes, zero-one or balanced.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides the folds.")] = 0,
    out: Annotated[
        Path | None, typer.Option(help="Write the errors of every k to this CSV.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the fits, the folds and error against k.")
    ] = None,
    decimal: DecimalOption = None,
    dates: DatesOption = None,
    times: TimesOption = None,
    missing: MissingOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    backend: BackendOption = None,
) -> None:
    """Say whether linear regression or k-NN predicts a column better, by cross-validation."""
    from xsmooth.files.csv_output import write_csv
    from xsmooth.files.model_table import model_table
    from xsmooth.files.table import read_table
    from xsmooth.reports import comparison_text as text

    if more_x and (ignore or categorical or not x):
        raise InputError(
            f"Unexpected {more_x[0]!r}. Put --x, --ignore or --categorical before each column."
        )
    check_outputs(file, out, plot)
    with chosen_backend(backend):
        table = read_table(
            file,
            decimal=decimal,
            dates=dates,
            times=times,
            missing=missing or (),
            encoding=encoding,
            sheet=sheet,
        )
        named = [*(x or []), *(more_x or [])]
        data = model_table(table, y, named, ignore or [], classify, categorical or [], group)
        n = len(data.response)
        if n > MOST_ROWS:
            raise InputError(
                f"compare takes up to {MOST_ROWS:,} rows; got {n:,}. Give it a sample."
            )
        losses = [each for each in LOSSES if (each in CLASS_LOSSES) == data.categorical]
        check_choice(f"--loss, for {data.response.name!r},", loss or losses[0], losses)
        for sentence in text.introduction(data.response, data.used, data.notes, data.categorical):
            console.print(sentence, soft_wrap=True)
        with Console(stderr=True).status("Cross-validating"):
            comparison = selection.compare(
                data.predictors,
                data.response,
                groups=data.groups,
                degree=degree,
                kernel=kernel,
                max_k=max_k,
                folds=int(folds) if folds and folds.isdecimal() else folds,
                repeats=repeats,
                loss=loss or losses[0],
                rare=0 if loss else selection.RARE,
                seed=seed,
            )
        show(text.error_table(comparison, degree))
        predictors, response = (
            each.iloc[comparison.rows] for each in (data.predictors, data.response)
        )
        line = None
        if not data.categorical:
            line = linear_regression(predictors, response, degree=degree)
            show(
                text.coefficient_table(
                    line, response.index, data.redundant(degree), data.groups is not None
                )
            )
        console.print(f"\n{text.verdict_text(comparison)}", style="bold", soft_wrap=True)
        for note in comparison.verdict.notes:
            console.print(note, soft_wrap=True)
        if out:
            write_csv(out, comparison.scores.to_pandas().drop(columns="beyond_reach").reset_index())
            console.print(f"Wrote {printable(out)}", soft_wrap=True)
        if plot:
            from xsmooth.reports.comparison_figure import comparison_figure

            figure = comparison_figure(comparison, predictors, response, line, data.units)
            save_figure(plot, figure)
            console.print(f"Wrote {printable(plot)}", soft_wrap=True)
