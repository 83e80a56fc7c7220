import os
import subprocess
import sys

import pytest

import xsmooth as xs
from xsmooth_backends import NAMES, current_backend


def command(*arguments, **variables):
    arguments = [sys.executable, "-m", "xsmooth.cli", *map(str, arguments)]
    return subprocess.run(arguments, env=os.environ | variables, capture_output=True, text=True)


def test_a_context_outranks_the_variable_and_nothing_falls_back(monkeypatch):
    monkeypatch.setenv("XSMOOTH_BACKEND", "abacus")
    with pytest.raises(xs.BackendError, match=r"Unknown backend 'abacus'.*numpy, jax, cupy"):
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
