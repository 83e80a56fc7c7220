"""The default rule for a fit with one bandwidth."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xsmooth.execution.blocks import padded
from xsmooth.inputs.point_set import PointSet
from xsmooth.smoothing.adaptive.fitted import FittedAdaptive
from xsmooth.smoothing.adaptive.plan import MANY_CELLS
from xsmooth.smoothing.condensing import neighbour_sums
from xsmooth.smoothing.local.bandwidth.checked import checked_choice
from xsmooth.smoothing.local.bandwidth.piloted import least_risk
from xsmooth.smoothing.local.bandwidth.plug_in import gaussian_plug_in, plug_in
from xsmooth.smoothing.local.bandwidth.rule import Bandwidths, Rule, merge
from xsmooth.smoothing.local.bandwidth.search import search_in_blocks
from xsmooth.smoothing.local.local_polynomial import LocalModel
from xsmooth.smoothing.noise.families import recognise
from xsmooth.smoothing.noise.screen import screen


@dataclass(frozen=True)
class Auto(Rule):
    correlation: float | str = "auto"

    def assuming(self, correlation: float | str) -> Rule:
        return replace(self, correlation=correlation)

    def select(self, data: PointSet, model: LocalModel) -> Bandwidths:
        has_plug_in = model.degree <= 1 and not data.weighted

        def by_scores(part: PointSet) -> Bandwidths:
            return checked_choice(part, model, plug_in(part, model.kernel) if has_plug_in else None)

        def by_pilot(part: PointSet) -> Bandwidths:
            return least_risk(part, model, self.correlation)

        piloted = self._needs_pilot(
            data, model, [neighbour_sums, gaussian_plug_in] if has_plug_in else [neighbour_sums]
        )
        groups, choices = [], []
        for mask, search in (~piloted, by_scores), (piloted, by_pilot):
            if mask.any():
                rows = np.flatnonzero(mask)
                groups.append(rows if mask.all() else padded(rows, data.backend, data.rows))
                choices.append(Bandwidths(*search_in_blocks(data.take(groups[-1]), search)[:2]))
        return merge(data.rows, groups, choices)

    def _needs_pilot(self, data: PointSet, model: LocalModel, next_ones: list[Any]) -> np.ndarray:
        if model.derivative:
            return data.per_row(data.extent.width > 0)
        piloted, suspect, in_neighbours = screen(data, self.correlation, *next_ones)
        if self.correlation != "auto":
            return piloted | suspect
        if (suspect & ~piloted).any():
            rows = padded(np.flatnonzero(suspect & ~piloted), data.backend, data.rows)
            part = data.take(rows)
            found = FittedAdaptive(part, recognise(part, "gaussian")[0])
            cyclic = in_neighbours[rows] & (found.summary.turns > 0) & (data.size <= MANY_CELLS)
            piloted[rows] = found.is_correlated | cyclic
        return piloted

    def explain(self, model: LocalModel, weighted: bool) -> str:
        if model.derivative:
            return "the least estimated error of the derivative"
        plain = (
            self.purpose
            if model.degree > 1 or weighted
            else "the Ruppert-Sheather-Wand plug-in, unless it fails or AICc and cross-validation "
            "both reject it"
        )
        return f"{plain}; with ties, correlated errors or a cycle, the least estimated error"
