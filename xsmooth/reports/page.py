"""A study's report: one HTML page with no scripts and nothing to fetch."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from xsmooth.reports.charts import Charts, style
from xsmooth.reports.tables import TextTable
from xsmooth.studies.result import StudyResult
from xsmooth.studies.scenario import Scenario


class Picture(NamedTuple):
    caption: str
    png: bytes


class Panel(NamedTuple):
    """Charts that share a heading and the estimators' legend."""

    title: str
    charts: dict[str, bytes]


def _curve_panels(result: StudyResult, draw: Charts) -> Iterator[Panel]:
    for scenario, tally in result.tallies.items():
        truth, error = np.array(result.record["truths"][scenario.function]), tally.curves
        curves = partial(draw.curves, result.grid)
        found = {
            "Mean curve": curves(truth + error.bias, error.bias_std_error, truth),
            "Bias": curves(error.bias, error.bias_std_error, 0 * truth),
            "Variance": curves(error.variance, error.variance_std_error, None),
            "MSE": curves(error.mse, error.mse_std_error, None),
        }
        if spreads := tally.bandwidth_quantiles():
            found["Bandwidth"] = draw.spreads(spreads)
        yield Panel(str(scenario), found)


def _rate_panels(result: StudyResult, draw: Charts) -> Iterator[Panel]:
    sizes = np.array(result.record["study"]["n"])
    if len(sizes) == 1:
        return
    slopes = {tuple(row[:6]): row[6] for row in result.rates.itertuples(index=False)}
    for rest in dict.fromkeys((each.function, *each[2:]) for each in result.scenarios):
        function, sigma, design, noise = rest
        scenarios = [Scenario(function, n, sigma, design, noise) for n in sizes.tolist()]
        means = np.stack([result.tallies[each].scores.mean for each in scenarios], axis=-1)
        found = {}
        for index, criterion in enumerate([*result.criteria, "bandwidth"]):
            fitted = [slopes.get((*rest, name, criterion), np.nan) for name in result.estimators]
            if np.isfinite(fitted).any():
                found[criterion] = draw.rates(sizes, means[:, index], np.array(fitted))
        yield Panel(f"{function}, sigma = {sigma:g}, {design} design, {noise} noise", found)


def render_page(
    result: StudyResult,
    tables: dict[str, TextTable],
    title: str,
    opening: Sequence[TextTable | Picture] = (),
) -> str:
    """The page for ``result`` and its ``tables``, after the ``opening`` ones and pictures."""
    templates = Environment(
        loader=PackageLoader("xsmooth.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    draw = Charts()
    return templates.get_template("study.html.jinja").render(
        title=title,
        opening=opening,
        record=result.record,
        notes=result.notes,
        tables=tables,
        legend=[(name, style(index)) for index, name in enumerate(result.estimators)],
        rate_panels=list(_rate_panels(result, draw)),
        curve_panels=_curve_panels(result, draw),
    )
