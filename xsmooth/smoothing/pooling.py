"""Groups of which the small ones borrow from all, for a method that can."""

from dataclasses import replace

import numpy as np

from xsmooth.execution.arrays import constant, to_host
from xsmooth.execution.blocks import take_rows
from xsmooth.fitting import fit_method
from xsmooth.method import Method
from xsmooth.smoothing.adaptive.borrowing import Borrowed, pool_bandwidths, pool_noise, share_of
from xsmooth.smoothing.results.groups import Members

#: Bandwidths are compared at this many quantiles of x.
_PLACES = 101


def pooled(batches: list[Members], method: Method) -> list[Members]:
    """Fitted alone, the groups show their bandwidths; fitted with those pooled, their noise."""
    lending = [each for each in batches if not each.sparse]
    sizes = [(each.rows >= 0).sum(axis=1) for each in lending]
    if sum(map(len, sizes)) < 2 or not share_of(sizes[0]).any():
        return batches
    borrowed = _bandwidths(lending, np.concatenate(sizes), method)
    # All that borrow are in the first batch, that of the smallest groups.
    small, borrowed = batches[0], take_rows(borrowed, np.arange(len(sizes[0])))
    if noise := fit_method(method, small.data.sample.told(borrowed=borrowed)).noise:
        borrowed = pool_noise(borrowed, *noise.mean_level().T)
    data = replace(small.data, sample=small.data.sample.told(borrowed=borrowed))
    return [small._replace(data=data), *batches[1:]]


def _bandwidths(batches: list[Members], sizes: np.ndarray, method: Method) -> Borrowed:
    period = method.traits.period
    x = np.concatenate([to_host(each.data.sample.x).ravel() for each in batches])
    x = np.unique(x % period if period else x)
    x = x[np.unique(np.linspace(0, len(x) - 1, _PLACES).astype(np.int64))]

    def alone(batch: Members) -> np.ndarray:
        sample = batch.data.sample
        low, high = (end[:, None] for end in sample.point_set.extent)
        found = to_host(fit_method(method, sample).local_bandwidth(constant(x[None, :], sample.x)))
        return found if period else np.where((low <= x) & (x <= high), found, np.nan)

    borrowed = pool_bandwidths(x, np.concatenate(list(map(alone, batches))), sizes)
    if not period:
        return borrowed
    around = np.concatenate([x + turn * period for turn in (-1, 0, 1)])
    return borrowed._replace(x=around[None, :], log_bandwidth=np.tile(borrowed.log_bandwidth, 3))
