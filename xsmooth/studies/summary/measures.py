"""What a study has measured, and each measure's scores and means."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from xsmooth.studies.scenario import Scenario, axes_of, level_text
from xsmooth.studies.scoring.chunk import Chunk, point_key
from xsmooth.studies.scoring.criteria import Best, Kind, applies, kind_of
from xsmooth.studies.storage.description import read_criterion
from xsmooth.studies.storage.store import Store
from xsmooth.studies.summary.means import Means
from xsmooth.studies.summary.tally import Tally, scores_in

POINTWISE = ("bias", "variance", "mse", "coverage", "length")


class AtPoint(NamedTuple):
    """One of `POINTWISE`, at one of the study's chosen points."""

    name: str
    x: float

    def __str__(self) -> str:
        return f"{self.name} at x = {level_text(self.x)}"


#: A criterion, the bandwidth or an extra; or what is found at a point.
Measure = str | AtPoint


class Measured:
    def __init__(
        self, record: dict[str, Any], store: Store, tallied: Mapping[Scenario, Tally] | None = None
    ) -> None:
        """Scenarios that are already ``tallied`` are not loaded from the store."""
        #: The study, its seed, and the versions and backends that ran it.
        self.record = record
        self._store, study = store, record["study"]
        self.estimators, self.criteria = list(study["estimators"]), list(study["criteria"])
        #: Each combination of the study's levels.
        self.scenarios = [Scenario.read(levels) for levels in record["scenarios"]]
        #: The columns that name a scenario.
        self.axes = axes_of(self.scenarios)
        #: Where the curves were scored.
        self.grid = np.linspace(study["interval"][0], study["interval"][1], study["grid"])
        #: The study's chosen points.
        self.at: list[float] = study["at"]
        #: Each scenario's running sums.
        self.tallies = {e: (tallied or {}).get(e) or self._tally(e) for e in self.scenarios}
        #: What has a mean: the criteria, the bandwidth, and estimators' extras and p-values.
        self.measures = list(dict.fromkeys(e for each in self.tallies.values() for e in each.means))
        self._means: dict[tuple[Scenario, Measure], Means] = {}

    def _tally(self, scenario: Scenario) -> Tally:
        tally = Tally(self.record, scenario)
        for task, chunk in self._store.finished(scenario, tally.planned):
            tally.add(chunk, task.size)
        return tally

    def built_in(self, measure: Measure) -> tuple[str, float | None]:
        """The built-in name behind a criterion's own, and any nominal coverage or test's size."""
        if isinstance(measure, AtPoint):
            return measure.name, self.record["study"]["level"] if measure[0] == "coverage" else None
        return read_criterion(self.record["study"]["criteria"].get(measure, ""))

    def kind(self, measure: Measure) -> Kind | None:
        """What a built-in criterion measures, such as an error or a coverage."""
        return kind_of(self.built_in(measure)[0])

    def best(self, measure: Measure) -> Best | None:
        """Which values are best: "min", "max", or those near a number. None if it is no score."""
        if isinstance(measure, str) and measure not in self.criteria:
            return None
        name, nominal = self.built_in(measure)
        usual: Best = {"rejection": "max", "bias": 0.0}.get(name, nominal or "min")  # type: ignore[assignment]
        return self.record["best"].get(measure, usual)

    def truth(self, scenario: Scenario) -> np.ndarray | None:
        """On the grid, and NaN if it is random; None where errors were measured at test points."""
        truths = {} if scenario.p or scenario.data else self.record["truths"]
        values = truths.get(scenario.code, truths.get(scenario.function))
        return None if values is None else np.array(values or self.grid * np.nan)

    def _chunks(self, scenario: Scenario, measures: Sequence[Measure]) -> Iterator[np.ndarray]:
        """``(measures, estimators, replications)`` for each chunk."""

        def scores(measure: Measure, chunk: Chunk, size: int) -> np.ndarray:
            if isinstance(measure, str):
                return scores_in(
                    chunk, self.estimators, measure, size, measure not in self.criteria
                )
            name = measure.name if measure.name in ("coverage", "length") else "error"
            key = point_key(name, measure.x, self.record["study"]["level"])
            found = scores_in(chunk, self.estimators, key, size)
            if measure.name == "variance":
                bias = self.means(scenario, measure._replace(name="bias")).scores.mean
                found = found - np.nan_to_num(bias)[:, None]
            return found**2 if measure.name in ("variance", "mse") else found

        for task, chunk in self._store.finished(scenario, self.tallies[scenario].replications):
            yield np.stack([scores(each, chunk, task.size) for each in measures])

    def scores(self, scenario: Scenario, measure: Measure, most: float = np.inf) -> np.ndarray:
        """``(estimators, replications)``, up to the chunk that reaches ``most``."""
        tables, count = [np.empty((len(self.estimators), 0))], 0
        for (table,) in self._chunks(scenario, [measure]):
            tables.append(table)
            if (count := count + table.shape[1]) >= most:
                break
        return np.hstack(tables)

    def means(self, scenario: Scenario, measure: Measure, paired: bool = True) -> Means:
        """What the tally lacks, such as an extra's ``paired`` differences, is read from chunks."""
        tally = self.tallies[scenario]
        if measure in (self.criteria if paired else tally.means):
            return tally.means[str(measure)]
        if (scenario, measure) not in self._means:
            group: list[Measure] = [measure]
            if isinstance(measure, AtPoint):
                group = [measure._replace(x=x) for x in self.at]
            found = [Means(len(self.estimators), tally.folds) for _ in group]
            for tables in self._chunks(scenario, group):
                for means, table in zip(found, tables, strict=True):
                    means.add(table)
            self._means |= {(scenario, e): means for e, means in zip(group, found, strict=True)}
        return self._means[scenario, measure]

    def scored(self, measure: Measure, scenarios: Sequence[Scenario]) -> list[Scenario]:
        """Without those to which the measure does not apply, such as real data for an MISE."""
        name = "mise" if isinstance(measure, AtPoint) else self.built_in(measure)[0]
        return [each for each in scenarios if applies(name, to_real_data=bool(each.data))]
