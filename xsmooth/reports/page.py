"""A study's report: one HTML page with no scripts and nothing to fetch."""

import re
from base64 import b64encode
from collections.abc import Sequence
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from xsmooth.reports.page_tables import score_tables
from xsmooth.reports.result import StudyResult
from xsmooth.reports.study_tables import definitions
from xsmooth.reports.tables import TextTable
from xsmooth.studies.sweep import swept

#: Where a name such as LocalPolynomial(bandwidth=0.1) may be broken in a narrow column.
_BREAKS = re.compile(r"(?=\()|(?<=[=_])|(?<=[a-z])(?=[A-Z])")


class Picture(NamedTuple):
    caption: str
    png: bytes


class Panel(NamedTuple):
    """Charts that share a heading and the estimators' legend."""

    title: str
    charts: dict[str, bytes]


class PageCharts(NamedTuple):
    """Plain values, so that a page can be put together without matplotlib."""

    legend: list[tuple[str, dict[str, Any]]]
    rate_panels: list[Panel]
    curve_panels: list[Panel]
    overview: list[tuple[str, bytes]]


def _titles(result: StudyResult) -> dict[str, str]:
    """What the estimators are. The name of one in a sweep says that already."""
    titles, in_sweeps = result.record["titles"], swept(result.estimators)
    return {
        name: titles[name] for name in result.estimators if name in titles and name not in in_sweeps
    }


def _against_the_leader(result: StudyResult, differences: TextTable, charted: int) -> TextTable:
    """With more estimators than are ``charted``, only the pairs with the first in the ranking."""
    if len(result.estimators) <= charted or result.ranking.empty:
        return differences
    leader, column = result.ranking["estimator"].iloc[0], differences.numeric.start
    return differences._replace(
        rows=[row for row in differences.rows if leader in row[column - 2 : column]],
        note=f"{differences.note} These are the pairs with {leader}; tables/ has them all.",
    )


def render_page(
    result: StudyResult,
    tables: dict[str, TextTable],
    charts: PageCharts,
    title: str,
    opening: Sequence[TextTable | Picture],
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
    templates.filters["pieces"] = _BREAKS.split
    differences = _against_the_leader(result, tables["differences"], len(charts.legend))
    return templates.get_template("study.html.jinja").render(
        title=title,
        opening=opening,
        record=result.record,
        drawn="function" in result.axes,
        real="data" in result.axes,
        notes=result.notes,
        definitions=[*definitions(result).items(), *_titles(result).items()],
        machines=result.machines["machine"].unique(),
        score_tables=score_tables(result),
        tables=tables | {"differences": differences},
        **charts._asdict(),
    )
