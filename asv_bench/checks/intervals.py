"""Coverage and width of the 95% intervals and bands, at bandwidth="auto" and n = 200."""

import numpy as np
from visual_rule import GRID, OTHERS, PAPER

import xsmooth as xs

REPLICATIONS, N = 2000, 200
X = np.linspace(0, 1, N)
NOISES = {"equal": np.full(N, 0.2), "unequal": 0.05 + 0.3 * X}


def naive_width(bandwidths):
    """Mean width of the fit plus or minus 1.96 true standard errors, which ignores bias."""
    sampled = np.geomspace(bandwidths.min(), bandwidths.max(), 20)
    weights = xs.smooth(X, np.eye(N), bandwidth=sampled[:, None], at=GRID).values
    widths = 2 * 1.96 * 0.2 * np.linalg.norm(weights, axis=1).mean(axis=1)
    return np.interp(bandwidths, sampled, widths).mean()


if __name__ == "__main__":
    print(f"{'':16}{'noise':>9}{'coverage':>10}{'band':>8}{'width':>8}")
    for name, function in (PAPER | OTHERS).items():
        for kind, sigma in NOISES.items():
            y = function(X) + sigma * np.random.default_rng(2).normal(size=(REPLICATIONS, N))
            fit, truth = xs.smooth(X, y, bandwidth="auto", at=GRID), function(GRID)
            (lower, upper), (floor, ceiling) = fit.interval(), fit.interval(simultaneous=True)
            pointwise = np.mean((lower <= truth) & (truth <= upper))
            whole = np.mean(np.all((floor <= truth) & (truth <= ceiling), axis=1))
            width = np.mean(upper - lower) / naive_width(fit.bandwidth) if kind == "equal" else None
            shown = f"{width:8.2f}" if width else ""
            print(f"{name:16}{kind:>9}{pointwise:10.1%}{whole:8.1%}{shown}", flush=True)
