"""Saving, tallying and drawing beside a study's computation."""

import errno
import os
import threading
from itertools import count

import numpy as np
import pandas as pd
import pytest

import xsmooth as xs
from study_helpers import assert_same_results, chunk_files, small_study
from xsmooth import simulation
from xsmooth.cli.painter import Painter
from xsmooth.reports import page_charts
from xsmooth.studies.run import tallying
from xsmooth.studies.run.background import MOST_QUEUED, in_background
from xsmooth.studies.run.engine import Engine
from xsmooth.studies.storage.folder import Folder
from xsmooth.studies.summary.means import RunningMean
from xsmooth_backends import Backend

PATIENCE = 60


@pytest.fixture(autouse=True)
def one_thread_and_none_left_behind(monkeypatch):
    monkeypatch.setenv("XSMOOTH_THREADS", "1")
    monkeypatch.setattr(simulation, "write_report", lambda *arguments, **options: None)
    before = set(threading.enumerate())
    yield
    assert set(threading.enumerate()) <= before


@pytest.fixture
def before(monkeypatch):
    """Has ``hook`` called with the task, before a method that takes one."""

    def patch(owner, name, hook):
        method = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a: (hook(a[1]), method(*a))[1])

    return patch


def assert_as_reloaded(result, folder):
    reloaded = xs.open_result(folder)
    for name in "summary", "differences", "curves", "bandwidths", "failures", "statuses":
        pd.testing.assert_frame_equal(
            getattr(result, name), getattr(reloaded, name), check_exact=True
        )
    assert result.notes == reloaded.notes


def test_a_slow_disk_holds_up_the_device_only_when_the_queue_is_full():
    full, results = threading.Event(), []

    def items():
        for item in range(20):
            assert item - len(results) < MOST_QUEUED
            if item == MOST_QUEUED - 1:
                full.set()
            yield item

    in_background(lambda item: full.wait(PATIENCE) and str(item), items(), results.append)
    assert results == list(map(str, range(20)))


def test_progress_counts_saved_chunks_in_the_calling_thread(tmp_path, before):
    savers, seen = set(), []
    before(Folder, "save", lambda task: savers.add(threading.current_thread()))

    def progress(done, total):
        assert done <= 2 * len(chunk_files(tmp_path))
        seen.append((done, threading.current_thread()))

    xs.simulate(small_study(), tmp_path, chunk_size=2, progress=progress)
    assert seen == [(done, threading.current_thread()) for done in range(0, 21, 2)]
    assert len(savers - {threading.current_thread()}) == 1


@pytest.mark.parametrize(
    "changes",
    [{"criteria": ["seconds"]}, {"estimators": {"own": lambda x, y, grid: y[:, :1] + grid}}],
)
def test_nothing_runs_beside_a_timing_or_own_code(tmp_path, before, changes):
    savers = set()
    before(Folder, "save", lambda task: savers.add(threading.current_thread()))
    xs.simulate(small_study(**changes), tmp_path, chunk_size=8)
    assert savers == {threading.current_thread()}


def test_ctrl_c_saves_the_chunks_that_were_waiting(tmp_path, before):
    interrupted = threading.Event()

    def interrupt(task):
        if task.start == 6 and not interrupted.is_set():
            interrupted.set()
            raise KeyboardInterrupt

    before(Engine, "run", interrupt)
    before(Folder, "save", lambda task: interrupted.wait(PATIENCE))
    with pytest.raises(KeyboardInterrupt):
        xs.simulate(small_study(), tmp_path, chunk_size=2)
    assert xs.open_result(tmp_path).notes == ["Unfinished: these are 6 of 20 replications."]
    assert_same_results(xs.simulate(small_study(), tmp_path), xs.simulate(small_study()))


@pytest.mark.parametrize("failing", [2, 19])
def test_a_failed_save_stops_the_run_and_is_not_counted(tmp_path, before, failing):
    computed, seen, saves = [], [], count()

    def fail_once(task):
        if next(saves) == failing:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before(Engine, "run", computed.append)
    before(Folder, "save", fail_once)
    with pytest.raises(OSError, match="No space left"):
        xs.simulate(small_study(), tmp_path, chunk_size=1, progress=lambda *a: seen.append(a))
    assert len(computed) <= failing + MOST_QUEUED
    assert seen[-1] == (failing, 20)
    assert_same_results(xs.simulate(small_study(), tmp_path), xs.simulate(small_study()))


@pytest.mark.parametrize(("order", "most_waiting"), [(1, 0), (-1, 2), (-1, 1)])
def test_chunks_in_any_order_are_reloaded_only_if_too_many_wait(
    tmp_path, monkeypatch, before, order, most_waiting
):
    monkeypatch.setattr(Backend, "threads", 2)
    monkeypatch.setattr(Backend, "map", lambda _, work, items: list(map(work, items[::order])))
    monkeypatch.setattr(tallying, "MOST_WAITING", most_waiting)
    read = []
    before(Folder, "finished", read.append)
    result = xs.simulate(small_study(n=[25, 40], design="normal"), tmp_path, chunk_size=7)
    assert read == (result.scenarios if most_waiting == 1 else [])
    assert_as_reloaded(result, tmp_path)


def test_a_grown_folder_reloads_only_the_scenarios_that_it_had(tmp_path, before):
    read = []
    before(Folder, "finished", read.append)
    xs.simulate(small_study(replications=13), tmp_path, chunk_size=5)
    assert not read
    grown = xs.simulate(small_study(n=[30, 40]), tmp_path, chunk_size=3)
    assert [each.n for each in read] == [40]
    assert_as_reloaded(grown, tmp_path)


def test_a_failed_score_changes_no_other_mean(rng):
    values, plain, spoilt = rng.normal(size=(3, 500)), RunningMean(3), RunningMean(3)
    plain.add(values)
    values[0, 0] = np.nan
    spoilt.add(values)
    for name in "tried", "count", "mean", "std_error":
        np.testing.assert_array_equal(getattr(plain, name)[1:], getattr(spoilt, name)[1:])


def test_another_process_draws_the_same_and_may_fail(tmp_path, monkeypatch):
    result = xs.simulate(small_study(), tmp_path)
    expected = page_charts.page_charts(result)
    monkeypatch.setattr(page_charts, "page_charts", lambda result: "drawn here")
    with Painter("page_charts:page_charts", apart=True) as painter:
        painter.begin(result)
        assert painter.drawn() == expected
    with Painter("page_charts:page_charts", apart=True) as painter:
        painter._process.kill()
        painter._process.wait()
        painter.begin(result)
        assert painter.drawn() == "drawn here"
