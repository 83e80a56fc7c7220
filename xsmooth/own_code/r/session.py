"""An R process that has run one file, and the messages to and from it.

They pass through a private connection on loopback, which leaves R's output to the user's code. A
message is its size and its fields; a field is a name, a kind, two sizes and the content.
"""

import atexit
import os
import secrets
import shutil
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from xsmooth.fitting import BadResult

_HERE = Path(__file__).parent
_POLL_SECONDS = 0.05


class RError(Exception):
    """R's code raised an error, or ended its process."""


def rscript() -> str | None:
    return shutil.which(os.environ.get("XSMOOTH_RSCRIPT") or "Rscript")


def _encoded(name: str, value: Any) -> bytes:
    if value is None or isinstance(value, str):
        content = (value or "").encode()
        kind, shape = "null" if value is None else "text", (len(content), 0)
    elif (array := np.asarray(value)).dtype.kind in "biuf" and array.ndim <= 2:
        content = array.astype(np.float64).tobytes()
        kind = "matrix" if array.ndim == 2 else "logical" if array.dtype == bool else "numbers"
        shape = array.shape if array.ndim == 2 else (array.size, 0)
    else:
        raise BadResult(f"R can be given numbers, text and None; {name} is {value!r:.80}.")
    return f"{name}\0{kind}\0".encode() + struct.pack("2i", *shape) + content


def _decoded(message: bytes) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    while message:
        name, kind, message = message.split(b"\0", 2)
        end = 8 + struct.unpack_from("i", message)[0] * (1 if kind == b"text" else 8)
        content, message = message[8:end], message[end:]
        is_text = kind == b"text"
        fields[name.decode()] = (
            content.decode(errors="replace") if is_text else np.frombuffer(content)
        )
    return fields


class Session:
    """R starts when it is first asked, and again if it has ended. ``place`` names the file."""

    def __init__(self, place: str, code: str) -> None:
        self._place, self._code = place, code
        self._lock, self._running = threading.RLock(), ExitStack()
        self._link: socket.socket | None = None
        self._keeper: Any = None
        #: Known once it has started.
        self.version = ""

    def ask(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        with self._lock:
            if self._link is None:
                try:
                    self._link = self._start()
                    self.version = self.ask({".code": self._code})["version"]
                except BaseException as error:
                    self.close()
                    if isinstance(error, RError):
                        raise BadResult(f"R could not run {self._place}: {error}") from None
                    raise
            answer = self._exchange(self._link, b"".join(map(_encoded, fields, fields.values())))
        if package := answer.get(".package"):
            raise BadResult(
                f"{self._place} needs the R package {package}. Install it in R with: "
                f'install.packages("{package}")'
            )
        if ".mistake" in answer:
            raise BadResult(f"in {self._place}, {answer['.mistake']}")
        if ".error" in answer:
            raise RError(answer[".error"])
        return answer

    def _exchange(self, link: socket.socket, message: bytes) -> dict[str, Any]:
        try:
            link.sendall(struct.pack("i", len(message)) + message)
            with link.makefile("rb") as answer:
                return _decoded(answer.read(struct.unpack("i", answer.read(4))[0]))
        except BaseException as error:
            self.close()  # After Ctrl-C, too, an answer may still be on its way.
            if isinstance(error, OSError | struct.error):
                raise RError("R's process ended") from None
            raise

    def _start(self) -> socket.socket:
        if (program := rscript()) is None:
            raise BadResult(
                f"{self._place} needs R, and Rscript was not found. Install R, and put Rscript on "
                "the PATH or name it in XSMOOTH_RSCRIPT."
            )
        token = secrets.token_hex(16)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            told = {"XSMOOTH_PORT": str(listener.getsockname()[1]), "XSMOOTH_TOKEN": token}
            command = [sys.executable, "-IS", _HERE / "keeper.py", program, _HERE / "server.R"]
            # In a session of its own, the keeper outlives a signal to all of this one's processes.
            keeper = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.PIPE,
                env=os.environ | told,
                start_new_session=True,
            )
            self._keeper = self._running.enter_context(keeper)
            listener.settimeout(_POLL_SECONDS)
            while keeper.poll() is None:
                with suppress(TimeoutError), ExitStack() as stranger:
                    link = stranger.enter_context(listener.accept()[0])
                    link.settimeout(10)
                    if link.recv(len(token)) == token.encode():
                        link.settimeout(None)
                        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                        self._running.push(stranger.pop_all())
                        return link
        raise RError(f"{program} ended at once")

    def close(self) -> None:
        with self._lock:
            self._link = None
            self._running.close()

    def disown(self) -> None:
        """In a forked process, whose copy of the keeper's input would keep R alive."""
        if self._link is not None:
            self._keeper.stdin.close()
            self._link.close()
        self._link, self._lock, self._running = None, threading.RLock(), ExitStack()


_sessions: dict[tuple[str, str], Session] = {}
_users: list[None] = []


def session_for(place: str, code: str) -> Session:
    return _sessions.setdefault((place, code), Session(place, code))


@atexit.register
def end_sessions() -> None:
    for session in list(_sessions.values()):
        session.close()


def _disown_sessions() -> None:
    for session in _sessions.values():
        session.disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_sessions)


@contextmanager
def r_ends_after() -> Iterator[None]:
    """The outermost use ends R, as an estimator may itself cross-validate."""
    _users.append(None)
    try:
        yield
    finally:
        _users.pop()
        if not _users:
            end_sessions()
