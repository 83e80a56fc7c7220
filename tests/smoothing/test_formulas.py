"""Formulas that coverage and accuracy are too coarse to hold, each against a plain version.

A modifier is given a method whose answers are known, so that only its own formula is left.
"""

from dataclasses import dataclass, field

import numpy as np
import pytest
from numpy.polynomial import Polynomial
from numpy.testing import assert_allclose
from scipy import linalg, signal, stats
from statsmodels.regression.linear_model import WLS
from statsmodels.robust.norms import TukeyBiweight
from statsmodels.stats.meta_analysis import combine_effects

import xsmooth as xs
from plain_intervals import tube_critical_value
from plain_smoother import hat_matrix, kernel_weight, smoother_weights

Z = stats.norm.ppf(0.975)
#: Student's quantile is a closed form that is good to 1% from four degrees of freedom on.
STUDENT = 0.01
#: A fit of leverage ℓ is taken to use up 2ℓ - Σl² = 1.2ℓ of the residuals' degrees of freedom.
USED_UP = 1.2


class Normal(xs.Fitted):
    """A curve with a normal error of known size."""

    def __init__(self, predict, error, trace=0.0, bandwidth=None):
        super().__init__(predict, bandwidth)
        self.error, self.trace = error, trace

    def std_error(self, at):
        return np.full(at.shape, self.error)

    def interval(self, at, level, simultaneous):
        return stats.norm.interval(level, self.predict(at), self.error)

    def degrees_of_freedom(self):
        return np.array([self.trace])


@dataclass(frozen=True)
class Zero(xs.Method):
    """The curve 0, whatever the data. It keeps the samples that it was given."""

    error: float = 1e-9
    trace: float = 0.0
    bandwidth: float | None = None
    seen: list = field(default_factory=list, compare=False)

    def fit(self, sample):
        self.seen.append(sample)
        return Normal(np.zeros_like, self.error, self.trace, self.bandwidth)


@dataclass(frozen=True)
class Mean(xs.Method):
    def fit(self, sample):
        return Normal(lambda at: np.full(at.shape, sample.y.mean()), stats.sem(sample.y[0]))


def half_width(fit, **options):
    lower, upper = fit.interval(**options)
    return (upper - lower) / 2


def in_order(x, y):
    """y by rising x, and rising among ties."""
    return np.ravel(y)[np.lexsort([np.ravel(y), np.ravel(x)])]


def zigzag(n):
    """Noise of size 1 everywhere, in which no smoother finds a trend."""
    return (-1.0) ** np.arange(n)


def loess_weights(x, at, span, degree):
    rows = []
    for t in at:
        radius = np.sort(abs(x - t))[int(span * len(x)) - 1]
        root = np.clip(1 - (abs(x - t) / radius) ** 3, 0, None) ** 1.5
        rows.append(np.linalg.pinv(root[:, None] * np.vander(x - t, degree + 1))[-1] * root)
    return np.array(rows)


# Limits for a new observation


@pytest.mark.parametrize("error", [0.5, 2])
def test_prediction_limits_add_the_curves_error_to_the_noise(rng, error):
    y = rng.normal(size=20_000)
    fit = xs.smooth(np.arange(y.size), y, estimator=Zero(error), at=[10_000])
    assert_allclose(half_width(fit, kind="prediction"), Z * np.hypot(1, error), rtol=0.02)


class Biased(xs.Method, xs.Fitted):
    """The curve 0, whose limits are centred on 2."""

    def __init__(self):
        super().__init__(np.zeros_like)

    def fit(self, sample):
        return self

    def error(self, at):
        return xs.Uncertainty(0 * at + 2, 0 * at + 0.5, curve=0 * at)


def test_limits_reach_a_biased_curve_and_predictions_take_their_width(rng):
    fit = xs.smooth(np.arange(20_000), rng.normal(size=20_000), estimator=Biased(), at=10_000)
    assert_allclose(fit.interval(), [0, 2 + Z * 0.5])
    assert_allclose(half_width(fit, kind="prediction"), np.hypot(Z, half_width(fit)), rtol=0.02)


