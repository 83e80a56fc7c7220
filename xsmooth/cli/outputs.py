"""Checking, before any work, the files that a command is asked to write, and saving pictures."""

from pathlib import Path
from typing import Any

from xsmooth.atomic import replacing
from xsmooth.errors import InputError

_SUFFIXES = {"--out": (".csv",), "--rows": (".csv",), "--plot": (".png", ".svg", ".pdf")}


def check_outputs(
    source: Path, out: Path | None, plot: Path | None, rows: Path | None = None
) -> None:
    if out and rows and out.resolve() == rows.resolve():
        raise InputError("--out and --rows name the same file. Give each its own.")
    for option, path in [("--out", out), ("--plot", plot), ("--rows", rows)]:
        if path is None:
            continue
        if path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"{option} would overwrite the input {str(source)!r}. Name another.")
        if path.is_dir() or path.suffix.lower() not in _SUFFIXES[option]:
            endings = " or ".join(_SUFFIXES[option])
            raise InputError(f"{option} must be a file ending in {endings}; got {str(path)!r}.")
        if not path.parent.is_dir():
            raise InputError(f"{option}: there is no folder {str(path.parent)!r}. Create it first.")


def save_figure(path: Path, figure: Any) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=110)
