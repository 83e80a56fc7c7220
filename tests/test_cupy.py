"""Memory, devices and errors, on a GPU or under .ci/dry-cupy.

The card is cut to 512 MB and the work with it; XSMOOTH_TEST_CARD_GB=8 runs the full sizes.
"""

import os
from contextlib import contextmanager

import numpy as np
import pytest

import xsmooth as xs
from study_helpers import small_study
from xsmooth_backends import backend_of

pytestmark = pytest.mark.parametrize("backend", ["cupy"], indirect=True)
SHARE = float(os.environ.get("XSMOOTH_TEST_CARD_GB", 0.5)) / 8


@pytest.fixture
def cupy(backend):
    import cupy

    return cupy


@contextmanager
def memory_limit(cupy, size):
    """Allocating more raises, as it does on a full card."""
    pool = cupy.get_default_memory_pool()
    usual = pool.get_limit()
    cupy.fft.config.get_plan_cache().clear()
    pool.free_all_blocks()
    pool.set_limit(int(size))
    try:
        yield
    finally:
        print(f"The pool ends with {pool.total_bytes() / 2**30:.2f} GB.")
        pool.set_limit(usual)


@pytest.fixture
def card(cupy):
    with memory_limit(cupy, SHARE * 8 * 2**30):
        yield


def waves(rng, curves):
    x = rng.uniform(size=(round(curves * SHARE), 100))
    return x, np.sin(6 * x) + rng.normal(0, 0.2, x.shape)


def test_the_papers_study_fits_the_card(card):
    summary = xs.simulate(xs.paper_study(round(16_384 * SHARE))).summary
    assert not summary["failed"].any()


def test_curves_with_their_own_x_fit_the_card(card, rng):
    assert np.isfinite(xs.smooth(*waves(rng, 100_000)).values).all()


@pytest.mark.parametrize("method", ["auto", "exact", "binned"])
def test_the_highest_degree_and_its_interval_fit_the_card(card, rng, method):
    fit = xs.smooth(*waves(rng, 12_000), degree=5, bandwidth=0.1, method=method)
    assert np.isfinite(fit.interval()[0]).all()


def test_neighbours_fit_the_card(card, rng):
    X = rng.normal(size=(round(30_000 * SHARE**0.5), 5))
    np.testing.assert_allclose(xs.knn_regression(X, X[:, 0], k=1).predict(X), X[:, 0])
    assert xs.compare(X[: len(X) // 4], X[: len(X) // 4, 0]).verdict.winner == "linear"


def test_blocks_follow_the_free_memory(backend, cupy, card):
    def block_size():
        with backend.scope():
            return backend.block_size

    empty = block_size()
    ballast = cupy.empty(int(0.75 * SHARE * 2**30))
    assert block_size() == empty // 4
    del ballast
    assert block_size() == empty


def test_a_full_card_gives_one_line_with_the_remedy(cupy, rng):
    for work in (
        lambda: xs.smooth(*rng.normal(size=(2, 1000, 1000))),
        lambda: xs.simulate(small_study(n=1000, replications=1000), chunk_size=1000),
    ):
        with memory_limit(cupy, 2**22), pytest.raises(xs.BackendError) as caught:
            work()
        assert caught.match(r"^The GPU ran out of memory.*fewer data sets.*chunk_size.*$")


@pytest.mark.parametrize(
    "error",
    [
        ImportError('Failure finding "libcufft.so.12": No such file: libcufft.so.12\n'),
        RuntimeError("CuPy failed to load libnvrtc.so.13: OSError:\nmore lines"),
    ],
)
def test_a_missing_library_gives_one_line_with_the_remedy(backend, monkeypatch, rng, error):
    def missing(*arguments, **options):
        raise error

    backend.check()
    monkeypatch.setattr(backend.xp.fft, "rfft", missing)
    for work in backend.check, lambda: xs.smooth(*rng.normal(size=(2, 50))):
        with pytest.raises(xs.BackendError, match=r"^A CUDA library is missing.*\[ctk\].*$"):
            work()


def test_work_follows_its_arrays_to_another_gpu(backend, cupy, rng):
    if len(backend.devices()) < 2:
        pytest.skip("needs two GPUs")
    x, y = rng.uniform(size=(2, 80))
    with cupy.cuda.Device(1):
        there, from_host = backend.to_device(x), xs.smooth(x, y)
    fit = xs.smooth(there, backend.to_device(y))
    results = [fit.at, fit.values, fit.bandwidth, fit.predict([0.5]), *fit.interval()]
    results += [xs.knn_regression(there, y).predict(x), xs.local_polynomial(there, y, x, 0.1)]
    assert {backend_of(each).device for each in results} == {1}
    np.testing.assert_allclose(backend.to_host(fit.values), from_host.predict(from_host.at))
    assert cupy.cuda.Device().id == 0
