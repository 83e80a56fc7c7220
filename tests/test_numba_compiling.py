"""Numba's loops on disk."""

import numpy as np
import pytest

numba = pytest.importorskip("numba")
caching = pytest.importorskip("numba.core.caching")

from xsmooth_backends import numba_compiling  # noqa: E402

VALUES = np.array([5.0, 7.0])


def total_or_count(values):
    return 2.0 if values is None else values[0] + values[1]


def in_a_new_process(values):
    """The result, and whether its code came from the disk."""
    function = numba_compiling.jit(total_or_count)
    return function(values), bool(function.stats.cache_hits)


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def test_a_file_that_two_processes_both_claimed_is_compiled_again(tmp_path):
    assert [in_a_new_process(None), in_a_new_process(VALUES)] == [(2, False), (12, False)]
    counting, adding = sorted(tmp_path.rglob("*.nbc"))
    adding.write_bytes(counting.read_bytes())
    assert in_a_new_process(VALUES) == (12, False)
    assert [in_a_new_process(None), in_a_new_process(VALUES)] == [(2, True), (12, True)]


def test_an_upgrade_of_what_loops_are_made_from_compiles_them_again(monkeypatch):
    assert [in_a_new_process(VALUES), in_a_new_process(VALUES)] == [(12, False), (12, True)]
    monkeypatch.setattr(numba_compiling, "_INGREDIENTS", "newer")
    assert in_a_new_process(VALUES) == (12, False)


def test_no_loop_is_kept_unlabelled_if_numba_renames_its_internals(tmp_path, monkeypatch):
    def without_stamp(self, *arguments, usual=caching.IndexDataCacheFile.__init__, **options):
        usual(self, *arguments, **options)
        del self._source_stamp

    monkeypatch.setattr(caching.IndexDataCacheFile, "__init__", without_stamp)
    assert [in_a_new_process(VALUES), in_a_new_process(VALUES)] == [(12, False), (12, False)]
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_loop_needs_no_folder():
    nowhere = eval(compile("lambda a: a + 1", "no such file", "eval"))
    assert numba_compiling.jit(nowhere)(1) == 2
