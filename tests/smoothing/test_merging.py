"""The scan for detail, and merged knots beside plain loops and the fit that keeps every knot."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import xsmooth as xs
from xsmooth.smoothing.adaptive.knots import Knots
from xsmooth.smoothing.adaptive.merging import merged
from xsmooth.smoothing.adaptive.scan import blocks_of, scan


def knots_used(x, y, **options):
    """For each row of y, where its knots are."""
    found = {}
    for part in xs.Adaptive(**options).fit(xs.Sample(x[None], y)).parts:
        places = np.broadcast_to(part.knots.x, part.knots.means.shape)
        found |= dict(zip(part.plan.rows, places, strict=True))
    return [found[row] for row in range(len(y))]


def sizes(x, y, **options):
    return np.array([len(each) for each in knots_used(x, y, **options)])


def test_loud_blocks_are_those_far_from_the_line_through_their_neighbours(rng):
    x, weights = np.sort(rng.random(400)), rng.uniform(0.5, 2, 400)
    y = 3 * (x > 0.4) + 9 * (np.arange(400) == 300) + rng.normal(0, weights**-0.5) / 2
    blocks, second = blocks_of(400)
    loud = scan(Knots(x[None], y[None], weights[None], None), blocks, second=second)[0][0]
    spans = [slice(*each) for each in zip(blocks.start[0], blocks.stop[0], strict=True)]

    def square(block):
        three = spans[block - 1 : block + 2]
        means = [[np.average(a[at], weights=weights[at]) for at in three] for a in (x, y)]
        return np.polyfit(*means, 1, w=[weights[at].sum() ** 0.5 for at in three], full=True)[1][0]

    singles = np.array([square(k) for k in range(1, 399)])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(singles, 1, "edge"), 50)
    typical = np.exp(np.log(windows).mean(axis=1))[np.clip(np.arange(1, 399) - 25, 0, 350)]
    singles = np.minimum(singles, 60 * typical)
    scale = np.cumsum(blocks.start[0] == 0)
    for block in range(second):
        if 50 < (middle := (spans[block].start + spans[block].stop) // 2) < 350:
            ratio = square(block) / singles[middle - 26 : middle + 24].mean()
            threshold = 1.3 * np.log(400) + 2 * np.log(np.sum(scale == scale[block]))
            assert loud[block] == (ratio > threshold)
    assert loud.sum() > 3


def test_merged_knots_are_weighted_means_with_the_scatter_about_their_slope(rng):
    x, y, weights = np.sort(rng.random(30)), rng.normal(size=30), rng.uniform(1, 2, 30)
    cells = np.r_[0, np.arange(28) // 7 + 1, 5]
    found = merged(Knots(x[None], y[None], weights[None], weights[None] ** 2), cells[None], count=6)
    at = [cells == cell for cell in range(6)]
    centres, means = ([np.average(a[k], weights=weights[k]) for k in at] for a in (x, y))
    assert_allclose([found.x[0], found.means[0]], [centres, means])
    for cell in range(1, 5):
        slope = (means[cell + 1] - means[cell - 1]) / (centres[cell + 1] - centres[cell - 1])
        squares = weights * (y - means[cell] - slope * (x - centres[cell])) ** 2
        assert found.scatter[0, cell] == pytest.approx(squares[at[cell]].sum())


@pytest.mark.parametrize("n", [100, 1000, 4000])
def test_a_smooth_curve_needs_few_knots_whatever_n(rng, n):
    x = np.sort(rng.random(n))
    assert np.mean(sizes(x, np.sin(6 * x) + rng.normal(0, 0.2, (40, n))) == 48) > 0.75


def test_knots_crowd_at_a_jump_alone(rng):
    x = np.linspace(0, 1, 3000)
    (knots,) = knots_used(x, (x + (x > 0.3) + rng.normal(0, 0.1, 3000))[None])
    gaps = np.diff(knots)
    assert len(knots) <= 192
    assert (knots[0], knots[-1]) == (0, 1)
    assert gaps[np.searchsorted(knots, 0.3) - 1] < 2 / 3000 < np.median(gaps[knots[1:] > 0.5]) / 10


@pytest.mark.parametrize("phi", [-0.4, 0.3, 0.9])
def test_correlated_noise_keeps_every_knot(rng, phi):
    y = lfilter([1], [1, -phi], rng.normal(size=(10, 1000)))
    assert (sizes(np.arange(1000.0), y) == 1000).all()


def test_so_do_a_fast_wave_exact_data_and_a_given_correlation(rng):
    x, noise = np.linspace(0, 1, 1000), rng.normal(size=1000)
    assert (sizes(x, np.stack([np.sin(200 * x) + noise, x**2, 0 * x])) == 1000).all()
    assert sizes(x, noise[None], correlation=0.2) == 1000


@pytest.mark.parametrize("gap", [0.1, 1])
def test_the_rows_beside_a_gap_keep_their_limits(rng, gap):
    x = np.r_[np.linspace(0, 1, 400), np.linspace(1, 2, 400) + gap]
    y = np.sin(9 * x) + rng.normal(0, 0.3, (5, 800))
    assert (np.median(sizes(x, y)) < 800) == (gap < 1)
    assert np.isfinite(xs.smooth(x, y, at=x).interval()).all()


def test_a_steep_end_is_followed_on_either_side(rng):
    x = np.linspace(0, 1, 200)
    curve = 200 * np.exp(-80 * x)
    y = curve + rng.normal(size=(20, 200))
    for way in 1, -1:
        assert np.mean((xs.smooth(x, y[:, ::way], at=x).values - curve[::way]) ** 2) < 0.15


@pytest.mark.parametrize("seed", [5, 19, 39])
def test_skewed_noise_leaves_no_spike_among_cells_of_many_rows(seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.random(30_000))
    y = np.sin(6 * x) + rng.lognormal(size=30_000) - np.exp(0.5)
    assert np.abs(xs.smooth(x, y, at=x).values - np.sin(6 * x)).max() < 0.4


def test_a_peak_three_tied_x_wide_keeps_its_height():
    rng = np.random.default_rng(0)
    x = np.sort(rng.integers(0, 121, 8000)) / 120
    y = np.exp(-(((x - 0.5) / 0.008) ** 2)) + 0.02 * rng.normal(size=8000)
    assert xs.smooth(x, y, at=0.5).values == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("place", [0.25, 0.5, 0.6])
def test_a_narrow_peak_is_found_wherever_it_lies(rng, place):
    x = np.linspace(0, 1, 1500)
    y = 2.4 * np.exp(-(((x - place) / 0.008) ** 2)) + rng.normal(size=(40, 1500))
    assert np.mean(sizes(x, y) > 48) > 0.85


def test_no_knots_are_merged_at_a_steep_end(rng):
    x = np.linspace(0, 1, 400)
    y = 50 * np.exp(-200 * x) + rng.normal(size=400)
    left, right = knots_used(x, np.stack([y, y[::-1]]))
    assert len(left) == len(right) == 96
    assert_allclose([left[:5], right[-5:]], [x[:5], x[-5:]], atol=1e-12)


@pytest.mark.parametrize("beside", ["a jump", "an outlier", "heavier rows"])
def test_a_clear_peak_is_not_hidden(rng, beside):
    x = np.arange(2000.0)
    tall = 300 * {"a jump": x < 1000, "an outlier": x == 1000}.get(beside, 0)
    weights = np.where(np.abs(x - 1080) < 30, 0.01, 1) if beside == "heavier rows" else None
    y = (
        tall
        + 10 * np.exp(-((x - 1080) ** 2) / (32 if weights is not None else 8))
        + rng.normal(size=(10, 2000))
    )
    assert np.median(xs.smooth(x, y, weights=weights, at=1080).values) > 7


def test_a_cycle_is_found_among_knots_that_crowd_at_an_outlier(rng):
    x = np.arange(1000.0)
    y = 0.7 * np.sin(2 * np.pi * x / 140) + 20 * (x == 333) + rng.normal(size=(10, 1000))
    assert (sizes(x, y) == 96).all()
    assert np.mean(["follows a cycle" in " ".join(xs.smooth(x, each).notes) for each in y]) > 0.8


def test_x_over_decades_keeps_every_knot(rng):
    assert sizes(rng.lognormal(0, 3, 500), rng.normal(size=(1, 500))) == 500


@pytest.mark.parametrize(
    "curve", [lambda x: np.sin(6 * x), lambda x: 2 * np.exp(-900 * (x - 0.7) ** 2), np.round]
)
def test_merging_costs_next_to_no_accuracy(rng, curve):
    x = np.sort(rng.beta(1, 2, 800))
    y = curve(x) + rng.normal(0, 0.2, (40, 800))
    fit, plan = xs.smooth(x, y, at=x), xs.Adaptive().plan(x, y[0], at=x)
    whole = np.array([plan(each) for each in y])
    assert np.mean(sizes(x, y) < 800) > 0.75
    assert np.mean((fit.values - curve(x)) ** 2) < 1.1 * np.mean((whole - curve(x)) ** 2)
    assert np.mean(np.abs(fit.values - whole) / fit.std_errors) < 0.25


@pytest.mark.parametrize("backend", ["numpy", "numba", "torch"], indirect=True)
def test_rows_of_a_batch_are_merged_as_they_would_be_alone(backend, rng):
    x = rng.random((1, 300))
    y = np.stack([np.sin(6 * x[0]), 3 * np.round(x[0])]) + rng.normal(0, 0.2, (2, 300))
    together = xs.smooth(x, y, at=[0.2, 0.49, 0.51]).interval()
    with xs.use_backend("numpy"):
        alone = [xs.smooth(x[0], each, at=[0.2, 0.49, 0.51]).interval() for each in y]
    assert_allclose(together, np.swapaxes(alone, 0, 1), atol=1e-8)