@pytest.mark.parametrize("level", [0.95, 0.6])
@pytest.mark.parametrize("trace", [0, 3])
def test_few_residuals_predict_by_students_quantile_and_a_little_by_their_own(level, trace):
    fit = xs.smooth(np.arange(10), zigzag(10), estimator=Zero(trace=trace), at=[4.5])
    freedom, in_tail = 10 - USED_UP * trace, 10 * (1 - level) / 2
    # The residuals' own quantile, which is 1, would count for half with four of them in the tail.
    quantile = np.average([stats.t.ppf((1 + level) / 2, freedom), 1], weights=[4, in_tail])
    expected = quantile * np.sqrt(10 / freedom)
    assert_allclose(half_width(fit, level=level, kind="prediction"), expected, rtol=STUDENT)


# Robust fits


def test_a_robust_mean_has_the_sandwich_error_of_an_m_estimate(rng):
    y = np.r_[rng.normal(size=28), 2.5, 40]
    fit = xs.smooth(np.arange(30), y, estimator=xs.Robust(Mean(), iterations=100), at=[0])
    residuals = y - fit.values
    bisquare = TukeyBiweight(6 * np.median(abs(residuals)))
    assert bisquare.psi(residuals).mean() == pytest.approx(0, abs=1e-9)
    expected = stats.sem(bisquare.psi(residuals)) / bisquare.psi_deriv(residuals).mean()
    assert_allclose(fit.std_errors, expected)


def test_lowess_has_the_limits_of_its_pseudo_values_around_its_own_curve(rng):
    x = np.linspace(0, 1, 80)
    y, hat = np.sin(5 * x) + 0.2 * rng.standard_t(2, 80), loess_weights(x, x, 0.4, degree=1)
    residuals = y - hat @ y
    bisquare = TukeyBiweight(6 * np.median(abs(residuals)))
    pseudo_values = hat @ y + bisquare.psi(residuals) / bisquare.psi_deriv(residuals).mean()
    lowess, plain = xs.smooth(x, y, span=0.4, robust=1), xs.smooth(x, pseudo_values, span=0.4)
    assert_allclose(lowess.interval() - lowess.values, plain.interval() - plain.values, atol=1e-7)


def test_a_robust_fit_starts_from_hampels_filter(rng):
    x, y, method = np.arange(120), rng.normal(size=120), Zero()
    y[::12] = [3, -4, 5, -6, 7, -8, 10, -12, 15, -30]
    windows = np.lib.stride_tricks.sliding_window_view(y, 11)[np.clip(x - 5, 0, 120 - 11)]
    middle, spread = np.median(windows, axis=1), stats.median_abs_deviation(windows, axis=1)
    gross = abs(y - middle) > 9 * np.maximum(spread, np.median(spread))
    assert 0 < gross.sum() < 10
    xs.smooth(x, y, estimator=xs.Robust(method))
    assert_allclose(in_order(method.seen[0].x, method.seen[0].y), np.where(gross, middle, y))


# Subjects


def shrunk(estimates, variances):
    """Each subject's effect under DerSimonian and Laird's τ², with a weighted mean of 0."""
    pooled = combine_effects(estimates, variances, method_re="dl")
    effects = pooled.tau2 / (pooled.tau2 + variances) * (estimates - pooled.mean_effect_fe)
    return effects - np.average(effects, weights=1 / variances)


def test_subjects_lines_are_shrunk_as_dersimonian_and_laird_say(rng):
    # With two x, both seen equally often in each subject, no pilot curve can change the lines.
    sizes = np.array([4, 4, 6, 8, 8, 12, 16, 30])
    subject, x = np.arange(8).repeat(sizes), zigzag(sizes.sum())
    y = rng.normal(size=8)[subject] + rng.normal(size=8)[subject] * x + rng.normal(size=x.size)
    levels, slopes = np.bincount(subject, y) / sizes, np.bincount(subject, x * y) / sizes
    noise = np.sum((y - levels[subject] - slopes[subject] * x) ** 2) / (x.size - 2 * 8)
    lines = shrunk(levels, noise / sizes)[subject] + shrunk(slopes, noise / sizes)[subject] * x
    method = Zero()
    xs.smooth(x, y, estimator=xs.Repeated(method), groups=subject)
    assert_allclose(in_order(method.seen[-1].x, method.seen[-1].y), in_order(x, y - lines))


def parallel_waves(levels, method, starts=0, at=(5, 12)):
    """The fit to subjects that differ only in their levels, each seen for 24 days."""
    subject, day = np.divmod(np.arange(24 * len(levels)), 24)
    x = day + np.broadcast_to(starts, len(levels))[subject]
    y = 10 * np.sin(x) + levels[subject]
    return xs.smooth(x, y, estimator=xs.Repeated(method), groups=subject, at=at)


