"""The default curve and the spline, with their intervals at 401 points, against gamrs."""

from functools import partial

import numpy as np
from racing import CURVES, Samples, timed

import xsmooth as xs


def gamrs(x, y, family):
    from gamrs import Gam

    at = np.linspace(x.min(), x.max(), 401)
    return Gam(family=family).fit(x[:, None], y).predict_ci(at[:, None])[0]


def race(track, curves, n, own_x=True, curve="sine", family="gaussian"):
    samples = Samples(curves, n, own_x, curve, family)

    def ours(**options):
        fit = xs.smooth(samples.x, samples.y, **options)
        fit.interval()
        return fit.values

    def accuracy(fits, _):
        return f"MSE {np.mean(samples.errors(fits) ** 2):.3e}"

    contestants = {"gamrs": samples.loop("gamrs", partial(gamrs, family=family))}
    if curve == "sharp" and samples.y.size <= 10_000:  # It adapts, as gamrs does not, but slowly.
        contestants['mgcv, bs = "ad"'] = samples.in_r("adaptive")
    contestants |= track.ours(partial(timed, ours), "default, ")
    spline = partial(ours, estimator=xs.Spline(family=family))
    contestants |= track.ours(partial(timed, spline), "spline, ")
    track.race(f"With intervals: {samples.title}, {family}", contestants, accuracy)


SIZES = {
    "2000x100-one-x": (2000, 100, False),
    "2000x100-own-x": (2000, 100, True),
    "300x1000-one-x": (300, 1000, False),
    "300x1000-own-x": (300, 1000, True),
    "1x200": (1, 200, True),
    "1x10000": (1, 10_000, True),
    "million": (1, 10**6, True),
}
RACES = {
    f"{curve}-{name}": partial(race, curves=curves, n=n, own_x=own_x, curve=curve)
    for curve in CURVES
    for name, (curves, n, own_x) in SIZES.items()
} | {
    f"yes-no-{name}": partial(race, curves=500, n=200, own_x=own_x, family="binomial")
    for name, own_x in {"one-x": False, "own-x": True}.items()
}
