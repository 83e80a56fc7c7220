"""What the commands share: the console and the ``--backend`` option."""

from contextlib import AbstractContextManager
from typing import Annotated

import typer
from rich.console import Console

from xsmooth_backends import Backend, current_backend, load_backend, use_backend

# Users' names are printed as they are, never read as markup.
console = Console(markup=False, emoji=False, highlight=False)

BackendOption = Annotated[
    str | None,
    typer.Option(help="numpy, numba, jax, cupy or torch. Default: XSMOOTH_BACKEND, or else numpy."),
]


def chosen_backend(name: str | None) -> AbstractContextManager[Backend]:
    backend = load_backend(name) if name else current_backend()
    backend.keep_compilations()
    return use_backend(backend.name)
