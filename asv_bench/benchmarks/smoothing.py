"""Binning, fits, intervals and bandwidth rules."""

import numpy as np

import xsmooth as xs
from xsmooth.inputs.point_set import Points
from xsmooth.smoothing.local.bandwidth.rules import RULES
from xsmooth.smoothing.local.moments.binned import bin_points

from .common import BACKENDS, _Timed, _Tracked, curves


class Binning(_Timed):
    param_names = ("backend", "n", "bins")
    params = (BACKENDS, [10_000, 10_000_000], [401, 10_001])

    def data(self, n, bins):
        x, y = curves(1, n)
        return np.random.default_rng(0).permutation(x)[None], y, [[0.0]], [[1 / (bins - 1)]]

    def work(self, x, y, low, step, n, bins):
        return bin_points(Points(x, y), low, step, bins)[0]


class BatchedFit(_Tracked):
    """Curves of 100 points, each at its own bandwidth."""

    param_names = ("backend", "method", "replications", "grid")
    params = (BACKENDS, ["auto", "exact", "binned"], [10, 1000], [101, 401])

    def data(self, method, replications, grid):
        bandwidths = np.linspace(0.03, 0.06, replications)
        return *curves(replications, 100), bandwidths, np.linspace(0, 1, grid)

    def work(self, x, y, bandwidths, at, method, replications, grid):
        bins = grid if method == "binned" else None
        return xs.smooth(x, y, bandwidth=bandwidths, at=at, method=method, bins=bins).values


class DefaultFit(_Tracked):
    """One adaptive curve, and its interval."""

    param_names = ("backend", "n")
    params = (BACKENDS, [200, 10_000, 1_000_000])

    def data(self, n):
        return curves(1, n)

    def work(self, x, y, n):
        return xs.smooth(x, y).interval()[0]


class SplineFit(_Tracked):
    """One spline, and its interval."""

    param_names = ("backend", "n")
    params = (BACKENDS, [200, 10_000, 1_000_000])

    def data(self, n):
        return curves(1, n)

    def work(self, x, y, n):
        return xs.smooth(x, y, estimator=xs.Spline()).interval()[0]


class SplineBatch(_Tracked):
    """Splines of 100 points, and their intervals."""

    param_names = ("backend", "replications", "design", "family")
    params = (BACKENDS, [10, 2000], ["one x", "own x"], ["gaussian", "binomial"])

    def data(self, replications, design, family):
        rng = np.random.default_rng(0)
        x = rng.random((replications if design == "own x" else 1, 100))
        y = np.sin(6 * x) + rng.logistic(0, 0.5, (replications, 100))
        return x, y if family == "gaussian" else 1.0 * (y > 0)

    def work(self, x, y, replications, design, family):
        return xs.smooth(x, y, estimator=xs.Spline(family=family)).interval()[0]


class AdaptiveBatch(_Tracked):
    """Adaptive curves of 100 points on one x, and their intervals."""

    param_names = ("backend", "replications")
    params = (BACKENDS, [10, 10_000])

    def data(self, replications):
        return curves(replications, 100)

    def work(self, x, y, replications):
        return xs.smooth(x, y).interval()[0]


class AdaptiveDetail(_Tracked):
    """100 adaptive curves of 1,000 points, whose cost follows the height of a jump."""

    param_names = ("backend", "jump")
    params = (BACKENDS, [0, 1])

    def data(self, jump):
        x, y = curves(100, 1000)
        return x, y + jump * (x > 0.6)

    def work(self, x, y, jump):
        return xs.smooth(x, y).interval()[0]


class Proportions(AdaptiveBatch):
    """The same for yes/no data, which are fitted on the logit scale."""

    params = (BACKENDS, [10, 1000])

    def data(self, replications):
        x, y = curves(replications, 100)
        return x, 1.0 * (y > np.random.default_rng(0).logistic(size=y.shape))


class OwnX(_Tracked):
    """Curves of 100 points, each with its own x."""

    param_names = ("backend", "bandwidth", "replications")
    params = (BACKENDS, ["rsw", "auto", "adaptive"], [10, 10_000])

    def data(self, bandwidth, replications):
        rng = np.random.default_rng(0)
        x = rng.uniform(size=(replications, 100))
        return x, np.sin(2 * np.pi * x) + rng.normal(0, 0.2, x.shape)

    def work(self, x, y, bandwidth, replications):
        return xs.smooth(x, y, bandwidth=bandwidth).values


class OneCurve(_Timed):
    param_names = ("backend", "bandwidth", "n")
    params = (BACKENDS, ["rsw", "given"], [200, 1_000_000, 10_000_000])

    def data(self, bandwidth, n):
        x, y = curves(1, n)
        order = np.random.default_rng(0).permutation(n)
        return x[order], y[0, order]

    def work(self, x, y, bandwidth, n):
        return xs.smooth(x, y, bandwidth=0.01 if bandwidth == "given" else bandwidth).values


class Series(_Tracked):
    """A given bandwidth, counted in steps, at equally spaced data."""

    param_names = ("backend", "n", "steps")
    params = (BACKENDS, [20_000, 1_000_000], [2, 100])

    def data(self, n, steps):
        return curves(1, n)

    def work(self, x, y, n, steps):
        return xs.smooth(x, y, bandwidth=steps / n, at=x).values


class CompactKernel(_Tracked):
    """A narrow Epanechnikov kernel on the default grid, for which a lattice would be huge."""

    param_names = ("backend", "n")
    params = (BACKENDS, [5000, 100_000])

    def data(self, n):
        return curves(1, n)

    def work(self, x, y, n):
        return xs.smooth(x, y, bandwidth=0.003, kernel="epanechnikov").values


class Lowess(_Tracked):
    """Three robust iterations at the data. Each curve has its own x."""

    param_names = ("backend", "shape")
    params = (BACKENDS, [(1, 200), (1, 10_000), (1000, 200)])

    def data(self, shape):
        rng = np.random.default_rng(0)
        x = rng.uniform(size=shape)
        return x, np.sin(2 * np.pi * x) + rng.normal(0, 0.2, shape)

    def work(self, x, y, shape):
        return xs.smooth(x, y, span=2 / 3, robust=3, at=x).values


class ByGroup(_Timed):
    """An adaptive curve for each label of 50 rows."""

    param_names = ("backend", "labels")
    params = (BACKENDS, [4, 400])

    def data(self, labels):
        x, y = curves(labels, 50)
        return np.tile(x, labels), y.ravel()

    def work(self, x, y, labels):
        return xs.smooth(x, y, by=np.repeat(np.arange(labels), 50))[0].values


class Options(_Tracked):
    """Curves of 200 points on one x, and their intervals."""

    param_names = ("backend", "option", "replications")
    params = (BACKENDS, ["span", "robust", "period", "groups"], [1, 100])

    def data(self, option, replications):
        return curves(replications, 200)

    def work(self, x, y, option, replications):
        values = {"span": 0.5, "robust": True, "period": 1, "groups": np.arange(200) % 20}
        return xs.smooth(x, y, **{option: values[option]}).interval()[0]


class Bandwidth(_Timed):
    param_names = ("backend", "rule", "replications", "n")
    params = (BACKENDS, list(RULES), [1, 100], [100, 1000])

    def data(self, rule, replications, n):
        return curves(replications, n)

    def work(self, x, y, rule, replications, n):
        return xs.select_bandwidth(x, y, rule=rule).value
