"""The standard deviation of drawn noise through the interval's smoother, over the stated error.

For each smoother: its median over x, data sets and kinds of data; then its 1% and 99% points.
"""

import numpy as np
from scipy.signal import lfilter

import xsmooth as xs

N, ROWS, DRAWS = 200, 3, 3000
AT = np.linspace(0, 1, 41)[None]
METHODS = {
    "local linear": xs.LocalPolynomial(),
    "loess": xs.Loess(0.3),
    "adaptive": xs.Adaptive(),
}
CURVES = lambda x: np.sin(2 * np.pi * x), lambda x: x + 2 * np.exp(-256 * (x - 0.5) ** 2)


def samples(rng, correlated):
    even, uneven = np.linspace(0, 1, N)[None], rng.uniform(size=(ROWS, N))
    uneven[:, :2] = 0, 1
    for curve in CURVES:
        errors = rng.normal(size=(ROWS, N))
        if correlated:
            yield xs.Sample(even, curve(even) + 0.16 * lfilter([1], [1, -0.6], errors))
            continue
        yield xs.Sample(uneven, curve(uneven) + 0.2 * errors)
        yield xs.Sample(uneven, curve(uneven) + (0.05 + 0.3 * uneven) * errors)
        yield xs.Sample(uneven.round(2), curve(uneven.round(2)) + 0.2 * errors)
        yield xs.Sample(uneven, 1.0 * rng.poisson(np.exp(curve(uneven))))


def with_subjects(rng):
    subject, week = np.divmod(np.arange(240)[None], 12)
    for curve in CURVES:
        y = curve(week / 11) + rng.normal(0, 0.5, (ROWS, 20))[:, subject[0]]
        yield xs.Sample(week / 11, y + rng.normal(0, 0.3, y.shape), groups=subject)


def ratios(method, sample, derivative):
    fitted = method.fit(sample)
    errors = fitted.apply(fitted.noise.draw(0, DRAWS), AT, derivative, debiased=True)
    return errors.reshape(ROWS, DRAWS, -1).std(axis=1) / fitted.error(AT, derivative).std_error


def report(name, method, data):
    cells = []
    for derivative in 0, 1:
        found = [ratios(method, sample, derivative) for sample in data]
        cells.append("{:.2f} ({:.2f} to {:.2f})".format(*np.nanquantile(found, [0.5, 0.01, 0.99])))
    print(f"{name:30}", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    print(f"{'':30}  {'the curve':19}  its slope")
    with xs.use_backend("numpy") as backend, backend.scope():
        for name, method in METHODS.items():
            for noise in "independent", "AR(1)":
                data = list(samples(np.random.default_rng(0), noise == "AR(1)"))
                report(f"{name}, {noise}", method, data)
        data = list(with_subjects(np.random.default_rng(0)))
        report("adaptive, 20 subjects", xs.Repeated(xs.Adaptive()), data)
