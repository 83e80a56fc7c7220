"""The default rule."""

from xsmooth.inputs.point_set import PointSet
from xsmooth.smoothing.bandwidth.checked import checked_choice
from xsmooth.smoothing.bandwidth.plug_in import plug_in
from xsmooth.smoothing.bandwidth.rule import Bandwidths, Rule
from xsmooth.smoothing.bandwidth.search import search_in_blocks
from xsmooth.smoothing.bandwidth.visual import least_risk
from xsmooth.smoothing.local_polynomial import LocalModel


class Auto(Rule):
    def select(self, data: PointSet, model: LocalModel) -> Bandwidths:
        def search(part: PointSet) -> Bandwidths:
            if model.derivative:
                return least_risk(part, model, visual=False)
            has_plug_in = model.degree <= 1 and not data.weighted
            return checked_choice(part, model, plug_in(part, model.kernel) if has_plug_in else None)

        return search_in_blocks(data, search)

    def explain(self, model: LocalModel, weighted: bool) -> str:
        if model.derivative:
            return "the least estimated error of the derivative"
        if model.degree > 1 or weighted:
            return self.purpose
        return (
            "the Ruppert-Sheather-Wand plug-in, unless it fails or AICc and cross-validation both "
            "reject it"
        )
