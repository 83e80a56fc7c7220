"""Draws a result in another process, which imports matplotlib while the study runs.

A thread would gain nothing, as importing and drawing hold Python's lock.
"""

import os
import pickle
import pkgutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from typing import Any

from xsmooth.reports.result import StudyResult


def serve(name: str) -> None:
    """It writes no file, and ends with its input, so a killed study leaves nothing behind."""
    draw = pkgutil.resolve_name(name)
    pickle.dump(draw(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    sys.stdout.flush()


class Painter(ExitStack):
    """For a ``module:function`` of `xsmooth.reports`. Unless ``apart``, this process draws."""

    def __init__(self, name: str, apart: bool) -> None:
        super().__init__()
        self._name = f"xsmooth.reports.{name}"
        self._process: Any = None
        if apart:
            code = f"from {__name__} import serve; serve({self._name!r})"
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", code],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            self.enter_context(self._process)
            self.callback(self._process.kill)

    def begin(self, result: StudyResult) -> None:
        self._result = result
        if self._process:
            with suppress(OSError), self._process.stdin as pipe:
                pickle.dump(result, pipe)

    def drawn(self) -> Any:
        """If the other process failed, this one draws, so that any error shows."""
        if self._process:
            with suppress(EOFError, pickle.UnpicklingError):
                return pickle.load(self._process.stdout)
        return pkgutil.resolve_name(self._name)(self._result)
