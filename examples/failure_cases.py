"""Three ways in which a line fails, and one in which k-NN does."""

import numpy as np

import xsmooth as xs
from xsmooth.datasets import blood_pressure


def categorical_response(rng):
    """A line through the codes of four blood types, which a marker tells apart."""
    marker = rng.uniform(0, 4, 400)
    code = np.array([2, 0, 3, 1])[marker.astype(int)]
    line = xs.linear_regression(marker, code)
    votes = xs.cross_validate(marker, code, {"5-NN": xs.Neighbors(k=5)}, loss="zero-one")
    return {
        "share right, the line rounded to a code": np.mean(line.fitted.round() == code),
        "share right, 5-NN by cross-validation": 1 - votes["5-NN"].mean,
    }


def extrapolating_a_curve(rng):
    """Income rises and then falls with age, but only the young were sampled."""
    age = rng.uniform(20, 70, 400)
    income = 60 - (age - 48) ** 2 / 20 + rng.normal(0, 3, 400)
    young = age < 45
    line = xs.linear_regression(age[young], income[young])
    near = xs.knn_regression(age[young], income[young], k=10)
    scores = xs.cross_validate(age[young], income[young], {"line": xs.Linear()})
    return {
        "CV error of the line, on the young": scores["line"].mean,
        "its error on the old": np.mean((line.predict(age[~young]) - income[~young]) ** 2),
        "10-NN's error on the old": np.mean((near.predict(age[~young]) - income[~young]) ** 2),
    }


def an_outlier(rng):
    """The oldest person's pressure is typed as 17 in place of 175."""
    age, pressure = blood_pressure()
    oldest = age.argmax()
    clean = xs.linear_regression(age, pressure)
    pressure[oldest] = 17
    spoilt = xs.linear_regression(age, pressure)
    return {
        "slope": clean.coefficients[0],
        "slope with the slip": spoilt.coefficients[0],
        "the slip's studentised residual": spoilt.studentized_residuals[oldest],
    }


def curse_of_dimensionality(rng):
    """One predictor matters. The others are noise, which hides who the true neighbours are."""
    X = rng.uniform(-1, 1, (300, 20))
    y = np.sin(3 * X[:, 0]) + rng.normal(0, 0.1, 300)
    methods = {"linear": xs.Linear(), "k-NN": xs.Neighbors(k="auto")}
    return {
        f"CV error of {name}, p = {p}": score.mean
        for p in (1, 5, 20)
        for name, score in xs.cross_validate(X[:, :p], y, methods).items()
    }


CASES = categorical_response, extrapolating_a_curve, an_outlier, curse_of_dimensionality

if __name__ == "__main__":
    for case in CASES:
        print(f"\n{case.__doc__}")
        for name, value in case(np.random.default_rng(0)).items():
            print(f"  {name}: {value:.3g}")
