"""Twelve curves under normal noise; and three of them against mgcv's adaptive spline."""

import numpy as np
from measures import ar1, bell, covers, gam, geometric, of_mgcv, rmse, seeded, width

import xsmooth as xs

# Six are smooth and six sharp. All but the last are continuous.
CURVES = {
    "m1": lambda x: np.sin(2 * np.pi * x),
    "m2": lambda x: np.sin(4 * np.pi * x),
    "m3": lambda x: x * (1 - x),
    "m4": lambda x: bell(x, 0.5, 0.1) / (0.1 * np.sqrt(2 * np.pi)),
    "line": lambda x: 2 * x,
    "growth": lambda x: np.exp(2 * x) / 3,
    "bump": lambda x: x + 2 * np.exp(-256 * (x - 0.5) ** 2),
    "step": lambda x: np.tanh(30 * (x - 0.4)),
    "doppler": lambda x: 3 * np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.15)),
    "decay": lambda x: 2 * np.exp(-25 * x),
    "two peaks": lambda x: bell(x, 0.25, 0.1) + 1.5 * bell(x, 0.75, 0.02),
    "jump": lambda x: np.sin(3 * x) + (x > 0.6),
}
# The design, n, and the noise: its correlation, or "unequal".
SETTINGS = {
    "Equispaced": ("even", 200, 0),
    "Uniform": ("uniform", 200, 0),
    "Beta(0.7, 3)": ("beta", 200, 0),
    "Uniform, n = 40": ("uniform", 40, 0),
    "Equispaced, n = 2,000": ("even", 2000, 0),
    "σ = 0.05 + 0.3x": ("even", 200, "unequal"),
    "AR(1), 0.3": ("even", 200, 0.3),
    "AR(1), 0.6": ("even", 200, 0.6),
    "AR(1), 0.8, n = 400": ("even", 400, 0.8),
}


def draw(rng, samples, design, n, noise):
    x = {
        "even": np.linspace(0, 1, n),
        "uniform": rng.uniform(size=(samples, n)),
        "beta": rng.beta(0.7, 3, (samples, n)),
    }[design]
    if noise == "unequal":
        return x, (0.05 + 0.3 * x) * rng.normal(size=(samples, n))
    return x, 0.2 * ar1(rng, noise, (samples, n))


def measure(x, truth, y):
    fit, plug_in = xs.smooth(x, y, at=x), xs.smooth(x, y, at=x, bandwidth="rsw")
    band = covers(fit, truth, simultaneous=True).all(axis=1)
    ratio = (rmse(fit, truth) / rmse(plug_in, truth)) ** 2
    return ratio, covers(fit, truth).mean(), width(fit), band.mean()


def gaussian(effort):
    """MSE over that of bandwidth="rsw"; the limits' coverage and width; the band's coverage."""
    for name, (design, n, noise) in SETTINGS.items():
        rng, rows = seeded(name), []
        for curve in CURVES.values():
            x, errors = draw(rng, effort * min(32, 10_000 // n), design, n, noise)
            rows.append(measure(x, curve(x), curve(x) + errors))
        ratio, covered, widths, band = np.transpose(rows)
        yield (
            name,
            {
                "smooth": geometric(ratio[:6]),
                "sharp": geometric(ratio[6:]),
                "worst": ratio.max(),
                "coverage": covered.mean(),
                "least": covered.min(),
                "width": widths.mean(),
                "band": band[:-1].mean(),
            },
        )


def _over_adaptive_spline(name, n):
    rng = seeded(name, n)
    x = np.sort(rng.uniform(size=(4, n)), axis=1)
    truth = CURVES[name](x)
    y = truth + 0.2 * rng.normal(size=(10, 4, n))

    def theirs():
        fits = [gam("y ~ s(x, bs = 'ad')", x[k], y[:, k], x[k])[0] for k in range(4)]
        return [np.mean((np.stack(fits, axis=1) - truth) ** 2)]

    return rmse(xs.smooth(x, y, at=x), truth) ** 2 / of_mgcv(f"{name}, {n}", theirs)[0]


def sharp(effort):
    """MSE over that of mgcv's bs = "ad"."""
    for name in "bump", "step", "decay":
        yield name, {f"n = {n}": _over_adaptive_spline(name, n) for n in (50, 200, 1000)}
