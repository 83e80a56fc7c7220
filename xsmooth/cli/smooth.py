"""``xsmooth smooth``."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from xsmooth.cli.common import BackendOption, chosen_backend, console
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
from xsmooth.inputs.observations import TooFewPoints
from xsmooth.printing import printable
from xsmooth.smoothing import smooth as smoothing
from xsmooth.smoothing.adaptive.method import ADAPTIVE
from xsmooth.smoothing.bandwidth.rules import RULES
from xsmooth.smoothing.kernels import KERNELS
from xsmooth.smoothing.local_polynomial import LocalModel

if TYPE_CHECKING:
    import pandas as pd

    from xsmooth.reports.curves import Group

MOST_GROUPS = 10_000
_ONE = "Gives one bandwidth."


def _column(name: str, purpose: str) -> Any:
    return typer.Option(name, help=purpose, metavar="COLUMN")


def smooth(
    file: TableArgument,
    x: Annotated[str, _column("--x", "The predictor: numbers, dates or times.")],
    y: Annotated[str, _column("--y", "The response.")],
    by: Annotated[str | None, _column("--by", "Fit one curve for each of its values.")] = None,
    weights: Annotated[str | None, _column("--weights", "Observation weights.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write the curve to this CSV.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw it to this PNG, SVG or PDF.")] = None,
    bandwidth: Annotated[
        str | None,
        typer.Option(
            help=f"adaptive (the default), or one for the whole curve: a number, a duration such "
            f"as 7D, or {', '.join(RULES)}."
        ),
    ] = None,
    family: Annotated[
        str, typer.Option(help="auto, gaussian, binomial (weights are trials) or poisson.")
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
        str | None, typer.Option(help=f"{', '.join(smoothing.ESTIMATORS)}. {_ONE}")
    ] = None,
    level: Annotated[float, typer.Option(help="Of the confidence interval.")] = 0.95,
    band: Annotated[
        bool, typer.Option("--band", help="Make the interval hold the whole curve at once.")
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
    check_outputs(file, out, plot)
    check_between("--level", level, 0, 1)
    coverage = level if estimator in (None, "local-polynomial") else None
    if band and coverage is None:
        raise InputError(f"--band needs intervals, and --estimator {estimator} has none.")
    table = read_table(
        file,
        decimal=decimal,
        dates=dates,
        times=times,
        missing=missing or (),
        encoding=encoding,
        sheet=sheet,
    )
    names = {"--x": x, "--y": y, "--weights": weights, "--by": by}
    names = {option: table.find(name) for option, name in names.items() if name is not None}
    if len(set(names.values())) < len(names):
        raise InputError(f"{', '.join(names)} must each name a different column.")
    selection = table.select([str(name) for name in names.values()], as_text=[by] if by else [])
    columns = dict(zip(names, selection.columns, strict=True))
    if columns["--y"].dtype.kind == "O":
        answers = columns["--y"].str.lower().map({"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0})
        columns["--y"] = answers if answers.notna().all() else columns["--y"]
    _check_types(columns, selection.notes)
    if bandwidth is None and (degree, kernel, method, estimator) != (None,) * 4:
        bandwidth = "auto"
    fit = partial(
        smoothing.smooth,
        bandwidth=_number_or_text(bandwidth or ADAPTIVE),
        family=family,
        correlation=_number_or_text(correlation),
        degree=degree,
        derivative=derivative,
        kernel=kernel,
        method=method,
        estimator=estimator,
    )
    with chosen_backend(backend):
        groups = _fit_groups(columns, fit)
        say(f"Smoothed {names['--y']!r} against {names['--x']!r}.", *selection.notes)
        if bandwidth in RULES:
            model = LocalModel(1 if degree is None else degree, derivative)
            why = RULES[bandwidth].explain(model, weights is not None)
            say(f"Rule {bandwidth!r} takes {why}.")
        for group in groups:
            say(curves.describe(group))
        if out:
            write_csv(out, curves.curve_table(groups, coverage, band))
            say(f"Wrote {printable(out)}")
        if plot:
            save_figure(plot, curves.curve_figure(groups, names.get("--by"), coverage, band))
            cut = len(groups) > curves.MOST_PANELS
            say(f"Wrote {printable(plot)}" + f", with the first {curves.MOST_PANELS} curves" * cut)
    if not out and not plot:
        say("To keep the curve and its interval, add --out curve.csv or --plot curve.png.")


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _natural_order(label: str) -> list[int | str]:
    """Site 2 comes before site 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,18})", label))]


def _check_types(columns: dict[str, "pd.Series"], notes: tuple[str, ...]) -> None:
    for option, kinds in {"--x": "fMm", "--y": "f", "--weights": "f"}.items():
        if option in columns and columns[option].dtype.kind not in kinds:
            column = columns[option]
            raise InputError(
                f"{option} needs numbers{', dates or times' * (option == '--x')}, but column "
                f"{column.name!r} holds {str(column.iloc[0])!r} in row {column.index[0]}. "
                + " ".join(["Choose another column.", *notes])
            )


def _fit_groups(columns: dict[str, "pd.Series"], fit: "partial[Any]") -> list["Group"]:
    """A group that is too small for the fit gets the best that it allows, and stops no other."""
    from xsmooth.reports.curves import Group

    x, y, weights = columns["--x"], columns["--y"], columns.get("--weights")
    if "--by" not in columns:
        return [Group(None, x, fit(x, y, weights=weights))]
    members = x.groupby(columns["--by"]).indices
    if len(members) > MOST_GROUPS:
        raise InputError(
            f"--by takes up to {MOST_GROUPS:,} groups; {columns['--by'].name!r} has "
            f"{len(members):,} values. Choose a column with fewer."
        )
    groups = []
    for name in sorted(members, key=_natural_order):
        rows = members[name]
        own_x, own_y = x.iloc[rows], y.iloc[rows]
        own_fit = partial(
            fit, own_x, own_y, weights=None if weights is None else weights.iloc[rows]
        )
        try:
            groups.append(Group(name, own_x, own_fit()))
        except TooFewPoints:
            groups.append(_small_group(Group(name, own_x, None), own_fit))
    if not any(group.fit for group in groups):
        raise InputError(f"No group of {columns['--by'].name!r} has enough points for a curve.")
    return groups


def _small_group(group: "Group", fit: "partial[Any]") -> "Group":
    if fit.keywords["bandwidth"] in (ADAPTIVE, *RULES) and group.x.nunique() > 1:
        try:
            degree = fit.keywords["degree"]
            degree = max(fit.keywords["derivative"], 1) if degree is None else degree
            widest = fit(bandwidth=group.x.max() - group.x.min(), degree=degree)
            remark = "Too few points to choose a bandwidth, so it is x's whole range."
            return group._replace(fit=widest, remark=remark)
        except TooFewPoints:
            pass
    return group._replace(remark=f"Too few distinct points for a curve ({group.x.nunique()}).")
