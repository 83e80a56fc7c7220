"""Proportions and counts, beside mgcv's gam on the link scale."""

from functools import partial

import numpy as np
from measures import ar1, bell, covers, gam, of_mgcv, seeded, width, worst_tenth
from scipy.special import expit

import xsmooth as xs

_RNG = np.random.default_rng(0)
NORMAL, UNIFORM = np.sort(_RNG.normal(size=2000)), np.sort(_RNG.random(400))
AGE = np.arange(30.0, 101)
FORCE = 0.0045 * np.exp(0.088 * (AGE - 55))
PERSON_YEARS = 2e4 * np.exp(-np.cumsum(FORCE))
# x, the truth, trials or exposure, and the family.
CASES = {
    "rare, logistic": (NORMAL, expit(-4.5 + 1.2 * NORMAL), 1, "binomial"),
    "yes/no wave": (UNIFORM, expit(2 * np.sin(7 * UNIFORM)), 1, "binomial"),
    "yes/no bump": (UNIFORM, expit(-2 + 4 * bell(UNIFORM, 0.5, 0.05)), 1, "binomial"),
    "Gompertz": (AGE, FORCE, PERSON_YEARS, "poisson"),
    "outbreak": (UNIFORM, 0.2 + 30 * bell(UNIFORM, 0.6, 0.03), 1, "poisson"),
    "low counts": (UNIFORM, np.exp(1.5 * np.sin(6 * UNIFORM) - 1), 1, "poisson"),
}
_DOSE, _WEEK = np.linspace(0, 8, 17), np.arange(260.0)
_SKEWED = np.sort(_RNG.gamma(2, size=1000))
CASES |= {
    "doses, with a floor": (_DOSE, 0.05 + 0.9 * expit(1.5 * (_DOSE - 4)), 40, "binomial"),
    "a J of risk": (NORMAL, expit(-3 + 0.3 * NORMAL + 0.35 * NORMAL**2), 1, "binomial"),
    "a risk that levels off": (_SKEWED, 0.6 * (1 - np.exp(-_SKEWED)), 1, "binomial"),
    "weekly cases": (_WEEK, 5 * np.exp(np.cos(_WEEK / 20) + _WEEK / 300), 1, "poisson"),
    "a bathtub": (AGE, 0.02 * np.exp((30 - AGE) / 4) + FORCE / 20, PERSON_YEARS / 4, "poisson"),
    "a decay": (UNIFORM, 0.5 + 20 * np.exp(-9 * UNIFORM), 0.2 + _RNG.random(400), "poisson"),
}
_SIZE, _HOUR = np.sort(_RNG.lognormal(0, 0.5, 600)), np.arange(96.0)
# These were drawn after the constants were fixed.
LATER = {
    "maturity by size": (_SIZE, expit(6 * np.log(_SIZE)), 1, "binomial"),
    "turnout by age": (AGE, 0.8 - ((AGE - 62) / 55) ** 2, PERSON_YEARS // 100 + 3, "binomial"),
    "a learning curve": (_WEEK, 0.95 - 0.6 * np.exp(-_WEEK / 50), 4, "binomial"),
    "two rush hours": (_HOUR, 3 + 20 * bell(_HOUR, 32, 5) + 14 * bell(_HOUR, 70, 8), 1, "poisson"),
    "accidents by size": (_SIZE, 0.8 * _SIZE**1.5, _RNG.uniform(0.3, 2, 600), "poisson"),
    "a campaign": (_WEEK, 8 - 4 * expit((_WEEK - 150) / 12), 1, "poisson"),
}


def _scores(size, truth, values, lower, upper):
    covered = (lower <= truth) & (truth <= upper)
    return np.mean(size * (values**0.5 - truth**0.5) ** 2), covered.mean(), worst_tenth(covered)


def _of_gam(x, truth, size, family, y):
    smooth = f"s(x, bs = 'cr', k = {min(20, len(np.unique(x)))})"
    call, mean = f"y ~ {smooth}, offset = log(m), family = poisson", np.exp
    if family == "binomial":
        call, mean = f"cbind(y, m - y) ~ {smooth}, family = binomial", expit
    eta, error = gam(call, x, y, size)
    return _scores(size, truth, mean(eta), mean(eta - 1.96 * error), mean(eta + 1.96 * error))


def against_gam(cases):
    for name, (x, truth, size, family) in cases.items():
        rng, size, shape = seeded(name), size + 0 * x, (60, len(x))
        if family == "binomial":
            y = rng.binomial(size.astype(int), truth, shape)
        else:
            y = rng.poisson(size * truth, shape)
        fit = xs.smooth(x, y / size, weights=size, family=family, at=x)
        error, covered, tenth = _scores(size, truth, fit.values, *fit.interval())
        theirs = of_mgcv(name, partial(_of_gam, x, truth, size, family, y))
        figures = {"error": error / theirs[0], "coverage": covered, "worst tenth": tenth}
        yield name, figures | {"gam's coverage": theirs[1], "gam's tenth": theirs[2]}


def links(effort):
    """Squared error of the square root, over gam's."""
    return against_gam(CASES | LATER)


def rates(effort):
    """Units, overdispersion and correlation: the limits' coverage."""
    rng, rows, u = seeded("rates"), 30 * effort, np.linspace(0, 1, 300)
    low, high = 0.15 * (1 + u), 20 * np.exp(2 * np.sin(6 * u))
    counts, rare = rng.poisson(low, (rows, 300)), rng.binomial(1000, 3e-4, (rows, 300)) / 1000
    p, poisson = expit(2 * np.sin(5 * u)), {"family": "poisson"}
    varying = rng.binomial(30, rng.beta(9 * p, 9 * (1 - p), (rows, 300))) / 30
    cases = {
        "counts": (counts, low, poisson),
        "counts, undeclared": (counts, low, {}),
        "counts / 150": (counts / 150, low / 150, poisson),
        "counts / 150, span": (counts / 150, low / 150, poisson | {"span": 0.5}),
        "trials not given": (rare, 3e-4, {"family": "binomial"}),
        "negative binomial": (rng.poisson(rng.gamma(3, high / 3, (rows, 300))), high, poisson),
        "beta binomial": (varying, p, {"family": "binomial", "weights": 30 + 0 * u}),
        "correlated counts": (
            rng.poisson(high * np.exp(0.3 * ar1(rng, 0.6, (rows, 300)) - 0.045)),
            high,
            poisson,
        ),
        "mostly zeros, undeclared": (rng.poisson(high**3 / 1e6, (rows, 300)), high**3 / 1e6, {}),
        "steep yes/no": (rng.random((rows, 300)) < expit(40 * u - 20), expit(40 * u - 20), {}),
    }
    for name, (y, truth, options) in cases.items():
        fit = xs.smooth(u, y, at=u, **options)
        covered, error = covers(fit, truth), np.mean((np.abs(fit.values) ** 0.5 - truth**0.5) ** 2)
        figures = {"coverage": covered.mean(), "worst tenth": worst_tenth(covered)}
        yield (
            name,
            figures | {"width": width(fit) / np.mean(truth), "error": error / np.mean(truth)},
        )
