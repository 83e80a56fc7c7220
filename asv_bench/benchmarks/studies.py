"""The visual error, and whole studies."""

import numpy as np

import xsmooth as xs

from .common import BACKENDS, _Timed, _Tracked, curves


class VisualError(_Timed):
    param_names = ("backend", "graph", "replications", "grid")
    params = (BACKENDS, ["points", "segments"], [10, 1000], [101, 401])

    def data(self, graph, replications, grid):
        x, y = curves(replications, grid)
        return x, xs.smooth(x, y, bandwidth=0.04, at=x).values, np.sin(2 * np.pi * x)

    def work(self, x, estimates, truth, graph, replications, grid):
        return xs.visual_error(x, estimates, truth, graph=graph)


class PaperStudy(_Tracked):
    """What ``xsmooth reproduce`` computes, for that many replications of each of four functions."""

    param_names = ("backend", "replications")
    params = (BACKENDS, [32, 2048])

    def work(self, replications):
        return xs.simulate(xs.paper_study(replications)).summary["mean"].to_numpy()


class OracleStudy(_Timed):
    param_names = ("backend", "criterion", "replications")
    params = (BACKENDS, ["ase", "mise", "eve_l1"], [16, 1024])

    def work(self, criterion, replications):
        study = xs.Study(
            functions=["m1"],
            estimators={"oracle": xs.Oracle(criterion)},
            criteria=[criterion],
            replications=replications,
        )
        return xs.simulate(study).summary["mean"].to_numpy()


class RandomDesignStudy(_Timed):
    """Each replication has its own x and its own plug-in bandwidth."""

    param_names = ("backend", "method", "replications", "n")
    params = (BACKENDS, ["auto", "exact"], [16, 256], [100, 1000])

    def work(self, method, replications, n):
        estimators = {"LL": xs.LocalPolynomial(bandwidth="rsw", method=method)}
        study = xs.Study(
            functions=["m1"],
            estimators=estimators,
            n=n,
            design="uniform",
            replications=replications,
        )
        return xs.simulate(study).summary["mean"].to_numpy()


class CoverageStudy(_Timed):
    """The default curve and loess, judged by their error and their intervals."""

    param_names = ("backend", "replications")
    params = (BACKENDS, [16, 1024])

    def work(self, replications):
        study = xs.Study(
            functions=["m1"],
            estimators={"adaptive": xs.Adaptive(), "loess": xs.Loess()},
            criteria=["mise", "coverage"],
            replications=replications,
        )
        return xs.simulate(study).summary["mean"].to_numpy()
