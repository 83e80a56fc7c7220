"""Each observation's prediction from a fit that did not see it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xsmooth.ends import predict_held
from xsmooth.errors import InputError, located
from xsmooth.execution.arrays import compiled, to_host
from xsmooth.execution.blocks import spans
from xsmooth.fitting import fit_method
from xsmooth.inputs.predictors import Dataset
from xsmooth.inputs.sample import Sample
from xsmooth.inputs.shapes import repeat_rows
from xsmooth.method import Fitted, Method
from xsmooth.models.methods import EveryK
from xsmooth.selection.folds import fold_sizes
from xsmooth_backends import Array, namespace


class Contestant(NamedTuple):
    """One method, or several that share their work. ``columns`` maps names to its results."""

    method: Method
    columns: dict[str, int]

    @property
    def name(self) -> str:
        return repr(next(iter(self.columns)))

    def fit_and_predict(self, sample: Sample, at: Array) -> tuple[Fitted, Array, Array | None]:
        """The fit, its ``(rows, m, columns)``, and which were beyond its reach, if any can be."""
        rows, several = sample.y.shape[0], self.method.traits.several_predictors
        if not several:
            sample, at = replace(sample, x=sample.x[..., 0]), at[..., 0]
            if 1 < at.shape[0] < rows:  # A smoother's x serves one row of y, or all.
                sample, at = sample.with_own_x(), repeat_rows(at, rows)
        with located(self.name):
            fitted = fit_method(self.method, sample)
            if several:
                values, beyond = fitted.predict(at), None
            else:
                values, beyond = predict_held(fitted.predict, sample.x, at)
        return fitted, namespace(values).reshape(values, (rows, at.shape[1], -1)), beyond

    def check_refits(self, count: int, n: int) -> None:
        if count > (most := self.method.most_refits(n)):
            raise InputError(
                f"{self.name} would be fitted {count:,} times. The largest number "
                f"of folds that would do is {most:,}; 10 is usually enough."
            )


class HeldOut(NamedTuple):
    #: ``(sets, c, repeats, n, columns)``, on the host.
    predictions: np.ndarray
    #: ``(sets, c)``: how many were beyond the method's reach, over all repeats.
    beyond_reach: np.ndarray


def training_and_held_out(
    contestant: Contestant, data: Dataset, whole: Sample, folds: np.ndarray
) -> tuple[Array, HeldOut]:
    """The ``(rows, n, columns)`` of the fit to all rows, and those for ``folds (repeats, n)``."""
    method = contestant.method
    if isinstance(method, EveryK):
        every_k = method.fit(whole)
        shared = every_k.near.with_and_without_folds(method.ks, folds)
        if shared is not None:
            training = namespace(shared).reshape(shared[:, :, 0, ...], (*whole.y.shape, -1))
            beyond_reach = np.zeros(shared.shape[:2], dtype=np.int64)
            return training, HeldOut(to_host(shared)[:, :, 1:], beyond_reach)
        fitted: Fitted = every_k
        training = fitted.predict(whole.x)
    else:
        fitted, training, _ = contestant.fit_and_predict(whole, whole.x)
    closed_form = fitted.leave_one_out() if folds.max() + 1 == data.n else None
    return training, _held_out(contestant, data, whole, folds, closed_form)


def _held_out(
    contestant: Contestant,
    data: Dataset,
    whole: Sample,
    folds: np.ndarray,
    closed_form: Array | None,
) -> HeldOut:
    """Predictions for ``folds (repeats, n)``. Folds of one size are fitted as one batch."""
    backend, sizes = data.place.backend, fold_sizes(folds)
    sets, columns, n = data.responses.shape
    pending = np.full(sizes.shape, closed_form is None)
    if closed_form is None:
        predictions = np.empty((sets, columns, len(folds), n, max(contestant.columns.values()) + 1))
    else:
        predictions = np.array(to_host(closed_form)).reshape(sets, columns, 1, n, -1)
        pending[0, folds[0]] = np.isnan(predictions).any(axis=(0, 1, 2, 4))
    contestant.check_refits(int(pending[0].sum()), n)
    beyond_reach = np.zeros((sets, columns), dtype=np.int64)
    per_fold = sets * n * max(data.p, columns * max(data.classes, 1))

    for size in np.unique(sizes[pending]):
        repeat, fold = np.nonzero(pending & (sizes == size))
        for span in spans(fold.size, backend.batch_size // per_fold):
            held = folds[repeat[span]] == fold[span, None]
            test, train = (np.nonzero(each)[1].reshape(len(held), -1) for each in (held, ~held))
            rows = map(backend.to_device, (train, test))
            x, y, at = _split(data.predictors, data.responses, *rows)
            groups = None if whole.groups is None else np.concatenate(whole.groups[:, train])
            sample = replace(whole, x=x, y=y, groups=groups)
            values, beyond = contestant.fit_and_predict(sample, at)[1:]
            values = to_host(values).reshape(sets, len(held), columns, size, -1)
            predictions[:, :, repeat[span, None], test] = values.swapaxes(1, 2)
            if beyond is not None:
                beyond_reach += to_host(beyond).reshape(values.shape).sum(axis=(1, 3, 4))
    return HeldOut(predictions, beyond_reach)


@compiled
def _split(
    predictors: Array, responses: Array, train: Array, test: Array
) -> tuple[Array, Array, Array]:
    """One data set for each of the ``(folds, rows)`` of each data set."""
    xp = namespace(predictors)

    def take(table: Array, rows: Array) -> Array:
        taken = xp.take(table, xp.reshape(rows, (-1,)), axis=1)
        return xp.reshape(taken, (-1, rows.shape[1], table.shape[2]))

    y = xp.reshape(take(responses.mT, train).mT, (-1, train.shape[1]))
    return take(predictors, train), y, take(predictors, test)
