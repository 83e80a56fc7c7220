"""Methods grouped by the work that they share."""

from collections.abc import Mapping
from typing import Any

from xsmooth.api.method import Method
from xsmooth.api.table_methods import Baseline, Linear, Neighbors, TableMethod
from xsmooth.errors import InputError
from xsmooth.models.linear import fit_line, leave_one_out
from xsmooth.models.neighbors import Neighborhood
from xsmooth.numerics.arrays import namespace
from xsmooth.selection.curves import CurveFamily
from xsmooth.selection.family import Family
from xsmooth_backends import Array


class _Linear(Family):
    has_closed_form = True

    def leave_one_out(self, predictors: Array, responses: Array) -> Array:
        line = fit_line(predictors, responses, self.method.degree)
        return leave_one_out(line, predictors, responses)[..., None]


class _Baseline(Family):
    has_closed_form = True

    def predict(self, predictors: Array, responses: Array, at: Array) -> tuple[Array, None]:
        return self.method.predict(predictors, responses, at, self.classes)[..., None], None

    def leave_one_out(self, predictors: Array, responses: Array) -> Array:
        # With every observation at one place, all the others tie for the nearest.
        nowhere = namespace(predictors).zeros_like(predictors[..., :1])
        return Neighborhood(nowhere, responses, classes=self.classes).leave_one_out([1])


class _Neighbors(Family):
    def _neighborhood(self, predictors: Array, responses: Array) -> Neighborhood:
        standardize = self.method.standardize
        return Neighborhood(predictors, responses, standardize=standardize, classes=self.classes)


class _TunedNeighbors(_Neighbors):
    def most_folds(self, n: int) -> int:
        """Each fold has its own scaling, and so its own search around every row to choose k."""
        return max(500**2 // n, 100)

    def predict(self, predictors: Array, responses: Array, at: Array) -> tuple[Array, None]:
        near = self._neighborhood(predictors, responses)
        return near.predict(at, self.method.k_for(near, self.loss))[..., None], None


class _FixedNeighbors(_Neighbors):
    """Every k of one scaling, from one search."""

    has_closed_form = True

    def __init__(self, methods: dict[str, Any], loss: str, classes: int) -> None:
        self.ks = sorted({int(each.k) for each in methods.values()})
        columns = {name: self.ks.index(each.k) for name, each in methods.items()}
        super().__init__(next(iter(methods.values())), columns, loss, classes)

    def predict(self, predictors: Array, responses: Array, at: Array) -> tuple[Array, None]:
        return self._neighborhood(predictors, responses).means(at, self.ks).values, None

    def leave_one_out(self, predictors: Array, responses: Array) -> Array:
        return self._neighborhood(predictors, responses).leave_one_out(self.ks)


_KINDS: dict[type, type[Family]] = {
    Linear: _Linear,
    Neighbors: _TunedNeighbors,
    Baseline: _Baseline,
}


def families(methods: Mapping[str, Method], p: int, loss: str, classes: int) -> list[Family]:
    """Group ``methods``, refusing those that do not suit the data or the loss."""
    found: list[Family] = []
    by_scaling: dict[bool, dict[str, Any]] = {}
    for name, method in methods.items():
        _check(name, method, p, classes)
        if isinstance(method, Neighbors) and method.k != "auto":
            by_scaling.setdefault(method.standardize, {})[name] = method
            continue
        kind = _KINDS.get(type(method), Family if isinstance(method, TableMethod) else CurveFamily)
        found.append(kind(method, {name: 0}, loss, classes))
    return found + [_FixedNeighbors(each, loss, classes) for each in by_scaling.values()]


def _check(name: str, method: object, p: int, classes: int) -> None:
    if not isinstance(method, Method):
        raise InputError(
            f"{name!r} must be a method such as Linear() or Neighbors(k=5); got {method!r}."
        )
    if classes and not isinstance(method, Neighbors | Baseline):
        raise InputError(
            f"{name!r} predicts a quantity, which is hardly ever exactly a class, so the 0-1 loss "
            "does not apply. Use Neighbors or Baseline, or another loss."
        )
    if p > 1 and not isinstance(method, TableMethod):
        raise InputError(f"{name!r} takes one predictor, but X has {p}. Give X one column.")
