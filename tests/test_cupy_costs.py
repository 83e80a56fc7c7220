"""What CuPy compiles, launches and copies. These run under .ci/dry-cupy alone.

NVRTC compiles a sample of the fused kernels; with XSMOOTH_TEST_NVRTC=all, those of the whole tour.
"""

import itertools
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from test_every_kernel import tour
from xsmooth.execution.arrays import compiled
from xsmooth.numerics.rows import total

if "DRY_CUPY_STUB" not in os.environ:
    pytest.skip("needs .ci/dry-cupy", allow_module_level=True)
from dry_cupy import costs, driver, shadow
from xsmooth_backends import cupy_compiling


def counted(job, size):
    return sum(costs.count(partial(costs.JOBS[job], size=size)).values(), Counter())


def test_a_chunk_of_the_study_reads_the_host_three_times():
    counts = counted("study-m1", 256)
    assert 0 < counts["to_host"] <= 3
    assert 0 < counts["launches"] < 700
    assert counts["gigabytes"] * 16_384 / 256 < 60


@pytest.mark.parametrize(("rule", "copies"), [("rsw", 5), ("adaptive", 9), ("auto", 11)])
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
    kinds = [next(e for e in fused if word in e) for word in ("atomicAdd", "__shfl_down_sync")]
    chosen = fused if everything else {*fused[:: -len(fused) // 150], *fused[-3:], *kinds}
    print(f"Compiling {len(chosen)} of {len(fused)} kernels.")
    for source in chosen:
        driver.compilers[source]()
    broken = driver.compilers[fused[-1]]
    with pytest.raises(driver.cupy.cuda.compiler.CompileException):
        broken.func(
            fused[-1].replace("const double", "const real"), *broken.args[1:], **broken.keywords
        )


def test_a_batch_of_lines_takes_no_more_launches_for_more_lines():
    assert counted("linear", 50)["launches"] == counted("linear", 500)["launches"] < 150


@pytest.mark.parametrize("backend", ["cupy"], indirect=True)
def test_the_model_sees_a_loop_on_the_host_and_a_sum_in_one_block(backend):
    def cost(work, *shape):
        array = backend.to_device(np.ones(shape))
        return sum(costs.count(lambda: partial(work, array)).values(), Counter())

    assert cost(backend.xp.linalg.qr, 300, 4, 2)["launches"] >= 600
    plain, fused = (cost(f, 1, 2**21)["milliseconds"] for f in (total, compiled(total)))
    assert plain == pytest.approx(1e3 * 132 * 8 * 2**21 / 3e12, rel=1e-3)
    assert fused < plain / 20


@pytest.mark.parametrize("backend", ["cupy"], indirect=True)
def test_other_sizes_and_a_batch_compile_few_more_kernels(backend):
    counts = []
    for job in costs.one_curve(200), costs.one_curve(1500), costs.fits("adaptive", 20):
        job()
        counts.append(len(driver.compilers))
    assert counts[1] - counts[0] <= 10
    assert counts[2] - counts[1] <= 40


def test_a_user_who_waits_for_kernels_is_told(monkeypatch, caplog):
    clock = itertools.count(step=0.75)
    monkeypatch.setattr(cupy_compiling, "perf_counter", partial(next, clock))
    monkeypatch.setattr(cupy_compiling, "_progress", cupy_compiling._Progress())
    for name in "abcdefga":
        cupy_compiling.kernel_of(f"// {name}")
    assert [each.split(": ")[1] for each in caplog.messages] == ["3 so far.", "6 so far."]


@pytest.mark.parametrize("backend", ["cupy"], indirect=True)
def test_a_copy_to_the_host_is_blamed_on_no_call_in_another_thread(backend, monkeypatch):
    faults, array = [], backend.to_device(np.ones(3))
    monkeypatch.setattr(shadow, "_fault", faults.append)
    copy = partial(backend.to_host, array)
    with ThreadPoolExecutor(1) as other:
        shadow.on_both("bystander", lambda: other.submit(copy).result(), list)()
    shadow.on_both("culprit", copy, list)()
    assert faults == ["culprit copies to the host"]
