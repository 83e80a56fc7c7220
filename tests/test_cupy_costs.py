"""What CuPy compiles, launches and copies. These run under .ci/dry-cupy alone.

NVRTC compiles a sample of the fused kernels; with XSMOOTH_TEST_NVRTC=all, those of the whole tour.
"""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from test_every_kernel import tour
from xsmooth.execution.arrays import compiled
from xsmooth_backends import namespace

if "DRY_CUPY_STUB" not in os.environ:
    pytest.skip("needs .ci/dry-cupy", allow_module_level=True)
from dry_cupy import costs, driver, shadow


def counted(job, size):
    return sum(costs.count(partial(costs.JOBS[job], size=size)).values(), Counter())


def test_a_chunk_of_the_study_reads_the_host_three_times():
    counts = counted("study-m1", 256)
    assert 0 < counts["to_host"] <= 3
    assert 0 < counts["launches"] < 700
    assert counts["gigabytes"] * 16_384 / 256 < 60


@pytest.mark.parametrize(("rule", "copies"), [("rsw", 5), ("adaptive", 5), ("auto", 8)])
def test_a_batch_of_fits_takes_few_launches_and_copies(rule, copies):
    counts = counted(rule, 100)
    assert 0 < counts["to_host"] <= copies
    assert 0 < counts["launches"] <= 2500


@pytest.mark.parametrize("backend", ["cupy"], indirect=True)
def test_fused_kernels_compile_under_nvrtc(backend):
    everything = os.environ.get("XSMOOTH_TEST_NVRTC") == "all"
    costs.study_chunk("m4", 16)
    if everything:
        list(tour(backend))
        for rule in "auto", "adaptive":
            costs.fits(rule, 100)()
    fused = sorted((each for each in driver.compilers if "void fused" in each), key=len)
    # The longest, and one of each way in which a kernel can end.
    kinds = [next(e for e in fused if word in e) for word in ("atomicAdd(&totals", "double term(")]
    chosen = fused if everything else {*fused[:: -len(fused) // 150], *fused[-3:], *kinds}
    print(f"Compiling {len(chosen)} of {len(fused)} kernels.")
    for source in chosen:
        driver.compilers[source]()
    broken = driver.compilers[fused[-1]]
    with pytest.raises(driver.cupy.cuda.compiler.CompileException):
        broken.func(
            fused[-1].replace("const double", "const real"), *broken.args[1:], **broken.keywords
        )


@pytest.mark.parametrize("backend", ["cupy"], indirect=True)
def test_a_fused_sum_compiles_in_the_template_of_cub_too(backend):
    """A GPU takes that for a sum over one array, but the stub leaves it out."""
    accelerator = driver.cupy._core._accelerator
    accelerator.set_reduction_accelerators(["cub"])
    try:
        terms = backend.to_device(np.arange(10_000.0).reshape(2, -1))
        compiled(lambda a: namespace(a).sum(a * a - a, axis=1))(terms)
    finally:
        accelerator.set_reduction_accelerators([])
    (source,) = (each for each in driver.compilers if "term(" in each and "BlockReduce" in each)
    driver.compilers[source]()


@pytest.mark.parametrize("backend", ["cupy"], indirect=True)
def test_a_copy_to_the_host_is_blamed_on_no_call_in_another_thread(backend, monkeypatch):
    faults, array = [], backend.to_device(np.ones(3))
    monkeypatch.setattr(shadow, "_fault", faults.append)
    copy = partial(backend.to_host, array)
    with ThreadPoolExecutor(1) as other:
        shadow.on_both("bystander", lambda: other.submit(copy).result(), list)()
    shadow.on_both("culprit", copy, list)()
    assert faults == ["culprit copies to the host"]
