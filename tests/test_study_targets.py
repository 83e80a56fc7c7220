"""Derivatives, errors at the observations, intervals, oracles and time."""

from dataclasses import replace

import numpy as np
import pytest

import xsmooth as xs
from study_helpers import assert_same_results, scores, small_study
from xsmooth.studies.run import timing
from xsmooth.studies.run.engine import Engine
from xsmooth.studies.scoring.chunk import FIT, Key, Task

GRID = np.linspace(0, 1, 51)
VISUAL = {
    "eve_symmetric": {"symmetric": True},
    "eve_l1": {"norm": 1},
    "eve_sup": {"norm": np.inf},
    "eve_l1_both": {"norm": 1, "scale": "both"},
    "eve_sup_symmetric_segments": {"norm": np.inf, "symmetric": True, "graph": "segments"},
}

# JAX would take a minute to compile the smoother's intervals, which have their own tests.
eager = pytest.mark.parametrize("backend", ["numpy", "cupy", "torch", "strict"], indirect=True)


def wave(x, derivative=0):
    return (2 * np.pi) ** derivative * np.sin(2 * np.pi * x + derivative * np.pi / 2)


@eager
@pytest.mark.parametrize(("design", "derivative"), [("equispaced", 1), ("uniform", 0)])
def test_each_criterion_equals_a_loop_over_the_draws(backend, design, derivative):
    study = small_study(
        estimators={"LL": xs.LocalPolynomial(bandwidth=0.08)},
        criteria=["mise", "ase", "coverage", "length", "band", "band_length", *VISUAL],
        design=design,
        derivative=derivative,
        level=0.3,
        replications=8,
    )
    result, truth, rows, covered = xs.simulate(study), wave(GRID, derivative), [], []
    with xs.use_backend("numpy"):
        for x, y in map(study.draw, range(8)):
            fit = xs.smooth(x, y, bandwidth=0.08, derivative=derivative, at=GRID)
            (low, high), band = fit.interval(0.3), fit.interval(0.3, simultaneous=True)
            covered.append([(low <= truth) & (truth <= high), high - low])
            row = [xs.ise(GRID, fit.values, truth)]
            row += [np.mean((fit.predict(x) - wave(x, derivative)) ** 2), *np.mean(covered[-1], 1)]
            row += [np.all((band[0] <= truth) & (truth <= band[1])), np.mean(band[1] - band[0])]
            visual = [xs.visual_error(GRID, fit.values, truth, **each) for each in VISUAL.values()]
            rows.append([*row, visual[0] ** 2, *visual[1:]])
    assert 0 < np.mean(rows, axis=0)[4] < 1
    for criterion, expected in zip(study.criteria, np.transpose(rows), strict=True):
        np.testing.assert_allclose(scores(result, "LL", criterion), expected, rtol=1e-10)
    pointwise = result.curves[["coverage", "length"]].to_numpy().T
    np.testing.assert_allclose(pointwise, np.mean(covered, axis=0), rtol=1e-10)


@pytest.mark.parametrize(("order", "tolerance"), [(1, 1e-11), (2, 1e-8), (3, 1e-6)])
def test_python_code_is_differentiated_inside_the_interval(order, tolerance):
    def inside(x):
        return np.where((x < 0) | (x > 1), np.nan, wave(x))

    study = small_study(
        functions={"f": inside}, estimators={"f": xs.Oracle(degree=3)}, derivative=order
    )
    expected = wave(GRID, order)
    np.testing.assert_allclose(study.test_points(0)[1], expected, atol=tolerance * np.ptp(expected))


@pytest.mark.parametrize("design", ["equispaced", "uniform"])
def test_own_estimators_give_limits_and_fitted_values(backend, design):
    def one(x, y, grid):
        if y[0] > 0.2:
            raise ValueError("too high")
        line = np.polyval(np.polyfit(x, y, 1), grid)
        low = np.where(grid == GRID[25], np.nan, line - 0.3)
        return xs.Estimate(line, low, line + grid, band=(line - 1, line + 1), bandwidth=y[1])

    def batch(x, y, grid):
        each = [one(*row, grid) for row in zip(x, y, strict=True)]
        parts = np.array([[e.values, e.lower, e.upper, *e.band] for e in each]).swapaxes(0, 1)
        return xs.Estimate(*parts[:3], band=tuple(parts[3:]), bandwidth=y[:, 1])

    estimators = {"one": xs.per_replication(one), "batch": xs.on_numpy(batch), "none": xs.Linear()}
    criteria = ["ase", "coverage", "length", "band_length"]
    study = small_study(estimators=estimators, criteria=criteria, design=design, trim=0.1)
    result, expected = xs.simulate(study), np.full((20, 5), np.nan)
    for row, (x, y) in zip(expected, map(study.draw, range(20)), strict=True):
        if y[0] <= 0.2:
            grid, inner = GRID[5:-5], x[(x >= 0.1) & (x <= 0.9)]
            fit, errors = one(x, y, grid), one(x, y, inner).values - wave(inner)
            covered = (fit.lower <= wave(grid)) & (wave(grid) <= fit.upper)
            row[:] = np.mean(errors**2), covered.mean(), np.nanmean(fit.upper - fit.lower), 2, y[1]
    assert 0 < np.isnan(expected[:, 0]).sum() < 20
    for name in "one", "batch":
        found = [scores(result, name, criterion) for criterion in [*criteria, "bandwidth"]]
        np.testing.assert_allclose(found, expected.T, rtol=1e-10)
    assert result.summary.query("estimator == 'none'")["criterion"].tolist() == ["ase"]
    assert "none" not in set(result.failures["estimator"])
    assert result.notes[-1].endswith("no coverage or length: none.")


