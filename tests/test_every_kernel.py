"""One tour of the library runs every compiled kernel, on each backend that stands for a GPU."""

import pkgutil
from importlib import import_module

import numpy as np
import pytest

import xsmooth as xs
from xsmooth.execution.arrays import compiled
from xsmooth_backends import backend_of
from xsmooth_backends.fusion.deferring import Deferring

KERNEL_CODE = compiled(len).__code__
AS_ON_A_GPU = {"on_gpu": True, "skips_masked": True, "compiles": False, "tree_dimensions": 0}
#: The padding and trees of JAX, and the short filters of Numba, have kernels of their own.
AS_ON_A_CPU = dict.fromkeys(AS_ON_A_GPU, False)
AS_ON_A_CPU |= {"compiles": True, "tree_dimensions": 10, "direct_taps": 32}


def every_kernel():
    modules = pkgutil.walk_packages(xs.__path__, "xsmooth.")
    members = (each for module in modules for each in vars(import_module(module.name)).values())
    return {each.__wrapped__ for each in members if getattr(each, "__code__", 0) is KERNEL_CODE}


def smoothing(rng, to_device):
    x = np.append(rng.uniform(size=598), [0.5, 0.5]).round(3) + 2 * (np.arange(600) < 40)
    y, weights = np.sin(6 * x) + rng.normal(0, 0.2, (2, 600)), rng.uniform(0.5, 2, 600)
    for rule in "auto", "rsw", "cv", "thumb", "visual":
        yield xs.smooth(to_device(x), to_device(y), bandwidth=rule).bandwidth
    yield xs.smooth(x[:60], rng.normal(np.sin(6 * x[:60]), 0.2, (16, 60)), bandwidth="rsw").values
    yield xs.smooth(x, y, degree=2, derivative=1).values
    for method in "exact", "binned":
        yield xs.smooth(x, y, bandwidth=[0.005, 0.3], method=method).values
    for estimator in "priestley-chao", "gasser-muller":
        yield xs.smooth(x, y, bandwidth=0.1, kernel="biweight", estimator=estimator).values
    yield xs.smooth(x, [y[0], np.nan * x], weights=weights, nan_policy="omit").interval()[0]
    yield xs.smooth(x, np.where(x < 0.1, np.nan, y), degree=1, nan_policy="omit").values
    yield xs.smooth(x, y, bandwidth=0.1, weights=weights).interval(simultaneous=True)[1]
    yield xs.smooth(np.append(x[1:], 1e4), y, bandwidth=0.05).values
    yield xs.local_polynomial(to_device(x), y, x[:9], 0.1)
    yield xs.smooth(x, y[0], bandwidth=0.1, at=[2.5, 3.3, 9]).interval()[0]
    x = rng.normal(size=140_000)
    y = np.sin(x) + rng.normal(size=x.size)
    yield xs.smooth(x, y, bandwidth="auto").values
    for correlation in 0.5, "auto":
        fit = xs.smooth(x[:5000], y[:5000], correlation=correlation)
        yield from (fit.values, len(fit.notes))
    yield xs.smooth(x[:600], y[:600] + 9 * (x[:600] > 0), at=[-0.1, 0.1]).values
    steps = np.arange(2.0**14)
    yield xs.smooth(steps, y[: 2**14], bandwidth=9, at=steps).values
    yield xs.smooth(x[:50], y[:50], weights=y[:50] ** 2, bandwidth=1, at=[0]).std_errors


def adaptive(rng, to_device):
    x = np.linspace(0, 1, 60)
    fit = xs.smooth(
        to_device(x), to_device(np.sin(6 * x) + rng.normal(0, 0.2, (16, 60))), derivative=1
    )
    yield from (fit.values, fit.local_bandwidth, fit.interval(simultaneous=True)[0])
    for options in {}, {"bandwidth": "auto", "family": "binomial"}:
        fit = xs.smooth(x.round(1), rng.uniform(size=60) < x, **options)
        yield from (fit.interval()[1], len(fit.notes))
    visit = np.arange(12).repeat(5) + rng.normal(0, 1e-3, 60)
    yield xs.smooth(visit, rng.poisson(9 + visit), exposure=3, derivative=2).values
    hours = np.arange(33_000.0)
    yield xs.smooth(hours, np.sin(hours / 2), at=[9]).values
    # Data sets of several shapes, of which only some have ties.
    x = np.vstack([x, x, x**2, x.round(1), x.round(1), x.round(1)])
    y = np.sin(6 * x) + rng.normal(0, 0.2, x.shape)
    for bandwidth in "adaptive", "auto":
        yield xs.smooth(x, y, bandwidth=bandwidth).interval()[0]


