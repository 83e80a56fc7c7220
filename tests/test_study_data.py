"""Designs, noises, responses and test functions."""

import numpy as np
import pytest
from scipy import stats

import xsmooth as xs
from study_helpers import assert_same_results, scores, small_study
from xsmooth.numerics import random, rejection
from xsmooth.studies.data.formula import Formula

KINDS = [
    {"design": "beta(0.5, 3)", "noise": "ar1(0.6)", "snr": 4},
    {"design": [0.9, 0.1, 0.35, 0.5, 0.5], "n": None, "noise": "contaminated(0.2, 5)"},
    {"sigma": "0.1 + x", "noise": "t(3)"},
    {"functions": ["x"], "response": "bernoulli"},
    {"functions": ["40*x"], "response": "poisson", "design": "uniform"},
    {"p": 3, "functions": ["x1*x3"], "design": "beta(2, 2)", "noise": "unequal"},
    {
        "design": lambda n, rng: rng.triangular(0, 0.2, 1, n),
        "noise": lambda x, rng: rng.laplace(0, x),
    },
    {"response": lambda mean, rng, x: rng.gamma(2, 1 + x + mean)},
]


def flat(**changes):
    return small_study(**{"functions": ["0"], "n": 100_000, "sigma": 2} | changes)


@pytest.mark.parametrize("kind", KINDS)
def test_draws_are_the_same_on_every_backend_and_in_any_chunks(backend, kind):
    study = small_study(estimators={"line": xs.Linear()}, criteria=["mise"], replications=8, **kind)
    drawn, result = study.draw(5), xs.simulate(study)
    with xs.use_backend("numpy"):
        for found, expected in zip(drawn, study.draw(5), strict=True):
            np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)
        assert_same_results(result, xs.simulate(study, chunk_size=3), rtol=1e-8)
        assert not np.array_equal(study.draw(4)[1], drawn[1])


@pytest.mark.parametrize(("a", "b"), [(2, 5), (0.5, 0.5), (0.1, 30), (200, 3)])
def test_beta_designs_follow_their_law(a, b):
    x, _ = flat(design=f"beta({a}, {b})", interval=(0, 4)).draw(0)
    assert stats.kstest(x, stats.beta(a, b, scale=4).cdf).pvalue > 0.001
    assert np.all(np.diff(x) >= 0)


@pytest.mark.parametrize("mean", [0.01, 3, 9.99, 10, 14, 300, 1e9])
def test_counts_follow_their_law(rng, mean):
    counts = flat(functions=[str(mean)], response="poisson", sigma=None, n=400_000).draw(0)[1]
    law = stats.poisson(mean)
    levels = law.cdf(counts - 1) + rng.uniform(size=counts.size) * law.pmf(counts)
    assert stats.kstest(levels, "uniform").pvalue > 0.001
    assert counts.var() == pytest.approx(mean, rel=0.05)
    assert abs(np.corrcoef(counts[1:], counts[:-1])[0, 1]) < 0.006


def test_a_count_of_mean_zero_is_zero():
    with np.errstate(all="ignore"):
        assert not rejection.poisson(random.address(0, 0, 0), np.zeros((1, 99)), rows=3).any()


def test_yes_or_no_has_the_function_as_its_mean():
    x, y = flat(functions=["x^2"], response="bernoulli", sigma=None).draw(0)
    assert set(y) == {0, 1}
    np.testing.assert_allclose(*(e.reshape(5, -1).mean(axis=1) for e in (y, x**2)), atol=0.012)


@pytest.mark.parametrize("rho", [0.6, -0.9])
def test_ar1_noise_is_stationary_with_sigma_as_its_spread(rho):
    study = flat(noise=f"ar1({rho})", n=9)
    errors = np.array([study.draw(index)[1] for index in range(4000)])
    lags = np.abs(np.subtract.outer(range(9), range(9)))
    np.testing.assert_allclose(np.cov(errors.T), 4 * rho**lags, atol=0.3)
    long = flat(noise=f"ar1({rho})").draw(0)[1]
    innovations = (long[1:] - rho * long[:-1]) / np.sqrt(1 - rho**2)
    assert stats.kstest(innovations, stats.norm(0, 2).cdf).pvalue > 0.001
    assert abs(np.corrcoef(innovations, long[:-1])[0, 1]) < 0.012


def test_other_noises_follow_their_laws():
    y, clean = flat(noise="contaminated(0.1, 5)").draw(0)[1], 2 / np.sqrt(3.4)
    mixture = 0.9 * stats.norm.cdf(y / clean) + 0.1 * stats.norm.cdf(y / clean / 5)
    assert stats.kstest(mixture, "uniform").pvalue > 0.001
    assert stats.kstest(flat(noise="t(3)").draw(0)[1], stats.t(3, 0, 2 / 3**0.5).cdf).pvalue > 0.001
    x, y = flat(sigma="0.1 + x", design="uniform").draw(0)
    assert stats.kstest(y / (0.1 + x), "norm").pvalue > 0.001
    y = flat(noise=lambda x, rng: rng.choice([-1, 1], len(x))).draw(0)[1]
    assert set(y) == {-2, 2}


@pytest.mark.parametrize("design", ["equispaced", "beta(2, 5)"])
def test_snr_is_the_signals_spread_over_sigma(design):
    x, y = flat(functions=["x^2"], sigma=None, snr=7, design=design).draw(0)
    assert np.std(x**2) / np.std(y - x**2) == pytest.approx(7, rel=0.02)