def test_no_limits_are_a_miss_but_an_interval_that_raises_is_a_failure():
    class Limited(xs.Fitted):
        def interval(self, at, level, simultaneous):
            return at * np.nan, at * np.nan + 0 / int(np.all(self.bandwidth < 0))

    class Own(xs.Method):
        def fit(self, sample):
            return Limited(lambda at: at, sample.y[:, 0])

    study = small_study(estimators={"own": Own()}, criteria=["coverage"])
    result, first = xs.simulate(study), np.array([study.draw(index)[1][0] for index in range(20)])
    np.testing.assert_array_equal(scores(result, "own", "coverage"), np.where(first < 0, 0, np.nan))
    assert "In criteria['coverage']: ZeroDivisionError" in result.notes[0]


def test_generators_depend_only_on_seed_scenario_and_replication():
    def guess(x, y, grid, rng):
        return 0 * y[..., :1] + grid + rng.normal()

    def draws(chunk_size=None, **changes):
        estimators = {"batch": guess, "one": xs.per_replication(guess)}
        study = small_study(functions=["x"], estimators=estimators, criteria=["sup"], **changes)
        result = xs.simulate(study, chunk_size=chunk_size)
        np.testing.assert_array_equal(scores(result, "batch", "sup"), scores(result, "one", "sup"))
        return scores(result, "one", "sup")

    usual, wider = draws(), draws(chunk_size=3, n=[30, 40])
    np.testing.assert_array_equal(wider[20:], usual)
    assert len({*wider, *draws(seed=1)}) == 60


def test_a_parameter_that_has_its_own_use_is_left_alone():
    criteria = {"c": lambda grid, data, truth, rng=7: data[:, 0] * 0 + rng}
    assert xs.simulate(small_study(criteria=criteria)).summary["mean"][0] == 7


@eager
def test_criteria_can_see_the_data(backend):
    @xs.on_numpy
    def mixed(grid, estimates, truth, data):
        residuals, data.y[:] = data.y - data.fitted, 0
        return (residuals * data.x + data.truth).sum(1) + (data.upper - 2 * data.lower).sum(1)

    estimators = {"LL": xs.LocalPolynomial(bandwidth=0.08)}
    study = small_study(estimators=estimators, criteria={"c": mixed}, replications=4)
    expected = []
    with xs.use_backend("numpy"):
        for x, y in map(study.draw, range(4)):
            fit = xs.smooth(x, y, bandwidth=0.08, at=GRID)
            lower, upper = fit.interval()
            expected.append((y - fit.predict(x)) @ x + wave(x).sum() + (upper - 2 * lower).sum())
    np.testing.assert_allclose(scores(xs.simulate(study), "LL", "c"), expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("criterion", "derivative"),
    [("ase", 0), ("mise", 1), ("eve", 0), ("eve", 1), (lambda x, a, b: abs(a - b)[:, 9], 0)],
)
def test_an_oracle_is_the_best_of_its_candidates(criterion, derivative):
    bandwidths = np.geomspace(0.03, 0.2, 6)
    oracle = xs.Oracle(criterion, degree=2, smallest=0.03, largest=0.2, candidates=6)
    fixed = xs.sweep(xs.LocalPolynomial(degree=2), bandwidth=bandwidths)
    criteria = {"chosen by": criterion, "at x": "ase", "length": "length"}
    result = xs.simulate(
        small_study(estimators={"best": oracle} | fixed, criteria=criteria, derivative=derivative)
    )
    best = np.argmin([scores(result, name, "chosen by") for name in fixed], axis=0)
    assert len(set(best)) > 1
    np.testing.assert_allclose(scores(result, "best", "bandwidth"), bandwidths[best])
    for each in criteria:
        expected = np.choose(best, [scores(result, name, each) for name in fixed])
        np.testing.assert_allclose(scores(result, "best", each), expected, rtol=1e-10)