def options(rng, to_device):
    x, subject = rng.uniform(1, 9, 48).round(), np.arange(48) // 8
    y = np.sin(x) + rng.standard_t(3, 48)
    fit = xs.smooth(to_device(x), to_device(y), robust=1, period=4, groups=subject, at=[1, 3.5])
    yield from (fit.std_errors, *fit.interval(kind="prediction"), len(fit.summary()))
    yield xs.smooth(x, y > 0, groups=subject, at=[2]).interval()[1]
    fit = xs.smooth(to_device(x), to_device(y), by=subject, log_x=True)
    yield from (fit.at, fit.residuals, fit.degrees_of_freedom, fit.to_frame()["upper"].to_numpy())
    fit = xs.smooth(x, np.where(x > 8, np.nan, y), span=0.05, nan_policy="omit", at=[2, 4])
    yield from (fit.values, *fit.interval(), fit.degrees_of_freedom)
    x = rng.uniform(size=2501)
    yield xs.smooth(x, x * x, span=1, degree=0, kernel="uniform", robust=1, at=x[:3]).values
    yield xs.smooth(x + 50 * (x > 0.5), x * x, span=0.3, at=np.linspace(0, 2, 1100)).values[::99]
    yield xs.smooth(x[:40], x[:40] ** 2, span=0.5, derivative=1, at=[0.5]).values
    months = np.round(np.arange(36) / 12 + rng.uniform(0, 0.004, 36), 3)
    yield xs.smooth(months, 9 * months + y[:36], period=1, span=0.5, at=[0.3]).values
    yield xs.smooth(months, np.exp(9 * months), span=0.3, robust=1, at=[2.5]).values
    yield xs.kernel_regression(to_device(x), x * 0, degree=0).bandwidth
    yield xs.kernel_regression(to_device(x), x * x, bandwidth=0.1).fitted
    yield xs.kernel_regression(to_device(x[:96].reshape(48, 2)), y).residuals


def splines(rng, to_device):
    x = rng.uniform(size=(4, 40)).round(2)
    y = np.sin(6 * x) + rng.normal(0, 0.3, x.shape)
    yield xs.smooth(to_device(x[0]), to_device(y), estimator=xs.Spline(5)).interval()[0]
    y[2:] = rng.uniform(size=(2, 40)) < x[2:]
    fit = xs.smooth(x, y, estimator=xs.Spline(30, derivative=1), weights=1 + x, at=[0.5])
    yield from (fit.interval(simultaneous=True)[1], fit.degrees_of_freedom)
    yield xs.smooth(x[0], y[0], estimator=xs.Spline(4), period=1, at=[0.5]).std_errors
    x, y = to_device(x), to_device(y)
    with backend_of(x).scope():
        fitted = xs.Spline().fit(xs.Sample(x, y))
        yield fitted.apply(fitted.noise.draw(0, 2), x, debiased=True)


class OwnLimits(xs.Method, xs.Fitted):
    def __init__(self):
        pass

    def fit(self, sample):
        return self

    def predict(self, at):
        return at

    def interval(self, at, level, simultaneous):
        return at - level, at + level


def operators(rng, to_device):
    x = rng.uniform(size=(1, 30))
    y, groups = 1.0 * rng.poisson(3 * x), np.arange(30)[None] % 5
    yield xs.smooth(x, y, estimator=xs.Robust(OwnLimits(), 1), at=[0.5]).interval()[0]
    x, y = to_device(x), to_device(y)
    with backend_of(x).scope():
        fitted = xs.Periodic(xs.Repeated(xs.Adaptive()), 1).fit(xs.Sample(x, y, groups=groups))
        yield from (fitted.apply(y, x), fitted.apply(fitted.noise.draw(0, 2), x, debiased=True))


def criteria(rng, to_device):
    grid = np.linspace(0, 1, 21)
    truth, curves = np.sin(6 * grid), to_device(rng.normal(size=(130, 21)))
    for criterion in xs.ise, xs.l1_error, xs.sup_error, xs.visual_error, xs.eve:
        yield criterion(grid, curves, truth)
    yield xs.visual_error(grid, curves, truth, symmetric=True, norm=1, scale="both")
    yield xs.sve(grid, curves, grid, truth, graph="segments")
    yield xs.pointwise_error(curves, truth).mse
    yield xs.asymptotic_error(grid, truth, n=100, sigma=1).eve.minimum


