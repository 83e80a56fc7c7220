"""The pictures of a study's report."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from xsmooth.criteria.pointwise import PointwiseError
from xsmooth.reports import small_charts
from xsmooth.reports.charts import COLOURS, as_svg, style
from xsmooth.reports.page import PageCharts, Panel
from xsmooth.reports.result import StudyResult
from xsmooth.reports.study_plots import Plot, XAxis
from xsmooth.studies.scenario import grouped
from xsmooth.studies.scoring.criteria import Kind
from xsmooth.studies.sweep import swept

#: Beyond these, a picture can no longer be taken in.
_MOST_PANELS = 12
#: With fewer replications, coverage along x is mostly noise.
_ENOUGH_FOR_COVERAGE = 200
_CAPTIONS = dict.fromkeys(
    [XAxis.SCENARIOS, XAxis.SETTING], "{} against {}. Bars span two standard errors on each side."
) | {
    XAxis.SCORES: "{} in single replications: median, quartiles, 5% and 95%. Beneath is the "
    "mean, within two standard errors."
}


def _leaders(result: StudyResult) -> list[int]:
    """The estimators that charts of lines show: all, or the first in the ranking."""
    ranked = dict.fromkeys([*result.ranking["estimator"], *result.estimators])
    return sorted(map(result.estimators.index, list(ranked)[: len(COLOURS)]))


def _overview(result: StudyResult, leaders: list[int]) -> Iterator[tuple[str, bytes]]:
    """Captions and pictures: the first criterion against all that varies, and any coverage."""
    everyone = range(len(result.estimators))
    # Real data have criteria of their own.
    firsts = {
        next((e for e in result.criteria if result.scored(e, [each])), "")
        for each in result.scenarios
    }
    in_sweeps = set(map(result.estimators.index, swept(result.estimators)))
    shown = {
        XAxis.SCENARIOS: leaders,
        XAxis.GRID: leaders,
        XAxis.SETTING: sorted({*leaders, *in_sweeps}),
    }
    steady = result.record["replications"] >= _ENOUGH_FOR_COVERAGE
    for criterion in result.criteria:
        scenarios = result.scored(criterion, result.scenarios) or result.scenarios
        for against, x_axis in Plot(result, criterion, scenarios, everyone).x_axes().items():
            under_rates = (against, x_axis) == ("n", XAxis.SCENARIOS) and result.has_rate(criterion)
            wanted = criterion in firsts and not under_rates
            if x_axis is XAxis.GRID:
                wanted = steady and result.kind(criterion) is Kind.COVERAGE
            if not wanted:
                continue
            plot = Plot(result, criterion, scenarios, shown.get(x_axis, everyone))
            panels = list(plot.panels(against).values())
            if x_axis is XAxis.SCENARIOS and max(map(len, panels), default=1) == 1:
                continue
            caption = _CAPTIONS.get(x_axis, "{} against {}.")
            if len(panels) > _MOST_PANELS:
                caption += f" The first {_MOST_PANELS} of {len(panels)} panels."
                plot.scenarios = [each for panel in panels[:_MOST_PANELS] for each in panel]
            if against in plot.x_axes():
                yield caption.format(criterion, against), as_svg(plot.figure(against))


def _curve_panels(result: StudyResult, shown: list[int]) -> Iterator[Panel]:
    for scenario, tally in result.tallies.items():
        if (truth := result.truth(scenario)) is None:
            continue
        error = PointwiseError(*(each[shown] for each in tally.curves))
        if np.isnan(error.bias).all():
            continue
        curves = partial(small_charts.curves, result.grid)
        found = {
            "Mean curve": curves(truth + error.bias, error.bias_std_error, truth),
            "Bias": curves(error.bias, error.bias_std_error, 0 * result.grid),
            "Variance": curves(error.variance, error.variance_std_error, None),
            "MSE": curves(error.mse, error.mse_std_error, None),
        }
        if np.isnan(truth).all():  # It is random.
            del found["Mean curve"]
        chosen = tally.bandwidth_quantiles()
        if quantiles := {
            place: chosen[index] for place, index in enumerate(shown) if index in chosen
        }:
            found["Bandwidth"] = small_charts.box_plots(quantiles)
        yield Panel(str(scenario), found)


def _rate_panels(result: StudyResult, shown: list[int]) -> Iterator[Panel]:
    other_axes = [axis for axis in result.axes if axis != "n"]
    for title, scenarios in grouped(result.scenarios, other_axes).items():
        sizes, found = np.array([each.n for each in scenarios]), {}
        for measure in filter(result.has_rate, [*result.criteria, "bandwidth"]):
            means = np.array(
                [result.tallies[e].means[measure].scores.mean[shown] for e in scenarios]
            ).T
            if np.any(np.sum(means > 0, axis=1) > 1):
                found[measure] = small_charts.rates(sizes, means)
        if found:
            yield Panel(title, found)


def page_charts(result: StudyResult) -> PageCharts:
    leaders = _leaders(result)
    return PageCharts(
        legend=[(result.estimators[index], style(place)) for place, index in enumerate(leaders)],
        rate_panels=list(_rate_panels(result, leaders)),
        curve_panels=list(_curve_panels(result, leaders)),
        overview=list(_overview(result, leaders)),
    )
