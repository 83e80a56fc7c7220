"""What the benchmarks share: backends as a parameter, data on the device, and warm-up."""

import time
from functools import cache

import numpy as np

import xsmooth as xs
from xsmooth_backends import NAMES, BackendError, load_backend

BACKENDS = list(NAMES)


@cache
def curves(replications, n):
    """Equispaced x, and that many noisy sine waves."""
    x = np.linspace(0, 1, n)
    return x, np.sin(2 * np.pi * x) + np.random.default_rng(0).normal(0, 0.2, (replications, n))


@cache
def table(n, p):
    rng = np.random.default_rng(0)
    predictors = rng.normal(size=(n, p))
    return predictors, np.sin(predictors).sum(axis=1) + rng.normal(size=n)


def distance(found, expected):
    """The largest difference over the largest value; infinite if one side alone has a NaN."""
    if np.any(np.isnan(found) != np.isnan(expected)):
        return np.inf
    return float(np.nanmax(np.abs(found - expected)) / np.nanmax(np.abs(expected)))


class _Work:
    """One job on one backend. Subclasses define ``data`` and ``work``, which returns arrays."""

    def setup(self, backend, *params):
        try:
            self.backend = load_backend(backend)
        except BackendError as error:
            raise NotImplementedError(str(error)) from None  # asv then shows n/a
        # asv calls this before every sample, on the same object.
        if getattr(self, "prepared", None) != (backend, params):
            with self.backend.scope():
                self.arrays = [self.backend.to_device(each) for each in self.data(*params)]
            self.prepared, self.first_call = (backend, params), self.seconds(*params)

    def data(self, *params):
        return ()

    def run(self, *params):
        with xs.use_backend(self.backend.name), self.backend.scope():
            result = self.work(*self.arrays, *params)
            self.backend.synchronize(result)
        return result

    def seconds(self, *params):
        start = time.perf_counter()
        self.run(*params)
        return time.perf_counter() - start


class _Timed(_Work):
    rounds = 1
    repeat = (2, 10, 2.0)
    warmup_time = 0

    def time_run(self, backend, *params):
        self.run(*params)


class _Tracked(_Timed):
    """Also the host's peak memory, the time spent compiling, and the distance from NumPy."""

    def peakmem_run(self, backend, *params):
        self.run(*params)

    def track_compile_time(self, backend, *params):
        return max(self.first_call - self.seconds(*params), 0.0)

    track_compile_time.unit = "seconds"

    def track_distance_from_numpy(self, backend, *params):
        reference = type(self)()
        reference.setup("numpy", *params)
        expected, found = reference.run(*params), self.run(*params)
        found = self.backend.to_host(found) if self.backend.owns(found) else found
        return distance(found, expected)

    track_distance_from_numpy.unit = "relative"
