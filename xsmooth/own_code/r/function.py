"""``from_r``."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from inspect import Parameter, Signature
from keyword import iskeyword
from pathlib import Path
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.method import Method
from xsmooth.own_code.calls import PerReplication, function_of
from xsmooth.own_code.estimate import OWN_CLOCK, Estimate
from xsmooth.own_code.r.session import Session, session_for


@dataclass(frozen=True)
class RFunction:
    """It holds the file's ``code``, which a cluster's workers need not have."""

    file: str
    code: str = field(repr=False)
    name: str

    @property
    def session(self) -> Session:
        return session_for(self.file, self.code)

    @property
    def __name__(self) -> str:
        return self.name

    @cached_property
    def __signature__(self) -> Signature:
        """R's own, so that it asks for what it needs as a Python function does."""
        _, *arguments = self.session.ask({".name": self.name}).items()
        if len(arguments) < 3 and "..." not in dict(arguments):
            raise InputError(f"{self.name} in {self.file} must take (x, y, grid).")
        usual = [Parameter(f"_{each}", Parameter.POSITIONAL_ONLY) for each in ("x", "y", "grid")]
        further = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=Parameter.empty if lacks[0] else ...)
            for name, lacks in (dict(arguments[3:]) | {"rng": [True]}).items()
            if name.isidentifier() and not iskeyword(name)
        ]
        # A sweep can still set one that Python cannot spell, such as lambda or max.df.
        rest = [Parameter("_rest", Parameter.VAR_KEYWORD)] * (len(further) < len(arguments) - 2)
        return Signature([*usual, *further, *rest])

    def __call__(
        self, x: Any, y: Any, grid: Any, /, *, rng: np.random.Generator, **named: Any
    ) -> Estimate:
        data = {".name": self.name, ".seed": rng.integers(2**31), ".x": x, ".y": y, ".grid": grid}
        found = self.session.ask(data | named)
        extras = {key[6:]: each for key, each in found.items() if key.startswith("extra ")}
        return Estimate(
            **{name: found[name] for name in Estimate._fields if name in found},
            band=(found["band 1"], found["band 2"]) if "band 1" in found else None,
            extras=extras | {OWN_CLOCK: found[".seconds"]},
        )


def r_version(estimator: Any) -> str | None:
    """That of the R which has run the estimator; None if it is not R's."""
    function = function_of(estimator)
    function = function.func if isinstance(function, partial) else function
    return function.session.version if isinstance(function, RFunction) else None


def from_r(file: str | Path, name: str) -> Method:
    """Enter an R function in a study or in `cross_validate`.

    One R process runs the file, and then every fit. `Rscript` must be on the PATH, or be named in
    the environment variable `XSMOOTH_RSCRIPT`.

    Parameters
    ----------
    file : str or Path
        An R script in UTF-8, which is read now.
    name : str
        A function of `(x, y, grid)` that the script defines. It returns the curve, or a list with
        the fields of `Estimate`. An error in it fails that replication.

    Returns
    -------
    Method
        An estimator that fits one data set at a time.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import xsmooth as xs
    >>> code = "fit <- function(x, y, grid) predict(smooth.spline(x, y), grid)$y"
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "spline.R").write_text(code)
    ...     estimators = {"spline": xs.from_r(f"{folder}/spline.R", "fit")}
    """
    if not isinstance(name, str) or not name:
        raise InputError(f'name must be that of a function in the file, as "fit" is; got {name!r}.')
    if not (path := Path(file)).is_file():
        raise InputError(f"there is no file {str(path)!r}.")
    try:
        return PerReplication(RFunction(path.name, path.read_text("utf-8-sig"), name))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
