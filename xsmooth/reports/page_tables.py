"""The scores on a report's page, in tables that a laptop's screen can hold."""

from collections.abc import Iterable, Iterator
from math import ceil

import numpy as np

from xsmooth.reports.layout import Labels, Layout, cells_of
from xsmooth.reports.result import StudyResult
from xsmooth.reports.score_table import MARKS_IN_STYLE
from xsmooth.reports.table_request import TableRequest, measures_at
from xsmooth.reports.tables import TextTable, power_of_ten
from xsmooth.studies.summary.measures import POINTWISE
from xsmooth.studies.summary.ranking import Standings

#: Of figures, and of those and labels together. A wider table is cut into several.
_MOST_COLUMNS, _MOST_IN_ALL = 10, 15


def _in_units(layout: Layout) -> Layout:
    """A row of very small or large figures is given in its own power of ten."""
    found = layout.figures
    sizes = np.where(np.abs(found.values) > 0, np.abs(found.values), np.inf)
    powers = np.nan_to_num(np.floor(np.log10(sizes.min(axis=1, keepdims=True))), posinf=0)
    powers = np.where((powers < -2) | (powers > 3), powers, 0)
    if not powers.any():
        return layout
    unit = 10.0**powers
    scaled = found._replace(values=found.values / unit, std_errors=found.std_errors / unit)
    units = [power_of_ten(int(each)) if each else "" for each in powers[:, 0]]
    levels = [(*row, each) for row, each in zip(layout.rows.levels, units, strict=True)]
    return Layout(
        Labels([*layout.rows.axes, "unit"], levels), layout.columns, found, cells_of(scaled)
    )


def _parts(layout: Layout) -> Iterator[Layout]:
    count = len(layout.columns.levels)
    most = np.clip(_MOST_IN_ALL - len(layout.rows.axes), 4, _MOST_COLUMNS)
    for columns in np.array_split(np.arange(count), ceil(count / most)):
        labels = layout.columns._replace(levels=[layout.columns.levels[each] for each in columns])
        figures = Standings(*(each[:, columns] for each in layout.figures))
        yield Layout(layout.rows, labels, figures, layout.cells[:, columns])


def score_tables(result: StudyResult) -> Iterator[list[TextTable]]:
    """The parts of a table for each criterion, each extra, and the chosen points."""

    def request(estimators: Iterable[int]) -> TableRequest:
        return TableRequest(result, list(estimators), "mean", None, False, True, 1, None)

    for name in (each for each in result.measures if each != "bandwidth"):
        means = [each.means[name].scores for each in result.tallies.values() if name in each.means]
        counts = [each.tried if name in result.criteria else each.count for each in means]
        if not (scored := np.flatnonzero(np.sum(counts, axis=0))).size:
            continue
        layout = _in_units(request(scored).layout([name], [[name]], result.scenarios, long=False))
        if len(scored) > max(_MOST_COLUMNS, len(layout.rows.levels)):
            layout = layout.transposed()
        whole = layout.text(f"Mean {name}")
        note = f"{whole.note} {MARKS_IN_STYLE}" if whole.marks else whole.note
        yield [each.text(whole.title)._replace(note=note) for each in _parts(layout)]
    if result.at:
        names = list(POINTWISE)
        layout = request(range(len(result.estimators))).layout(
            names, measures_at(result, names, result.at), result.scenarios, True
        )
        yield [layout.text("At the chosen points")]