@pytest.mark.parametrize("count", [2, 3, 5, 8])
def test_limits_for_a_few_subjects_are_the_t_interval_of_their_levels(rng, count):
    levels = rng.normal(size=count)
    expected = stats.t.ppf(0.975, count - 1) * stats.sem(levels)
    assert_allclose(half_width(parallel_waves(levels, Zero())), expected, rtol=STUDENT)


@pytest.mark.parametrize("error", [0.2, 1])
def test_subjects_limits_keep_the_methods_allowance_for_bias_and_are_never_narrower(rng, error):
    levels = rng.normal(size=20)
    between = stats.sem(levels) ** 2
    variance = max(between + 0.3 * error**2, error**2)
    expected = stats.t.ppf(0.975, 19 * variance / between) * np.sqrt(variance)
    assert_allclose(half_width(parallel_waves(levels, Zero(error))), expected, rtol=STUDENT)


def test_only_the_subjects_seen_near_a_point_give_it_degrees_of_freedom(rng):
    starts = np.repeat([0, 60], [5, 15])
    fit = parallel_waves(rng.normal(size=20), Zero(), starts, at=[12, 72])
    assert_allclose(half_width(fit) / fit.std_errors, stats.t.ppf(0.975, [4, 14]), rtol=STUDENT)


def test_where_no_subject_has_an_event_the_limit_is_wilsons_for_none_of_them():
    subject, day = np.divmod(np.arange(20 * 24), 24)
    fit = xs.smooth(day, 0 * day, groups=subject, family="binomial", at=12)
    expected = stats.binomtest(0, 20).proportion_ci(method="wilson")
    assert_allclose(fit.interval(), expected, rtol=STUDENT)


def test_a_band_for_subjects_follows_the_tube_of_a_local_line(rng):
    levels = rng.normal(size=40)
    # A local line matches a local quadratic of twice its bandwidth.
    z = tube_critical_value(0.95, bandwidths_across=23 / 2, degree=1, derivative=0)
    expected = stats.t.isf(stats.norm.sf(z), 39) * stats.sem(levels)
    fit = parallel_waves(levels, Zero(bandwidth=4))
    assert_allclose(half_width(fit, simultaneous=True), expected, rtol=STUDENT)


# Periods


class IndependentDays(xs.Fitted):
    """Its weights turn through ten radians on each of its ``days``."""

    def __init__(self, days):
        super().__init__(lambda at: at)
        self.days = days

    def error(self, at):
        return xs.Uncertainty(at, np.ones(at.shape), length=10 * self.days)

    def degrees_of_freedom(self):
        return np.array([3.0 * self.days])


@dataclass(frozen=True)
class Clock(xs.Method):
    """The curve f(t) = t, with three degrees of freedom for each day of its data."""

    def fit(self, sample):
        return IndependentDays(np.ceil(np.ptp(sample.x) / 24))


@pytest.fixture
def one_day(rng):
    hours = np.arange(24.0)
    return xs.smooth(hours, rng.normal(size=24), estimator=xs.Periodic(Clock(), 24), at=hours)


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_a_periodic_band_pays_for_one_period_only(one_day, level):
    z = half_width(one_day, level=level, simultaneous=True)
    assert_allclose(2 * stats.norm.sf(z) + 10 / np.pi * np.exp(-z * z / 2), 1 - level, rtol=0.01)
    assert_allclose(half_width(one_day, level=level), stats.norm.ppf((1 + level) / 2))


def test_periodic_degrees_of_freedom_are_those_of_one_period(one_day):
    assert one_day.degrees_of_freedom == pytest.approx(3)


def test_the_seam_is_a_raised_cosine_over_a_quarter_period_on_either_side(one_day):
    hours = one_day.at
    across = hours + np.where(hours < 12, 24, -24)
    share = (1 - np.sin(np.pi / 2 * np.minimum(np.minimum(hours, 24 - hours) / 6, 1))) / 2
    assert_allclose(one_day.values, (1 - share) * hours + share * across)


