import os
from pathlib import Path

import numpy as np
import pytest

from strict_backend import StrictBackend
from xsmooth_backends import NAMES, BackendError, load_backend, register, use_backend

os.environ.pop("XSMOOTH_BACKEND", None)
os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Some tests start JAX themselves.
os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"  # Commands would fill the user's cache.
register(StrictBackend())
_SLOW_MODULES = "test_every_kernel", "test_docs", "test_cluster"
collect_ignore = ["dry_cupy"]  # It replaces the CUDA driver, so only .ci/dry-cupy loads it.


@pytest.fixture(params=[*NAMES, "strict"])
def backend(request):
    """Runs a test once on each backend present."""
    try:
        load_backend(request.param)
    except BackendError as error:
        pytest.skip(str(error))
    with use_backend(request.param) as chosen:
        yield chosen


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def shared_data():
    """Finds a data set that the project may not hold, or skips."""

    def find(name):
        path = Path(__file__).parents[2] / "shared" / "data" / name
        if not path.exists():
            pytest.skip(f"{name} is GPL data, not shipped; put it in ../shared/data to run this")
        return path

    return find


@pytest.fixture
def saved(tmp_path):
    """Writes text to a file, and returns its path."""

    def save(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture
def ax():
    from matplotlib.figure import Figure

    return Figure().subplots()


def pytest_collection_modifyitems(items):
    """Compiling, and starting processes, is most of the tests' time. The default stays quick."""
    for item in items:
        compiles = any(word in item.name for word in ("jax", "under_jit", "numba"))
        module = item.path.stem
        if (compiles and module != "test_adaptive") or module in _SLOW_MODULES:
            item.add_marker("slow")