def test_the_visual_oracle_is_as_good_on_a_high_level(backend):
    functions, oracle = {"high": "1e6 + sin(6*x)"}, xs.VisualOracle(candidates=8)
    estimators = {"quick": oracle, "exact": replace(oracle, method="exact")}
    study = small_study(functions=functions, estimators=estimators, n=100)
    result = xs.simulate(study)
    np.testing.assert_allclose(*(scores(result, each, "eve") for each in estimators), rtol=1e-3)


def _fails_on_a_high_start(grid, curves, truth, data):
    return np.where(data.y[:, 0] > 0.1, np.nan, np.mean(data.upper - data.lower + curves**2, 1))


@pytest.mark.parametrize(
    ("criterion", "design"),
    [
        ("eve", "equispaced"),
        ("eve_sup", "equispaced"),
        ("eve", np.linspace(0.2, 0.8, 40)),  # Narrow kernels reach neither end.
        ("ase", np.linspace(0.2, 0.8, 40)),
        (_fails_on_a_high_start, "equispaced"),
    ],
)
def test_an_oracle_chooses_by_weights_as_it_would_fit_by_fit(criterion, design):
    oracle = xs.Oracle(criterion, kernel="biweight", method="exact", candidates=13)
    study = small_study(
        functions=["m3"], estimators={"e": oracle}, design={"d": design}, trim=0.1, sigma=0.1
    )
    engine, task = Engine(study, "numpy"), Task(study.scenarios[0], 0, 60)
    found, expected = engine.run(task), engine.run(task, fit_by_fit=True)
    assert len(set(expected[Key("e", FIT)].values[0])) > 3
    for key, entry in expected.items():
        rows = slice(0, 2)  # A failed row's status means nothing.
        np.testing.assert_allclose(found[key].values[rows], entry.values[rows], rtol=1e-9)


def test_time_leaves_out_compiling_and_waits_for_the_device(backend, monkeypatch, tmp_path):
    clock, shapes, pending = [0.0], set(), []
    monkeypatch.setattr(timing, "perf_counter", lambda: clock[0])

    def wait(*arrays):
        clock[0] += sum(pending)
        pending.clear()

    def slow(x, y, grid):
        clock[0] += 1000 * (y.shape not in shapes)
        shapes.add(y.shape)
        pending.append(pace * y.shape[0])
        return 0 * y[:, :1] + grid

    monkeypatch.setattr(type(backend), "synchronize", wait)
    study, pace = small_study(estimators={"slow": slow}, criteria=["mise", "seconds"]), 0.5
    result = xs.simulate(study, tmp_path, chunk_size=16)
    assert scores(result, "slow", "seconds").tolist() == [0.5] * 20
    assert np.isnan(result.summary["std_error"][1])
    assert backend.name in result.machines["machine"][0]
    pace = 2  # Another time is no change of code.
    assert_same_results(xs.simulate(study, tmp_path), result)


def test_times_from_two_machines_are_pointed_out(tmp_path, monkeypatch):
    xs.simulate(small_study(criteria=["seconds"], estimators={"line": xs.Linear()}), tmp_path)
    monkeypatch.setattr(timing, "machine", lambda *_: "an abacus")
    result = xs.simulate(small_study(criteria=["seconds"]), tmp_path)
    assert result.machines.set_index("estimator")["machine"].eq("an abacus").tolist() == [1, 0]
    assert "2 machines" in result.notes[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"derivative": 1}, r"estimators\['line'\].*only the curve"),
        ({"derivative": 2, "estimators": {"e": xs.Oracle()}}, r"estimators\['e'\].*degree"),
        ({"criteria": ["band"], "estimators": {"e": xs.Linear()}}, "no estimator gives any"),
        ({"estimators": {"e": lambda x, y: y}}, r"estimators\['e'\].*must take \(x, y, grid\)"),
        ({"criteria": {"c": lambda grid, a, b, dat: a}}, r"criteria\['c'\].*'dat'"),
        (
            {
                "estimators": {
                    "e": xs.per_replication(lambda x, y, at: xs.Estimate(at, at + 1, at))
                },
                "criteria": ["length"],
            },
            r"estimators\['e'\].*Swap them",
        ),
        ({"criteria": ["eve_symetric"]}, "Did you mean 'eve_symmetric'"),
        ({"estimators": {"e": lambda x, y, at: (y, y, y)}}, "xs.Estimate"),
        ({"estimators": {"e": xs.per_replication(lambda x, y, at: xs.Estimate(at, at))}}, "upper"),
        (
            {"estimators": {"e": xs.per_replication(lambda x, y, at: xs.Estimate(at, y, y))}},
            r"estimators\['e'\].*its interval must return the shape \(51,\)",
        ),
        (
            {"n": [51, 60], "estimators": {"e": lambda x, y, at: y}},
            r"estimators\['e'\] at n = 60.*shape",
        ),
    ],
)
def test_a_target_that_makes_no_sense_is_refused_before_the_run(changes, message):
    with pytest.raises(xs.InputError, match=message):
        xs.simulate(small_study(**changes), progress=lambda *counts: pytest.fail("It started."))