@pytest.mark.parametrize("error", [0.2, 1])
def test_many_periods_get_the_larger_of_their_error_and_the_methods_own(rng, error):
    levels, x = rng.normal(size=8), np.arange(8 * 24)
    fit = xs.smooth(x, levels[x // 24], estimator=xs.Periodic(Zero(error), 24), at=[3, 12])
    larger = max(stats.sem(levels), error)
    expected = stats.t.ppf(0.975, 7 * (larger / stats.sem(levels)) ** 2) * larger
    assert_allclose(half_width(fit), expected, rtol=STUDENT)


# The adaptive curve and its noise


@pytest.mark.parametrize("phi", [0, 0.5])
def test_the_noise_has_the_degrees_of_freedom_of_its_residuals(phi):
    x = np.arange(8.0)  # So few points give one variance for all x, and a pilot that is a line.
    fit = xs.smooth(x, x + 0.1 * zigzag(8), correlation=phi, at=[3.5])
    freedom = 8 - USED_UP * fit.degrees_of_freedom
    assert_allclose(half_width(fit) / fit.std_errors, stats.t.ppf(0.975, freedom), rtol=STUDENT)


def test_beyond_the_data_the_error_grows_by_that_of_a_slope_and_a_bend(rng):
    x, beyond = np.linspace(0, 1, 100), np.linspace(0, 0.2, 6)
    errors = xs.smooth(x, x + rng.normal(size=100), at=1 + beyond).std_errors
    taylor = Polynomial.fit(beyond, errors / errors[0], 3).convert().coef
    assert taylor[1] > 0
    assert_allclose(taylor, [1, taylor[1], taylor[1] ** 2 / 2, 0], atol=1e-6)


def test_overdispersion_multiplies_the_variance_of_counts(rng):
    x = np.linspace(0, 1, 400)
    clutches = rng.poisson(50 + 50 * x)
    pairs, dozens = (xs.smooth(x, size * clutches, family="poisson") for size in (2, 12))
    assert_allclose(dozens.std_errors, 6 * pairs.std_errors, rtol=0.01)


def correlated(rng, phi, shape):
    """AR(1) noise of variance 1."""
    shocks = rng.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - phi**2)
    return signal.lfilter([1], [1, -phi], shocks)


def test_errors_under_correlation_are_those_of_the_weights_and_the_covariance(rng):
    x, phi = np.arange(500.0), 0.8
    y, covariance = correlated(rng, phi, (60, 500)), linalg.toeplitz(phi**x)
    loess = xs.smooth(x, y, span=0.06, correlation=phi, at=[250])
    (line,) = loess_weights(x, [250], 0.06, degree=1)
    # A fit is taken to pass the frequencies up to a sharp cut, which is only roughly so.
    assert np.mean(loess.std_errors**2) == pytest.approx(line @ covariance @ line, rel=0.1)
    fit = xs.smooth(x, y, bandwidth=10, correlation=phi, at=[250])
    line, _ = smoother_weights(x, 250, 10, degree=1)
    assert np.mean(fit.std_errors**2) == pytest.approx(line @ covariance @ line, rel=0.1)
    widths = half_width(fit)
    parabola, _ = smoother_weights(x, 250, 10, degree=2)
    assert np.mean((widths / Z) ** 2) == pytest.approx(parabola @ covariance @ parabola, rel=0.1)


def test_errors_allow_for_the_correlated_noise_that_the_curve_takes_from_its_residuals(rng):
    fit = xs.smooth(np.arange(30), correlated(rng, 0.8, (400, 30)), correlation=0.8, at=[5, 15])
    # The truth is 0, so the values are the curve's errors. The excess is the allowance for bias.
    assert 1 < np.mean(fit.std_errors**2) / np.mean(fit.values**2) < 2


# Groups that borrow


def test_a_small_group_takes_the_lower_quartile_of_bandwidths_adjusted_for_size(rng):
    sizes, turns = np.array([13, 25, 33, 49, 97, 97, 97]), np.array([0, 1, 2, 0.5, 0, 1, 3])
    label, x = np.arange(7).repeat(sizes), np.concatenate([np.linspace(0, 96, n) for n in sizes])
    y = np.sin(2 * np.pi * turns[label] * x / 96) + rng.normal(0, 0.2, x.size)
    y[:13] = 0.2 * zigzag(13)
    alone, pooled = (xs.smooth(x, y, by=label, pool=each, at=x[:13]) for each in (False, True))
    # The best bandwidth falls as n^(-1/5), and a group counts once for each of its points.
    adjusted = [alone[g].local_bandwidth * (sizes[g] / 13) ** (1 / 5) for g in label]
    expected = np.quantile(adjusted, 0.25, axis=0, method="inverted_cdf")
    assert_allclose(pooled[0].local_bandwidth, expected, rtol=0.01)


def test_groups_whose_noise_agrees_gain_a_degree_of_freedom_from_each():
    label, x = np.divmod(np.arange(6 * 8), 8)
    fit = xs.smooth(x, label + x + 0.1 * zigzag(48), by=label, correlation=0, at=[3.5])[0]
    freedom = 8 - USED_UP * fit.degrees_of_freedom + 6
    assert_allclose(half_width(fit) / fit.std_errors, stats.t.ppf(0.975, freedom), rtol=STUDENT)


# Loess


def test_loess_limits_fade_back_to_the_fit_where_the_next_degree_is_too_uncertain(rng):
    x, y, at = np.linspace(0, 1, 100), rng.normal(size=100), np.array([0.5, 1, 1.1, 1.2, 1.4])
    own, higher = (loess_weights(x, at, 0.4, degree) for degree in (1, 2))
    (noise,) = xs.Loess(0.4).fit(xs.Sample(x[None], y[None])).noise.variance(x[None])
    share = np.minimum(2 * np.sqrt((own**2 @ noise) / (higher**2 @ noise)), 1) ** 4
    assert share.min() < 0.1 < share.max() == 1
    centre = np.mean(xs.smooth(x, y, span=0.4, at=at).interval(), axis=0)
    assert_allclose(centre, (1 - share) * (own @ y) + share * (higher @ y), atol=1e-7)


def test_a_loess_band_follows_the_tube_of_the_next_degree(rng):
    x = np.linspace(0, 1, 2000)
    fit = xs.smooth(x, rng.normal(size=2000), span=0.3, kernel="gaussian", at=[0.5])
    z = tube_critical_value(0.95, 1 / fit.bandwidth, degree=2, derivative=0)
    assert_allclose(half_width(fit, simultaneous=True) / half_width(fit), z / Z, rtol=STUDENT)


# Bandwidth rules, and the summary


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("degree", "derivative", "next_odd", "constant"),  # Fan and Gijbels' Gaussian constants.
    [(0, 0, 1, 0.776), (1, 1, 2, 0.884), (2, 0, 3, 1.160)],
)
def test_thumb_takes_the_next_odd_order_and_kishs_effective_size(
    rng, weighted, degree, derivative, next_odd, constant
):
    x, weights = rng.uniform(size=100), rng.choice([1, 9], 100) if weighted else np.ones(100)
    y = np.sin(2 * np.pi * x) + 0.2 * rng.normal(size=100)
    pilot = Polynomial.fit(x, y, next_odd + 3, w=np.sqrt(weights))
    noise = np.average((y - pilot(x)) ** 2, weights=weights) * 100 / (100 - next_odd - 4)
    roughness = np.average(pilot.deriv(next_odd + 1)(x) ** 2, weights=weights)
    size = weights.sum() ** 2 / np.sum(weights**2)
    expected = constant * (noise * np.ptp(x) / size / roughness) ** (1 / (2 * next_odd + 3))
    options = {"degree": degree, "derivative": derivative, "weights": weights}
    choice = xs.select_bandwidth(x, y, rule="thumb", **options)
    assert choice.value == pytest.approx(expected, rel=1e-3)