@pytest.mark.parametrize("name", ["blocks", "bumps", "heavisine", "doppler"])
def test_donoho_and_johnstones_functions_equal_pywavelets(name):
    expected = pytest.importorskip("pywt").data.demo_signal(name, 2048)
    np.testing.assert_allclose(Formula(name)(np.arange(1, 2049) / 2048), expected, atol=1e-12)


def test_several_predictors_are_independent_and_scored_at_fresh_points():
    study = small_study(
        functions=["x + mean(x^2)"], p=[1, 3], estimators={"line": xs.Linear()}, n=2000, grid=500
    )
    x, y = study.draw(0, p=3)
    np.testing.assert_allclose(np.cov(x.T), np.eye(3) / 12, atol=0.008)
    result, expected = xs.simulate(study), []
    for p, index in np.ndindex(2, 20):
        (x, y), (at, truth) = (f(index, p=2 * p + 1) for f in (study.draw, study.test_points))
        np.testing.assert_allclose(truth, at[:, 0] + np.mean(at**2, axis=1))
        assert not np.isin(
            at, [*x.ravel(), *study.test_points(index + 1, p=2 * p + 1)[0].flat]
        ).any()
        line = np.linalg.lstsq(np.c_[np.ones(2000), x], y)[0]
        expected.append(np.mean((line[0] + at @ line[1:] - truth) ** 2))
    np.testing.assert_allclose(scores(result, "line", "mise"), expected, rtol=1e-10)
    assert result.summary["p"].tolist() == [1, 3]


def test_own_code_takes_several_predictors(backend):
    def one(x, y, at):
        line = np.linalg.lstsq(np.c_[np.ones(len(y)), x], y)[0]
        return line[0] + at @ line[1:]

    batch = xs.on_numpy(lambda *arrays: np.array(list(map(one, *arrays))))
    study = small_study(
        functions={"own": lambda x: x[..., 0] ** 2},
        design=lambda n, rng, p: rng.normal(size=(n, p)),
        p=[1, 2],
        estimators={"line": xs.Linear(), "one": xs.per_replication(one), "batch": batch},
        criteria={"ase": "ase", "own": xs.on_numpy(lambda at, a, b: ((a - b) * at[..., 0]).sum(1))},
        replications=4,
    )
    result = xs.simulate(study)
    for name, criterion in np.ndindex(2, 2):
        found, expected = (
            scores(result, each, ["ase", "own"][criterion])
            for each in (["one", "batch"][name], "line")
        )
        np.testing.assert_allclose(found, expected, rtol=1e-9)


def test_levels_that_do_not_apply_are_not_crossed():
    study = small_study(
        functions=["x"],
        sigma=[0.1, 0.2],
        response=["gaussian", "bernoulli"],
        n=[3, 40],
        design={"even": "equispaced", "mine": [0, 0.4, 1]},
    )
    assert len(study.scenarios) == 3 * 3
    assert study.draw(0, design="mine", response="bernoulli")[0].tolist() == [0, 0.4, 1]
    kept = small_study(n=[20, 40], sigma=[1, 2], only=[{"n": 20}, {"sigma": 2}]).scenarios
    assert [each[1:3] for each in kept] == [(20, 1), (20, 2), (40, 2)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"response": "poisson"}, r"response\['poisson'\] for functions\['m1'\].*reaches -0.99"),
        ({"response": "bernoulli", "functions": ["2*x"]}, "from 0 to 1; it reaches 2"),
        ({"response": "poisson", "noise": "ar1(0.5)"}, "noise does not apply"),
        ({"sigma": 0.2, "snr": 7}, "sigma and snr"),
        ({"snr": 7, "functions": ["1"], "criteria": ["mise"]}, "is flat, so snr"),
        ({"sigma": "x - 0.5"}, "falls to -0.5"),
        ({"noise": "ar1(1)"}, r"noise\['ar1\(1\)'\]: rho must be"),
        ({"noise": "ar1"}, r"write it as 'ar1\(rho\)'"),
        ({"design": "beta(2)"}, r"beta\(a, b\)"),
        ({"design": [0.1, 0.5, 0.9]}, "has 3 points, but n is"),
        ({"design": np.arange(20, 60)}, "from 20 to 59.*Set interval"),
        ({"design": {"d": lambda n, rng: rng.uniform(size=9)}}, r"design\['d'\].*shape \(40,\)"),
        ({"design": {"d": lambda n: np.zeros(n)}}, r"design\['d'\].*rng"),
        ({"noise": {"e": lambda x, rng: rng.normal()}}, r"noise\['e'\].*shape \(40,\)"),
        ({"noise": {"e": lambda x, rng: x.nothing}}, r"noise\['e'\].*AttributeError"),
        ({"response": {"r": lambda mean, rng: mean * np.nan}}, r"response\['r'\].*NaN"),
        ({"functions": ["x1 + x3"], "p": [2, 3]}, "uses x3, but p is 2"),
        ({"p": 2}, r"estimators\['LL'\] needs one predictor"),
        ({"p": 2, "design": "equispaced"}, r"design\['equispaced'\] needs one"),
        ({"p": 2, "criteria": ["eve"]}, r"criteria\['eve'\] needs one"),
        ({"p": [2, 50], "estimators": {"e": xs.Linear()}}, "51 coefficients"),
        ({"only": {"n": 41}}, "only: n must be one of"),
    ],
)
def test_data_that_make_no_sense_are_refused_before_the_run(tmp_path, changes, message):
    with pytest.raises(xs.InputError, match=message):
        xs.simulate(small_study(**changes), tmp_path / "out")
    assert not (tmp_path / "out").exists()
