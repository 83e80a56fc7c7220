import os
import pickle
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import xsmooth as xs
from xsmooth.cli.backends import backends
from xsmooth.studies.run.engine import Engine
from xsmooth_backends import NAMES, current_backend, load_backend


def command(*arguments, **variables):
    arguments = [sys.executable, "-m", "xsmooth.cli", *map(str, arguments)]
    return subprocess.run(arguments, env=os.environ | variables, capture_output=True, text=True)


def test_a_context_outranks_the_variable_and_nothing_falls_back(monkeypatch):
    monkeypatch.setenv("XSMOOTH_BACKEND", "abacus")
    with pytest.raises(xs.BackendError, match=r"Unknown backend 'abacus'.*numpy, numba, jax, cupy"):
        xs.smooth([1, 2, 3], [1, 2, 3], bandwidth=1)
    with xs.use_backend("numpy"):
        assert current_backend().name == "numpy"


def test_the_command_lists_every_backend_and_fails_on_an_unknown_one():
    done = command("backends", XSMOOTH_BACKEND="abacus")
    assert all(name in done.stdout for name in NAMES)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: Unknown backend")
    assert "Traceback" not in done.stderr


def test_commands_keep_what_jax_compiled(tmp_path):
    pytest.importorskip("jax")
    table = tmp_path / "table.csv"
    table.write_text("x,y\n1,2\n2,3\n3,5\n")
    options = ["--x=x", "--y=y", "--bandwidth=1", "--method=exact", "--backend=jax"]
    cache = {"XDG_CACHE_HOME": str(tmp_path), "JAX_ENABLE_COMPILATION_CACHE": "true"}
    assert command("smooth", table, *options, **cache).returncode == 0
    assert any((tmp_path / "xsmooth" / "jax").iterdir())


def test_the_command_calls_a_backend_usable_only_after_a_kernel_has_run(monkeypatch, capsys):
    monkeypatch.setattr(load_backend("numpy").xp.fft, "irfft", lambda spectrum, n: spectrum.real)
    backends()
    assert re.search(r"numpy\W+-\W+The numpy backend cannot run: a test", capsys.readouterr().out)


def test_every_backend_passes_its_check(backend):
    backend.check()
    assert backend.devices()


TWO_JAX_DEVICES = """
import jax, numpy as np, xsmooth as xs
first, second = jax.devices("cpu")
x = np.linspace(0, 1, 30)
fit = xs.smooth(jax.device_put(x, second), jax.device_put(x, first), bandwidth=0.2, method="exact")
for each in fit.at, fit.values, fit.status, fit.bandwidth, fit.predict([0.5]):
    print(each.devices() == {second})
"""


def test_jax_results_stay_on_the_device_of_x():
    pytest.importorskip("jax")
    variables = os.environ | {"JAX_NUM_CPU_DEVICES": "2"}
    printed = subprocess.check_output([sys.executable, "-c", TWO_JAX_DEVICES], env=variables)
    assert printed.split() == [b"True"] * 5


def test_jax_leaves_the_gpu_to_others_unless_told_otherwise():
    pytest.importorskip("jax")
    name = "XLA_PYTHON_CLIENT_PREALLOCATE"
    code = f"import os, xsmooth\nwith xsmooth.use_backend('jax'): print(os.environ['{name}'])"
    others = {key: value for key, value in os.environ.items() if key != name}
    others["JAX_PLATFORMS"] = "cpu"  # Other tests may be using the card.
    for given, expected in ({}, b"false"), ({name: "true"}, b"true"):
        printed = subprocess.check_output([sys.executable, "-c", code], env=others | given)
        assert printed.strip() == expected


def test_torch_takes_tensors_as_users_hold_them(rng):
    torch = pytest.importorskip("torch")
    x, y = rng.uniform(size=(2, 60, 3)).astype(np.float32)
    tensors = torch.from_numpy(x).T, torch.nn.Parameter(torch.from_numpy(y)).T
    # Anything made without naming the data's device would land on this one, and fail.
    with torch.device("meta"):
        fit = xs.smooth(*tensors)
        limits = fit.interval()
    expected = xs.smooth(x.T, y.T)
    pairs = zip((fit.values, *limits), (expected.values, *expected.interval()), strict=True)
    for found, wanted in pairs:
        assert (found.dtype, found.requires_grad) == (torch.float64, False)
        np.testing.assert_allclose(found.numpy(), wanted, atol=1e-9)
    assert torch.equal(pickle.loads(pickle.dumps(fit)).predict([0.5]), fit.predict([0.5]))
    with pytest.raises(xs.InputError, match=r"x has the shape \(3, 60\) and y \(60, 3\)"):
        xs.smooth(tensors[0], tensors[1].T)
    with pytest.raises(xs.BackendError, match="CPU or CUDA"):
        xs.smooth(tensors[0].to("meta"), y.T)