def test_cv_predicts_an_isolated_point_by_the_line_between_its_neighbours(rng):
    x = np.r_[np.linspace(0, 1, 40), 1.5, np.linspace(3, 4, 40)]
    y = np.sin(12 * x) + x + 0.2 * rng.normal(size=81)
    choice = xs.select_bandwidth(x, y, rule="cv")
    assert np.flatnonzero(hat_matrix(x, choice.value).diagonal() > 0.95).tolist() == [40]

    def left_out(i):
        others = np.delete(x, i), np.delete(y, i)
        if i == 40:
            return np.interp(x[i], *others)
        root = np.sqrt(kernel_weight((others[0] - x[i]) / choice.value, "gaussian"))
        return Polynomial.fit(*others, 1, w=root)(x[i])

    expected = np.mean([(y[i] - left_out(i)) ** 2 for i in range(81)])
    assert choice.scores.min() == pytest.approx(expected, rel=1e-3)


def test_the_summary_of_a_weighted_line_is_that_of_weighted_least_squares(rng):
    x = rng.uniform(size=60)
    y, weights = x + rng.normal(0, 0.3, 60), np.exp(4 * x)
    line = WLS(y, np.vander(x, 2), weights / weights.mean()).fit()
    text = xs.smooth(x, y, weights=weights, bandwidth=1e4).summary()
    deviation, explained = (float(each.split()[-1]) for each in text.splitlines()[4:6])
    assert_allclose([deviation, explained], [line.scale**0.5, line.rsquared], atol=5e-4)
