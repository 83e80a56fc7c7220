"""Running chunks on Dask workers. Results come back to the client, so no disk is shared."""

import ctypes
import logging
import os
import pickle
import platform
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from importlib import import_module
from itertools import islice
from typing import Any

from xsmooth.errors import InputError
from xsmooth.own_code.r.session import end_sessions
from xsmooth.studies.run.engine import Engine
from xsmooth.studies.scoring.chunk import Chunk, Job, Task
from xsmooth_backends import Backend, use_backend
from xsmooth_backends.base import usable_cores

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 15
_one_at_a_time = threading.Lock()


def require_dask() -> Any:
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            "workers and scheduler need Dask. Install it with: pip install distributed"
        ) from error
    return distributed


def worker_environments(backend: Backend, workers: int) -> list[dict[str, str]]:
    """One GPU for each worker, or an equal share of the cores."""
    if not backend.on_gpu:
        return [{"XSMOOTH_THREADS": str(max(usable_cores() // workers, 1))}] * workers
    count = len(backend.devices())
    if workers > count:
        raise InputError(f"workers must be at most {count}, the number of GPUs; got {workers}.")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",") if visible else map(str, range(count))
    return [{"CUDA_VISIBLE_DEVICES": gpu} for gpu in islice(gpus, workers)]


@contextmanager
def _restoring(names: Iterable[str]) -> Iterator[None]:
    """Those variables of the environment end as they began."""
    usual = {name: os.environ.get(name) for name in names}
    try:
        yield
    finally:
        for name, value in usual.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _nanny_class() -> Any:
    """Dask sets a worker's variables only after it has imported the user's script, which may
    start CUDA. So the choice of card is put in this process's own while a worker starts."""
    import asyncio

    one_start_at_a_time, name = asyncio.Lock(), "CUDA_VISIBLE_DEVICES"

    class Nanny(require_dask().Nanny):  # type: ignore[misc]
        async def instantiate(self) -> Any:
            if name not in self.env:
                return await super().instantiate()
            async with one_start_at_a_time:
                with _restoring([name]):
                    os.environ[name] = self.env[name]
                    return await super().instantiate()

    return Nanny


def local_cluster(environments: list[dict[str, str]]) -> Any:
    """Worker processes on this machine. Every port, the status pages' too, is on loopback."""
    dask, nanny = require_dask(), _nanny_class()
    private = {"host": _LOOPBACK, "dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    options = private | {"nthreads": 1, "memory_limit": 0, "silence_logs": logging.CRITICAL}
    # Ctrl-C reaches every process. The client alone answers it, by closing the cluster.
    options["preload"] = ["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"]
    workers = {
        index: {"cls": nanny, "options": options | {"env": variables}}
        for index, variables in enumerate(environments)
    }
    scheduler = {"cls": dask.Scheduler, "options": private | {"port": 0}}
    try:
        return dask.SpecCluster(workers, scheduler)
    except RuntimeError as error:
        raise InputError(
            f"The workers did not start ({error}). In a script, call simulate under "
            '`if __name__ == "__main__":`, since each worker imports the script.'
        ) from error


@contextmanager
def connected(backend: Backend, workers: int | None, scheduler: str | None) -> Iterator[Any]:
    dask = require_dask()
    with ExitStack() as stack:
        # What goes wrong is raised, once; Dask would also log it, with tracebacks.
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        if workers:
            # Dask passes these to its workers by setting them in this process.
            passed = import_module("dask.config").get("distributed.nanny.pre-spawn-environ")
            parent = ["__DASK_PARENT_PID", "DASK_PARENT"]  # The name depends on Dask's version.
            stack.enter_context(_restoring([*passed, *parent, "PYTHONHASHSEED"]))
            scheduler = stack.enter_context(local_cluster(worker_environments(backend, workers)))
        try:
            client = dask.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach the scheduler {scheduler!r}: {error}. Give the address that "
                "`dask scheduler` prints, such as tcp://HOST:8786."
            ) from error
        stack.callback(client.close)
        yield client


@cache
def _keep_freed_memory() -> None:
    """Dask makes glibc return every freed array to the system, and the page faults then take
    several times as long as the work. These are the limits that glibc would reach by itself."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, mallopt = -1, -3, ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**26)
        mallopt(mmap_threshold, 2**25)


def _load(pickled: bytes) -> Engine:
    import cloudpickle

    return cloudpickle.loads(pickled)


def _run(engine: Engine, job: bytes) -> bytes:
    """Both are pickled, as Dask would turn their named tuples into plain ones."""
    _keep_freed_memory()
    with use_backend(engine.backend.name), _one_at_a_time if engine.runs_alone else nullcontext():
        return pickle.dumps(engine.run(*pickle.loads(job)))


def run_on(
    client: Any, engine: Engine, jobs: Iterator[Job], keep: Callable[[Task, Chunk], None]
) -> None:
    """Give each chunk to ``keep`` as it arrives. Dask reruns what a dead worker held."""
    import cloudpickle

    dask = require_dask()
    try:
        pickled = cloudpickle.dumps(engine)
    except Exception as error:
        raise InputError(
            f"The study cannot be sent to workers: {error}. Create such objects inside your "
            "functions, or run without a cluster."
        ) from error
    # Unlike scattered data, a task's result can be made again if its worker dies.
    remote = client.submit(_load, pickled, pure=False)
    running: dict[Any, Task] = {}
    arrivals = dask.as_completed(loop=client.loop)

    def top_up() -> None:
        room = 4 * sum(client.nthreads().values()) + 8 - len(running)
        for job in islice(jobs, max(room, 0)):
            future = client.submit(_run, remote, pickle.dumps(job), pure=False)
            running[future] = job[0]
            arrivals.add(future)

    top_up()
    for future in arrivals:
        try:
            chunk = pickle.loads(future.result())
        except (dask.KilledWorker, dask.CancelledError, ImportError) as error:
            raise InputError(
                f"The cluster could not finish a chunk ({type(error).__name__}: {error}). Check "
                "that the scheduler is up and that workers have enough memory, xsmooth and your "
                "modules. Then run again to resume."
            ) from error
        keep(running.pop(future), chunk)
        top_up()
    if engine.runs_alone:  # A scheduler's workers outlive the study, and so would their R.
        client.run(end_sessions, on_error="ignore")
