"""The real CuPy wheel with no driver, as a pytest plug-in. Run it with .ci/dry-cupy.

It proves that CuPy accepts each call, gives NumPy's dtype and shape, copies nothing to the host
unasked, and stays within the card's memory. Values come from the text of xsmooth's own kernels,
compiled for the host, and from NumPy for CuPy's. It proves no time.
"""

import pytest

from dry_cupy import driver, shadow
from xsmooth_backends import register

register(shadow.ShadowBackend())


@pytest.fixture(autouse=True)
def _no_fault_on_the_device():
    shadow.faults.clear()
    yield
    assert not shadow.faults, "\n".join(dict.fromkeys(shadow.faults))


def pytest_report_header():
    return f"CuPy with no driver, on a made-up card of {driver.CARD / 2**30:g} GB"
