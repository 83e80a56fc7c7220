"""The rule "auto" on awkward designs, against each sample's best bandwidth."""

import numpy as np

import xsmooth as xs

SAMPLES = 300
DESIGNS = {
    "uniform": (100, lambda rng, shape: rng.uniform(0, 3, shape)),
    "normal": (100, lambda rng, shape: rng.normal(size=shape)),
    "exponential": (200, lambda rng, shape: rng.exponential(size=shape)),
    "lognormal": (150, lambda rng, shape: rng.lognormal(size=shape)),
    "clustered": (200, lambda rng, shape: rng.normal(2 * rng.integers(0, 3, shape), 0.15)),
}
CASES = [
    *((name, name, lambda x: np.sin(2 * x), lambda x: 0.3) for name in DESIGNS),
    ("sine, noise 0.3x", "exponential", lambda x: np.sin(2 * x), lambda x: 0.3 * x),
    ("line, noise 0.3x", "exponential", lambda x: x, lambda x: 0.3 * x),
]

if __name__ == "__main__":
    print("case                     n  plug-in failed  rejected  MSE/best  worst  holes  overshoot")
    for name, design, curve, noise in CASES:
        n, draw = DESIGNS[design]
        rng = np.random.default_rng(3)
        x = draw(rng, (SAMPLES, n))
        truth = curve(x)
        y = truth + noise(x) * rng.normal(size=x.shape)
        fit = xs.smooth(x, y, bandwidth="auto")
        error = np.mean((fit.predict(x) - truth) ** 2, axis=1)
        fits = (xs.smooth(x, y, bandwidth=h, at=x).values for h in np.geomspace(0.02, 3, 40))
        best = np.min([np.mean((values - truth) ** 2, axis=1) for values in fits], axis=0)
        beyond = np.maximum(fit.values.max(1) - y.max(1), y.min(1) - fit.values.min(1))
        failed, rejected = (
            np.mean(fit.choice.status & flag != 0)
            for flag in (xs.Status.PLUG_IN_FAILED, xs.Status.PLUG_IN_REJECTED)
        )
        print(
            f"{name:22}{n:4}{failed:16.0%}{rejected:10.0%}{error.mean() / best.mean():10.2f}"
            f"{np.max(error / best):7.2f}{np.isnan(fit.values).sum():7}"
            f"{max(np.max(beyond / np.ptp(y, axis=1)), 0):11.0%}"
        )