def models(rng, to_device):
    X, y = to_device(rng.normal(size=(5001, 2))), rng.normal(size=5001)
    yield xs.knn_regression(X, y, k="auto").predict(X[:5, :])
    X, y = X[:30, :], y[:30]
    yield xs.linear_regression(X, y).sigma
    yield xs.knn_classification(X, y > 0).probabilities(X)
    yield xs.bias_variance(X, lambda X: X[:, 0], xs.Linear(), sigma=1).total
    methods = [xs.Linear(), xs.Baseline(), xs.Neighbors(3, standardize=True), xs.Neighbors(29)]
    yield xs.cross_validate(X, y, dict(enumerate(methods)), folds="loo")[2].mean
    yield xs.cross_validate(X[:, 0], y, {"LL": xs.LocalPolynomial(1, 2.0)}, folds="loo")["LL"].mean
    groups, tuned = np.arange(30) // 4, {"k": xs.Neighbors("auto")}
    yield xs.cross_validate(X, y > 0, tuned, groups=groups, folds=2, loss="balanced")["k"].mean


def studies(rng, to_device):
    study = xs.Study(
        functions=["m1 + sign(x - 0.5)"],
        estimators={"VE": xs.VisualOracle(candidates=2), "ase": xs.Oracle("ase", candidates=2)},
        design=["equispaced", "normal"],
        noise=["heavy-tailed", "unequal"],
        n=20,
        grid=21,
        replications=3,
    )
    small = {"n": 20, "grid": 21, "replications": 3}
    slopes = xs.Study(
        functions={"rate": "0.1 + 0.8*x^2 * (x > 0.2)"},
        estimators={"LL": xs.LocalPolynomial(bandwidth=0.3)},
        design="beta(2, 2)",
        noise=["ar1(0.5)", "contaminated(0.1, 3)"],
        response=["gaussian", "bernoulli", "poisson"],
        derivative=1,
        trim=0.1,
        criteria=["ase", "coverage", "length", "band"],
        **small,
    )
    several = xs.Study(functions=["sum(x)"], estimators={"e": xs.Linear()}, p=2, snr=2, **small)
    over = {"LL": slopes.estimators["LL"], "own": lambda x, y, grid: y[:, :1] + grid}
    chosen = xs.Study(
        functions=["m1"],
        estimators={"best": xs.Oracle(over=over)},
        criteria=["interval_score"],
        at=[0.33],
        **small,
    )
    yield xs.simulate(chosen).points[["bias", "length"]].to_numpy()
    for each in study, slopes, several:
        yield xs.simulate(each).summary["mean"].to_numpy()


def tour(backend):
    rng = np.random.default_rng(0)
    for part in smoothing, adaptive, options, splines, operators, criteria, models, studies:
        for result in part(rng, backend.to_device):
            yield backend.to_host(result) if backend.owns(result) else result


@pytest.mark.parametrize("backend", ["cupy", "strict", "torch"], indirect=True)
def test_every_kernel_runs_and_agrees_with_numpy(backend, monkeypatch):
    with xs.use_backend("numpy") as reference:
        expected = list(tour(reference))
    unused = every_kernel()
    assert len(unused) > 90
    prepare = backend.compile
    monkeypatch.setattr(
        backend, "compile", lambda kernel: unused.discard(kernel) or prepare(kernel)
    )
    # On CuPy, a kernel that another calls is fused into it.
    monkeypatch.setattr(Deferring, "compile", lambda _, kernel: unused.discard(kernel) or kernel)
    monkeypatch.setattr(backend, "free_memory", lambda: 2**27)  # So that work comes in blocks.
    for traits in AS_ON_A_GPU, AS_ON_A_CPU:
        for name, value in traits.items():
            monkeypatch.setattr(backend, name, value)
        for found, wanted in zip(tour(backend), expected, strict=True):
            np.testing.assert_allclose(found, wanted, rtol=1e-6, atol=1e-9)
    assert not {f"{kernel.__module__}.{kernel.__name__}" for kernel in unused}


@pytest.mark.parametrize("backend", ["numba"], indirect=True)
def test_numba_agrees_with_numpy(backend):
    with xs.use_backend("numpy") as reference:
        expected = list(tour(reference))
    for found, wanted in zip(tour(backend), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-6, atol=1e-9)
