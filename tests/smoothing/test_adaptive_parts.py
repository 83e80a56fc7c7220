"""The adaptive curve's formulas, each against a plain version or a closed form."""

import numpy as np
import pytest
from scipy import integrate, linalg, optimize, stats

import xsmooth as xs
from plain_adaptive import hat_matrix, plain_keeps
from xsmooth.smoothing.adaptive import ladder, shrinkage
from xsmooth.smoothing.adaptive.design import slopes
from xsmooth.smoothing.adaptive.knots import Knots
from xsmooth.smoothing.noise import correlation
from xsmooth.smoothing.noise import variance as noise
from xsmooth.smoothing.noise.families import Family

LEVELS = 9


def unit_range(values):
    return (np.sort(values) - values.min()) / np.ptp(values)


@pytest.mark.parametrize("matrices", [False, True])
def test_details_and_their_variances(rng, matrices):
    x, y = unit_range(rng.lognormal(size=70)), rng.normal(size=(2, 70))
    precision, variance = rng.uniform(0.2, 2, (2, 70))
    built = ladder.build_ladder(x[None], precision[None], np.ones((1, 70)), levels=LEVELS)
    built = ladder.with_matrices(built) if matrices else built
    hats = np.array([hat_matrix(x, precision, level) for level in range(LEVELS)])
    steps = np.diff(hats, axis=0, prepend=0)
    np.testing.assert_allclose(ladder.details(built, y), np.moveaxis(steps @ y.T, 2, 0), atol=1e-7)
    of_fits, of_details = ladder.variances(built, variance[None])
    np.testing.assert_allclose(of_fits[0], hats**2 @ (variance / precision), rtol=1e-6)
    expected = (steps**2 + 0.02 * hats**2) @ (variance / precision)
    np.testing.assert_allclose(of_details[0], expected, rtol=1e-5)


@pytest.mark.parametrize("tails", [0.0, 4.0])
@pytest.mark.parametrize("seed", range(3))
def test_what_is_kept(seed, tails):
    rng = np.random.default_rng(seed)
    x = unit_range(rng.beta(1, 3, 90))
    y = np.sin(5 * x) + 2 * np.exp(-((x - 0.2) ** 2) / 4e-4) + 0.2 * rng.normal(size=90)
    built = ladder.build_ladder(x[None], *np.ones((2, 1, 90)), levels=LEVELS)
    variance = ladder.variances(built, np.full((1, 90), 0.04))[1]
    evidence = shrinkage.evidence_of(built, ladder.details(built, y[None]), variance)
    columns = (np.array([[each]]) for each in (np.mean(y**2), tails))
    kept = shrinkage.shrinkage_factors(built, evidence, 1.0, np.zeros((1, LEVELS, 1)), *columns)[0]
    np.testing.assert_allclose(kept, plain_keeps(x, y, 0.04, tails, LEVELS), atol=1e-5)
    assert np.mean((kept > 0.05) & (kept < 0.95)) > 0.05


@pytest.mark.parametrize("phi", [-0.4, 0.3, 0.9])
def test_the_spectrum_of_correlated_noise(phi):
    lags, given, cut = np.arange(-400, 401), np.array(phi), np.array(0.3)
    serial = correlation.Serial(given, np.array(0.7))

    def density(share):
        return 0.3 + 0.7 * phi ** np.abs(lags) @ np.cos(np.pi * share * lags)

    def mean(low, high):
        return integrate.quad(density, low, high, limit=400)[0] / (high - low)

    assert serial.spectrum(cut) == pytest.approx(density(0.3))
    assert serial.below(cut) == pytest.approx(mean(0, 0.3))
    assert serial.above(cut) == pytest.approx(mean(0.3, 1))
    covariance = linalg.toeplitz(phi ** np.arange(10))
    between = covariance[:5, 5:].sum() / covariance[:5, :5].sum()
    assert correlation.of_means(given, np.array(5.0)) == pytest.approx(between)


