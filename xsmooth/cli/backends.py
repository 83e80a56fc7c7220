"""``xsmooth backends``."""

from rich.table import Table

from xsmooth.cli.common import console
from xsmooth_backends import NAMES, BackendError, current_backend, load_backend


def backends() -> None:
    """Run a few kernels on each backend, and show its devices or what it lacks."""
    table = Table("Backend", "Version", "Devices, or what to install")
    for name in NAMES:
        try:
            backend = load_backend(name)
            backend.check()
            table.add_row(name, backend.version, "\n".join(backend.devices()))
        except BackendError as error:
            table.add_row(name, "-", str(error))
    console.print(table)
    console.print(f"In use: {current_backend().name}. Choose with XSMOOTH_BACKEND or --backend.")
