"""Runs a command until this program's input closes, as it does however its parent ends.

R would notice only after the fit in hand. Run as a script, with the command as its arguments.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from tempfile import TemporaryDirectory


def main() -> None:
    # A killed R leaves its temporary files.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        child = subprocess.Popen(
            sys.argv[1:],
            stdin=subprocess.DEVNULL,
            env=os.environ | {"TMPDIR": folder},
            start_new_session=True,
        )

        def kill_when_alone() -> None:
            os.read(0, 1)
            if sys.platform == "win32":
                subprocess.run(
                    ["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True
                )
            else:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)

        threading.Thread(target=kill_when_alone, daemon=True).start()
        child.wait()


if __name__ == "__main__":
    main()
