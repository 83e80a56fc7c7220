"""From the arguments of `StudyResult.table` to its figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isclose
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_between, check_choice, check_integer
from xsmooth.reports.layout import Labels, Layout, cells_of
from xsmooth.studies.arguments import listed
from xsmooth.studies.scenario import Scenario
from xsmooth.studies.summary.frames import StudyFrames
from xsmooth.studies.summary.measures import POINTWISE, AtPoint, Measure
from xsmooth.studies.summary.ranking import BEST, Standings, standings


def measures_at(result: StudyFrames, names: Sequence[str], at: Any) -> list[list[Measure]]:
    """A list for each point. Without ``at`` there is one, unless a name is known only at points."""
    for name in names:
        check_choice("criterion", name, dict.fromkeys([*result.measures, *POINTWISE]))
    if at is None and set(names) <= set(result.measures):
        return [list(names)]
    pointwise = {name: result.built_in(name)[0] or name for name in names}
    pointwise = {name: each for name, each in pointwise.items() if each in POINTWISE}
    if not pointwise:
        raise InputError(f"at applies only to {', '.join(POINTWISE)}. Leave it out.")
    points = []
    for x in result.at if at is None else listed("at", at):
        x = check_between("at", x, -1e50, 1e50)
        points.append(next((each for each in result.at if isclose(each, x)), x))
    if not points or not set(points) <= set(result.at):
        raise InputError(
            f"{next(iter(pointwise))} is known at the study's points, {result.at}; got at={at!r}. "
            "Give it those that you want, as in Study(at=[0.25, 0.5]), and run it again."
        )
    return [
        [AtPoint(pointwise[e], x) if e in pointwise else e for e in names]
        for x in dict.fromkeys(points)
    ]


@dataclass
class TableRequest:
    result: StudyFrames
    #: Indices.
    estimators: list[int]
    statistic: str
    relative_to: str | None
    within: bool
    std_errors: bool
    times: Any
    digits: Any

    def __post_init__(self) -> None:
        check_choice("statistic", self.statistic, ("mean", "median"))
        if self.relative_to is not None:
            check_choice("relative_to", self.relative_to, [*self.result.estimators, "best"])
        elif self.within:
            raise InputError("within takes ratios in each replication. Give relative_to.")

    @property
    def is_plain(self) -> bool:
        """Whether the figures are the means themselves."""
        return (self.statistic, self.relative_to, self.times) == ("mean", None, 1)

    def title(self, names: Sequence[str], shown: Mapping[str, str], pointwise: bool) -> str:
        def with_factor(name: str) -> str:
            times = _own(self.times, name, 1)
            return shown.get(name, name) + (f", times {times:g}" if times != 1 else "")

        title = "; ".join(map(with_factor, names))
        title = title if pointwise and self.statistic == "mean" else f"{self.statistic} {title}"
        if (base := self.relative_to) is not None:
            base = shown.get(base, base) if base in self.result.estimators else "the best"
            title += f", relative to {base}" + " in each replication" * self.within
        return title[0].upper() + title[1:]

    def _standings(self, name: str, measure: Measure, scenarios: list[Scenario]) -> Standings:
        result, base, reference = self.result, self.relative_to, None
        if base is not None:
            best, named = result.best(measure), base in result.estimators
            if not (isinstance(best, str) or (best is None and named)):
                raise InputError(f"Less {name} is not better. Leave relative_to out.")
            reference = result.estimators.index(base) if named else BEST
        median = self.statistic == "median"
        if median and isinstance(measure, AtPoint) and measure.name == "variance":
            raise InputError('A variance is a mean. Leave statistic out, or ask for "mse".')
        options: dict[str, Any] = {"median": median, "reference": reference, "within": self.within}
        found = standings(result, measure, scenarios, self.estimators, **options)
        if base is not None and not np.isfinite(found.values).any():
            raise InputError(f"{base!r} has no {name} to divide by. Choose another.")
        times = check_between("times", _own(self.times, name, 1), 0, 1e100)
        return found._replace(values=times * found.values, std_errors=times * found.std_errors)

    def layout(
        self, names: list[str], measures: list[list[Measure]], scenarios: list[Scenario], long: bool
    ) -> Layout:
        """In a ``long`` one the estimators run down, and the ``names`` across."""
        result = self.result
        for argument in "times", "digits":
            for key in each if isinstance(each := getattr(self, argument), Mapping) else ():
                check_choice(f"A key of {argument}", key, names)
        applying = {each for measure in measures[0] for each in result.scored(measure, scenarios)}
        scenarios = [each for each in scenarios if each in applying] or scenarios

        def block(name: str, measure: Measure) -> list[np.ndarray]:
            found, digits = self._standings(name, measure, scenarios), _own(self.digits, name, None)
            digits = None if digits is None else check_integer("digits", digits, 0, 15)
            return [*found, cells_of(found, self.std_errors, digits)]

        blocks = [list(map(block, names, at_point)) for at_point in measures]
        # Each is (scenarios, points, estimators, names).
        parts = [
            np.array([[each[part] for each in row] for row in blocks]).transpose(2, 0, 3, 1)
            for part in range(len(Standings._fields) + 1)
        ]
        rows = Labels.of_scenarios(scenarios)
        if points := list(
            dict.fromkeys(e.x for row in measures for e in row if isinstance(e, AtPoint))
        ):
            rows = rows.crossed(Labels.of("x", points))
        columns = Labels.of("estimator", [result.estimators[each] for each in self.estimators])
        if long:
            rows, columns = rows.crossed(columns), Labels.of("criterion", names)
        *figures, cells = (each.reshape(len(rows.levels), -1) for each in parts)
        return Layout(rows, columns, Standings(*figures), cells)


def _own(setting: Any, name: str, usual: Any) -> Any:
    """A setting is for all names, or has some of them as its keys."""
    return setting.get(name, usual) if isinstance(setting, Mapping) else setting