@pytest.mark.parametrize("order", [2, 4])
def test_differences_are_the_residuals_of_a_polynomial_through_the_neighbours(rng, order):
    x, y, precision = np.sort(rng.random(order + 1)), *rng.lognormal(size=(2, order + 1))
    expected = np.polyfit(x, y, order - 1, w=precision**0.5, full=True)[1]
    found = noise.neighbour_squares(x[None], y[None], precision[None], order)
    np.testing.assert_allclose(found, expected[0] + 0 * x[None])


def test_slopes_of_a_quartic_are_exact():
    x = np.linspace(0, 1, 12)[None]
    np.testing.assert_allclose(slopes(x, x**4)[:, 2:-2], 4 * x[:, 2:-2] ** 3)


def test_a_shared_effect_sets_the_precision_of_tied_rows(rng):
    counts = rng.integers(1, 12, (1, 4000)).astype(float)
    means = rng.normal(0, np.sqrt(0.25 + 1 / counts))
    scatter = rng.gamma((counts - 1) / 2, 2)
    ties = noise.replicates(Knots(np.arange(4000.0)[None], means, counts, counts, counts, scatter))
    expected = 1 / (0.25 + 1 / counts)
    np.testing.assert_allclose(ties.precision, expected / expected.mean(), rtol=0.12)


def test_unequal_noise_is_recovered(rng):
    x = np.linspace(0, 1, 4000)
    sigma = 0.1 * np.exp(2 * np.sin(4 * x))
    fit = xs.Adaptive().fit(xs.Sample(x[None], (x + sigma * rng.normal(size=4000))[None]))
    np.testing.assert_allclose(np.sqrt(fit.noise.variance(x[None])[0]), sigma, rtol=0.2)


@pytest.mark.parametrize("yes", [0, 3, 20])
def test_limits_are_wilsons_and_their_poisson_twin(yes):
    one, z, p = np.ones((1, 1)), stats.norm.ppf(0.975), np.array([[yes / 20]])
    binomial = Family(one, one, one, one, 0 * one, one)
    found = binomial.limits(p, z / np.sqrt(20), one)
    wilson = stats.binomtest(yes, 20).proportion_ci(method="wilson")
    np.testing.assert_allclose(np.ravel(found), wilson, atol=1e-12)
    found = binomial._replace(proportion=0 * one).limits(p, z / np.sqrt(20), one)
    roots = np.roots([1, -(2 * yes + z * z), yes**2])
    np.testing.assert_allclose(np.ravel(found), np.sort(roots) / 20, atol=1e-12)


def test_the_lower_limit_of_under_half_an_event_is_zero():
    one = np.ones((1, 1))
    counts = Family(one, 0 * one, one, one, 0 * one, one)
    assert counts.limits(0.4 * one, 1.96 * one, one)[0] == 0
    assert counts._replace(proportion=one).limits(0.96 * one, 1.96 * one / 10**0.5, one)[1] == 1


def test_the_band_follows_the_tube_formula(rng):
    x = np.linspace(0, 1, 1000)
    fit = xs.smooth(x, np.sin(24 * np.pi * x) + rng.normal(size=1000), at=[0.5], correlation=0)
    # The interval's weights lie between those of the curve's level and the next.
    level = round(2 + np.log2(1 / 3 / fit.bandwidth))
    ratios = []
    for each in level, level + 1:
        hat = hat_matrix(x, np.ones(1000), each)
        hat /= np.linalg.norm(hat, axis=1, keepdims=True)
        length = np.linalg.norm(np.diff(hat, axis=0), axis=1).sum()
        z = optimize.brentq(
            lambda z, length=length: (
                2 * stats.norm.sf(z) + length / np.pi * np.exp(-z * z / 2) - 0.05
            ),
            1,
            9,
        )
        ratios.append(z / stats.norm.ppf(0.975))
    found = np.ptp(fit.interval(simultaneous=True)) / np.ptp(fit.interval())
    assert ratios[0] < found < ratios[1] * 1.02
