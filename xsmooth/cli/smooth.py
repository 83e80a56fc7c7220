"""``xsmooth smooth``."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from xsmooth.cli.common import BackendOption, chosen_backend, console
from xsmooth.cli.grid import grid_points
from xsmooth.cli.outputs import check_outputs, save_figure
from xsmooth.cli.table_options import (
    DatesOption,
    DecimalOption,
    EncodingOption,
    MissingOption,
    SheetOption,
    TableArgument,
    TimesOption,
)
from xsmooth.errors import InputError, check_between
from xsmooth.inputs.text import read_answers
from xsmooth.printing import printable
from xsmooth.smoothing import smooth as smoothing
from xsmooth.smoothing.local.bandwidth.rules import RULES
from xsmooth.smoothing.local.kernels import KERNELS
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.options import ESTIMATORS, spline_of
from xsmooth.smoothing.results.evaluated import LimitOptions
from xsmooth.smoothing.spline.method import SPLINE

if TYPE_CHECKING:
    import pandas as pd

    from xsmooth.files.table import Table

_ONE = "Gives one bandwidth."


def _output(*name: str, purpose: str, metavar: str | None = None) -> Any:
    return typer.Option(*name, help=purpose, metavar=metavar, rich_help_panel="Results")


def _column(name: str, purpose: str) -> Any:
    return typer.Option(name, help=purpose, metavar="COLUMN")


def smooth(
    file: TableArgument,
    x: Annotated[str, _column("--x", "The predictor: numbers, dates or times.")],
    y: Annotated[str, _column("--y", "The response.")],
    by: Annotated[str | None, _column("--by", "Fit one curve for each of its values.")] = None,
    pool: Annotated[
        bool, typer.Option(help="Let small groups of --by borrow the others' smoothness.")
    ] = True,
    groups: Annotated[
        str | None,
        typer.Option("--groups", "--group", help="Subjects measured many times.", metavar="COLUMN"),
    ] = None,
    weights: Annotated[str | None, _column("--weights", "Observation weights.")] = None,
    exposure: Annotated[
        str | None, _column("--exposure", "Time at risk, or trials; the curve is the rate of --y.")
    ] = None,
    span: Annotated[
        float | None, typer.Option(help="Loess, with this share of the data in each window.")
    ] = None,
    robust: Annotated[bool, typer.Option("--robust", help="Give outliers no weight.")] = False,
    iterations: Annotated[int | None, typer.Option(help="Of a robust fit. Default: 3.")] = None,
    period: Annotated[
        str | None, typer.Option(help="The curve repeats after this number, or 24h, 1Y and so on.")
    ] = None,
    log_x: Annotated[bool, typer.Option("--log-x", help="Smooth against log x.")] = False,
    bandwidth: Annotated[
        str | None,
        typer.Option(
            help=f"adaptive (the default), or one for the whole curve: a number, a duration such "
            f"as 7D or 6M, or {', '.join(RULES)}."
        ),
    ] = None,
    family: Annotated[
        str, typer.Option(help="auto, gaussian, binomial (logit scale) or poisson (log scale).")
    ] = "auto",
    correlation: Annotated[
        str, typer.Option(help="Of neighbouring errors: auto, or a number; 0 for independent.")
    ] = "auto",
    derivative: Annotated[int, typer.Option(help="Estimate this derivative.")] = 0,
    degree: Annotated[int | None, typer.Option(help=f"0 to 5. {_ONE}")] = None,
    kernel: Annotated[str | None, typer.Option(help=f"{', '.join(KERNELS)}. {_ONE}")] = None,
    method: Annotated[
        str | None, typer.Option(help=f"auto, exact, or binned as in R. {_ONE}")
    ] = None,
    estimator: Annotated[
        str | None,
        typer.Option(help=f"{', '.join(ESTIMATORS)}. All but the last give one bandwidth."),
    ] = None,
    k: Annotated[
        int | None,
        typer.Option(
            "--k", "--knots", help="A spline, as in mgcv, with this many knots. Default: 10."
        ),
    ] = None,
    out: Annotated[Path | None, _output(purpose="Write the curve to this CSV.")] = None,
    rows: Annotated[
        Path | None, _output(purpose="Write each row with its fit and residual to this CSV.")
    ] = None,
    plot: Annotated[Path | None, _output(purpose="Draw it to this PNG, SVG or PDF.")] = None,
    grid: Annotated[
        str | None,
        _output(purpose="N points, equally spaced in x or log x.", metavar="[FROM,TO,]N"),
    ] = None,
    at: Annotated[str | None, _output(purpose="Just these points.", metavar="X,X,...")] = None,
    level: Annotated[float, _output(purpose="Of the interval.")] = 0.95,
    band: Annotated[
        bool, _output("--band", purpose="Make the interval hold the whole curve at once.")
    ] = False,
    prediction: Annotated[
        bool, _output("--prediction", purpose="Make it hold a new observation.")
    ] = False,
    decimal: DecimalOption = None,
    dates: DatesOption = None,
    times: TimesOption = None,
    missing: MissingOption = None,
    encoding: EncodingOption = None,
    sheet: SheetOption = None,
    backend: BackendOption = None,
) -> None:
    """Smooth one column against another, with a confidence interval."""
    from xsmooth.files.csv_output import write_csv
    from xsmooth.files.table import read_table
    from xsmooth.reports import curves

    say = partial(console.print, soft_wrap=True)
    check_outputs(file, out, plot, rows)
    check_between("--level", level, 0, 1)
    if k is not None and estimator not in (None, SPLINE):
        raise InputError(f"--k is for --estimator {SPLINE}. Leave one of them out.")
    has_limits = estimator in (None, "local-polynomial", SPLINE)
    if (band or prediction) and not has_limits:
        option = "--band" if band else "--prediction"
        raise InputError(f"{option} needs intervals, and --estimator {estimator} has none.")
    if band and prediction:
        raise InputError("--band and --prediction cannot be combined. Choose one.")
    limits = LimitOptions(
        level if has_limits else None, "prediction" if prediction else "confidence", band
    )
    model: dict[str, Any] = {
        "bandwidth": _number_or_text(bandwidth),
        "span": span,
        "family": "poisson" if exposure and family == "auto" else family,
        "correlation": _number_or_text(correlation),
        "degree": degree,
        "derivative": derivative,
        "kernel": kernel,
        "method": method,
    }
    if k is None:
        model["estimator"] = estimator
    else:
        model = {"estimator": replace(spline_of(**model), k=k)}
    table = read_table(
        file,
        decimal=decimal,
        dates=dates,
        times=times,
        missing=missing or (),
        encoding=encoding,
        sheet=sheet,
    )
    names = {"--x": x, "--y": y, "--weights": weights, "--exposure": exposure}
    names |= {"--by": by, "--groups": groups}
    columns, notes = _columns(table, names)
    points = grid_points(columns["--x"], grid, at, log_x)
    with chosen_backend(backend):
        fit = smoothing.smooth(
            columns["--x"],
            columns["--y"],
            by=columns.get("--by"),
            pool=pool,
            groups=columns.get("--groups"),
            weights=columns.get("--weights"),
            exposure=columns.get("--exposure"),
            robust=robust if iterations is None else iterations,
            period=_number_or_text(period),
            log_x=log_x,
            **model,
        )
        # Whatever can be refused is computed before any file is written.
        wanted = out or at or grid or prediction
        curve = curves.curve_table(fit, points, columns, limits) if wanted else None
        if plot:  # Importing matplotlib takes longer than most fits.
            from xsmooth.reports.curve_figure import MOST_PANELS, curve_figure

            figure = curve_figure(fit, limits)
        say(f"Smoothed {columns['--y'].name!r} against {columns['--x'].name!r}.", *notes)
        if (rule := fit.estimator.traits.rule) in RULES:
            local = LocalModel(1 if degree is None else degree, derivative)
            why = RULES[rule].explain(local, bool(weights or exposure))
            say(f"Rule {rule!r} takes {why}.")
        say(fit.summary())
        if out and curve is not None:
            write_csv(out, curve)
            say(f"Wrote {printable(out)}")
        elif (at or grid) and curve is not None:
            say(
                curve.map(
                    lambda each: printable(each) if isinstance(each, str) else each
                ).to_string(index=False, max_rows=100)
            )
        if rows:
            cells = table.cells([table.find(name) for name in (x, y, weights, exposure) if name])
            write_csv(rows, curves.row_table(fit, cells), figures=True)
            say(f"Wrote {printable(rows)}")
        if plot:
            save_figure(plot, figure)
            cut = len(fit.labels or ()) > MOST_PANELS
            some = f", with the first {MOST_PANELS} curves" if cut else ""
            say(f"Wrote {printable(plot)}{some}")
    if not (out or plot or rows or at or grid):
        say("To keep the curve and its interval, add --out curve.csv or --plot curve.png.")


def _columns(
    table: "Table", wanted: dict[str, str | None]
) -> tuple[dict[str, "pd.Series"], tuple[str, ...]]:
    """By option, and the notes on reading them."""
    names = {option: table.find(name) for option, name in wanted.items() if name is not None}
    if len(set(names.values())) < len(names):
        raise InputError(f"{', '.join(names)} must each name a different column.")
    labels = [names[option] for option in ("--by", "--groups") if option in names]
    selection = table.select(list(names.values()), as_text=labels)
    columns = dict(zip(names, selection.columns, strict=True))
    columns["--y"] = read_answers("--y", columns["--y"])
    _check_types(columns, selection.notes)
    return columns, selection.notes


def _number_or_text(text: str | None) -> Any:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def _check_types(columns: dict[str, "pd.Series"], notes: tuple[str, ...]) -> None:
    for option, kinds in {"--x": "fMm", "--y": "f", "--weights": "f", "--exposure": "f"}.items():
        if option in columns and columns[option].dtype.kind not in kinds:
            column, wanted = (
                columns[option],
                "numbers" if kinds == "f" else "numbers, dates or times",
            )
            raise InputError(
                f"{option} needs {wanted}, but column "
                f"{column.name!r} holds {str(column.iloc[0])!r} in row {column.index[0]}. "
                + " ".join(["Choose another column.", *notes])
            )
