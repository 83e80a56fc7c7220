"""Groups under the adaptive default, of which the small ones borrow from all."""

from dataclasses import asdict
from typing import Any

import numpy as np

from xsmooth.execution.arrays import constant, to_host
from xsmooth.execution.blocks import take_rows
from xsmooth.fitting import fit_method
from xsmooth.method import Method
from xsmooth.smoothing.adaptive.borrowing import Borrowed, pool_bandwidths, pool_noise, share_of
from xsmooth.smoothing.adaptive.method import Borrowing
from xsmooth.smoothing.modifiers.modifier import Modified, changed, core, layer, with_core
from xsmooth.smoothing.modifiers.periodic import Periodic
from xsmooth.smoothing.results.grouped import Batch

#: Bandwidths are compared at this many quantiles of x.
_PLACES = 101


def pooled(batches: list[Batch], method: Method) -> list[Batch]:
    """Fitted alone, the groups show their bandwidths; fitted with those pooled, their noise."""
    lending = [each for each in batches if not each.sparse]
    sizes = [(each.rows >= 0).sum(axis=1) for each in lending]
    if sum(map(len, sizes)) < 2 or not share_of(sizes[0]).any():
        return batches
    borrowed = _bandwidths(lending, np.concatenate(sizes), layer(method, Periodic))
    # All that borrow are in the first batch, that of the smallest groups.
    small, borrowed = batches[0], take_rows(borrowed, np.arange(len(sizes[0])))

    def told(borrowed: Borrowed) -> Batch:
        own = Borrowing(**asdict(core(method)), borrowed=borrowed)
        return small._replace(method=with_core(method, own))

    noise = _innermost(_fit(told(borrowed))).typical_noise()
    return [told(pool_noise(borrowed, *noise.T)), *batches[1:]]


def _fit(batch: Batch) -> Any:
    return fit_method(changed(batch.method, derivative=0), batch.data.sample)


def _innermost(fitted: Any) -> Any:
    return _innermost(fitted.inner) if isinstance(fitted, Modified) else fitted


def _bandwidths(batches: list[Batch], sizes: np.ndarray, periodic: Periodic | None) -> Borrowed:
    x = np.concatenate([to_host(each.data.sample.x).ravel() for each in batches])
    x = np.unique(x % periodic.period if periodic else x)
    x = x[np.unique(np.linspace(0, len(x) - 1, _PLACES).astype(np.int64))]

    def alone(batch: Batch) -> np.ndarray:
        points = batch.data.sample.point_set
        low, high = (end[:, None] for end in points.extent)
        found = to_host(_fit(batch).local_bandwidth(constant(x[None, :], points.x)))
        return found if periodic else np.where((low <= x) & (x <= high), found, np.nan)

    borrowed = pool_bandwidths(x, np.concatenate(list(map(alone, batches))), sizes)
    if not periodic:
        return borrowed
    around = np.concatenate([x + turn * periodic.period for turn in (-1, 0, 1)])
    return borrowed._replace(x=around[None, :], log_bandwidth=np.tile(borrowed.log_bandwidth, 3))
