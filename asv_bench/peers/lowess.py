"""Robust lowess at the data, and loess with its interval."""

from functools import partial

import numpy as np
from racing import Samples, largest_difference, timed

import xsmooth as xs


def fastlowess(x, y):
    from fastlowess import Lowess

    # These are Cleveland's choices. Its own delta, like R's, is 1% of the range of x.
    as_in_r = {"scaling_method": "mar", "boundary_policy": "noboundary"}
    return Lowess(2 / 3, iterations=3, parallel=False, **as_in_r).fit(x, y).y


def lowess_race(track, curves, n, own_x=True):
    samples = Samples(curves, n, own_x, ordered=True)
    x = samples.x if own_x else samples.x[0]

    def ours():
        return xs.smooth(x, samples.y, span=2 / 3, robust=3, at=x).values

    contestants = {
        "R's lowess": samples.in_r("lowess", 0.01),
        "with delta = 0, exact": samples.in_r("lowess"),
        "fastlowess": samples.loop("fastlowess", fastlowess),
        **track.ours(partial(timed, ours)),
    }
    track.race(f"Robust lowess: {samples.title}", contestants, largest_difference)


def loess_race(track, interval):
    samples = Samples(1, 200)
    at = np.linspace(samples.x.min(), samples.x.max(), 401)

    def scikit_misc(x, y):
        from skmisc.loess import loess

        found = loess(x, y, span=0.75, degree=2).predict(at, stderror=interval)
        if interval:
            found.confidence()
        return np.array(found.values)

    def ours():
        fit = xs.smooth(samples.x, samples.y, span=0.75, degree=2, at=at)
        if interval:
            fit.interval()
        return fit.values

    contestants = {"scikit-misc": samples.loop("skmisc", scikit_misc)}
    contestants |= track.ours(partial(timed, ours))
    title = f"Loess{' with its interval' * interval}: {samples.title}"
    track.race(title, contestants, largest_difference)


RACES = {
    "lowess-one-x": partial(lowess_race, curves=1000, n=200, own_x=False),
    "lowess-own-x": partial(lowess_race, curves=1000, n=200),
    "lowess-1x200": partial(lowess_race, curves=1, n=200),
    "lowess-1x10000": partial(lowess_race, curves=1, n=10_000),
    "loess-alone": partial(loess_race, interval=False),
    "loess-interval": partial(loess_race, interval=True),
}