@pytest.mark.parametrize("backend", ["torch"], indirect=True)
def test_torch_makes_no_tensor_of_a_number_in_a_default_fit(backend, rng, monkeypatch):
    """A GPU would wait for each such copy. Those that a plan asks for do not block."""
    import torch

    asked, to_device = [], backend.to_device
    monkeypatch.setattr(backend, "to_device", lambda a: asked.append(a) or to_device(a))
    with torch.autograd.profiler.profile() as profile:
        xs.smooth(*rng.normal(size=(2, 200))).interval()
    made = [each for each in profile.function_events if each.name == "aten::lift_fresh"]
    assert 0 < len(made) == len(asked) <= 20


@pytest.mark.parametrize("backend", ["jax"], indirect=True)
def test_jax_keeps_the_options_that_xla_knows_and_never_shares_its_pool(backend, monkeypatch):
    import jax

    from xsmooth_backends import jax_compiling

    used, plain = [], jax.stages.Lowered.compile
    monkeypatch.setitem(jax_compiling._QUICK, "xla_cpu_no_such_option", True)
    monkeypatch.setattr(jax.stages.Lowered, "compile", lambda e, o: used.append(o) or plain(e, o))
    transform = jax_compiling.by_use(lambda rows: jax.numpy.fft.rfft(rows), backend.device)
    monkeypatch.setattr(jax_compiling, "_WORTH_OPTIMISING", 4000)
    for calls, is_quick in (1, True), (20, False):
        for _ in range(calls):
            assert transform(np.ones((1, 1024)))[0, 0] == 1024
        assert used[-1]["xla_cpu_multi_thread_eigen"] is False
        assert ("xla_backend_optimization_level" in used[-1]) == is_quick


@pytest.mark.parametrize("backend", ["jax"], indirect=True)
def test_jax_compiles_nothing_after_a_studys_first_chunk(backend, monkeypatch):
    import jax

    monkeypatch.setenv("XSMOOTH_THREADS", "1")
    study = replace(xs.paper_study(70), n=57)
    compilations, counts = [], []

    def listen(event, seconds, **_):
        if "backend_compile" in event:
            compilations.append(event)

    def run(engine, *job, plain=Engine.run):
        chunk = plain(engine, *job)
        counts.append(len(compilations))
        return chunk

    monkeypatch.setattr(Engine, "run", run)
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        xs.simulate(study, chunk_size=32)
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert counts[0] > 10
    assert counts == [counts[0]] * 12


@pytest.mark.parametrize("rule", ["auto", "cv", "visual"])
def test_scoring_ahead_as_on_a_gpu_chooses_the_same_bandwidths(rule, rng, monkeypatch):
    x = rng.normal(size=(24, 40))
    y = np.sin(3 * x) + rng.standard_t(2, x.shape) * rng.uniform(0, 0.3, (24, 1))
    expected = xs.select_bandwidth(x, y, rule=rule)
    assert rule != "auto" or 0 < np.count_nonzero(expected.status) < 24
    with xs.use_backend("strict") as backend:
        for name, value in ("on_gpu", True), ("block_size", 2**18), ("free_memory", lambda: 2**29):
            monkeypatch.setattr(backend, name, value)
        found = xs.select_bandwidth(x, y, rule=rule)
    np.testing.assert_allclose(found.value, expected.value, rtol=1e-9)
    np.testing.assert_array_equal(found.status, expected.status)


def test_jax_runs_with_jit_disabled():
    jax = pytest.importorskip("jax")
    x = jax.numpy.linspace(0, 1, 9)
    with jax.disable_jit():
        np.testing.assert_allclose(xs.local_polynomial(x, 2 * x, x, 0.3), 2 * x, atol=1e-6)
