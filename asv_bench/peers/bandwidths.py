"""Local linear fits with one bandwidth: a plug-in, a given or a cross-validated one."""

from functools import partial

import numpy as np
from racing import Samples, largest_difference, timed
from scipy.ndimage import gaussian_filter1d

import xsmooth as xs


def locpoly_race(track, curves, n, own_x=True, h=0.0):
    samples = Samples(curves, n, own_x)

    def port(x, y):
        from r2py_kernsmooth import dpill, locpoly

        try:
            return locpoly(x, y, degree=1, bandwidth=h or dpill(x, y))["y"]
        except (ValueError, OverflowError):
            return np.full(401, np.nan)

    def accuracy(fits, baseline):
        errors = samples.errors(fits)
        whole = np.isfinite(errors).all(axis=1)
        difference = np.nanmedian(np.abs(errors - samples.errors(baseline))) / samples.y.std()
        return (
            f"MSE {np.mean(errors[whole] ** 2):.3e}, {np.sum(~whole)} failed, "
            f"median difference {difference:.0e} sd"
        )

    def ours():
        return xs.smooth(samples.x, samples.y, bandwidth=h or "rsw").values

    contestants = {
        "KernSmooth": samples.in_r("locpoly", h),
        "r2py-kernsmooth": samples.loop("r2py_kernsmooth", port),
        **track.ours(partial(timed, ours)),
    }
    track.race(f"Bandwidth {h or 'by plug-in'}: {samples.title}", contestants, accuracy)


def filter_race(track, spacings, n=10**6):
    samples = Samples(1, n, own_x=False)
    (x,), (y,) = samples.x, samples.y
    inner = slice(5 * spacings, -5 * spacings)  # At the ends SciPy reflects the data.

    def ours():
        return xs.smooth(x, y, bandwidth=spacings / (n - 1), at=x).values[inner]

    scipy = partial(timed, lambda: gaussian_filter1d(y, spacings)[inner])
    contestants = {"gaussian_filter1d": ("scipy", scipy), **track.ours(partial(timed, ours))}
    title = f"A bandwidth of {spacings} spacings, at the data: {samples.title}"
    track.race(title, contestants, largest_difference)


def cv_race(track):
    samples = Samples(1, 1000)
    (x,), (y,) = samples.x, samples.y

    def statsmodels():
        from statsmodels.nonparametric.kernel_regression import KernelReg

        return KernelReg(y, x, var_type="c", reg_type="ll", bw="cv_ls").bw[0]

    def accuracy(h, _):
        leave_out = 1 - np.eye(len(x))
        errors = xs.smooth(x, y, weights=leave_out, bandwidth=abs(h), at=x[:, None], method="exact")
        return f"h = {h:.4f}, exact leave-one-out MSE {np.mean((errors.values[:, 0] - y) ** 2):.6f}"

    ours = partial(timed, lambda: xs.select_bandwidth(x, y, rule="cv").value)
    contestants = {"statsmodels": ("statsmodels", partial(timed, statsmodels)), **track.ours(ours)}
    track.race("Cross-validated bandwidth, n = 1,000", contestants, accuracy)


RACES = {
    "plug-in-one-x": partial(locpoly_race, curves=2000, n=100, own_x=False),
    "plug-in-own-x": partial(locpoly_race, curves=2000, n=100),
    "plug-in-1x200": partial(locpoly_race, curves=1, n=200),
    "plug-in-million": partial(locpoly_race, curves=1, n=10**6),
    "given": partial(locpoly_race, curves=1, n=10**7, h=0.01),
    "filter-narrow": partial(filter_race, spacings=10),
    "filter-wide": partial(filter_race, spacings=100),
    "cv": cv_race,
}
