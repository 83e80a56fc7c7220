"""A study as a TOML file. Everything in it is data: nothing that it holds can run."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from xsmooth.errors import InputError, check_choice, located, suggestion
from xsmooth.models.kernel.method import Kernel
from xsmooth.models.methods import Linear, Neighbors
from xsmooth.smoothing.adaptive.method import Adaptive
from xsmooth.smoothing.local.loess.method import Loess
from xsmooth.smoothing.local.methods import GasserMuller, LocalPolynomial, PriestleyChao
from xsmooth.smoothing.options import modified
from xsmooth.smoothing.spline.method import Spline
from xsmooth.studies.arguments import listed, named
from xsmooth.studies.data.real import RealData, as_real_data
from xsmooth.studies.oracle import Oracle, VisualOracle
from xsmooth.studies.scoring.criteria import Criterion
from xsmooth.studies.study import Study
from xsmooth.studies.sweep import sweep

MOST_BYTES = 65_536
# The TOML reader's time grows with the square of a dotted key's length.
LONGEST_LINE = 2_000

TYPES: dict[str, Any] = {
    "adaptive": Adaptive,
    "local-polynomial": LocalPolynomial,
    "priestley-chao": PriestleyChao,
    "gasser-muller": GasserMuller,
    "loess": Loess,
    "kernel": Kernel,
    "linear": Linear,
    "neighbors": Neighbors,
    "spline": Spline,
    "oracle": Oracle,
    "visual-oracle": VisualOracle,
}


def read_study(path: str | Path, estimators: Mapping[str, Any] | None = None) -> Study:
    """Read a study from a TOML file. Nothing in the file can run as code.

    Its keys are the arguments of `Study`. Each `[estimators.NAME]` table has a `type`, by default
    "local-polynomial", and that method's arguments. A list of values is a `sweep`. `robust` and
    `period` are as in `smooth`. An oracle's `over` names an earlier table that is a sweep. Each
    `[data.NAME]` table has a `file`, and its columns `x`, `y` and perhaps `groups`.

    Parameters
    ----------
    path : str or Path
        A UTF-8 file of up to 64 KB.
    estimators : dict, optional
        Further ones, such as functions of your own. The file then need have none.

    Returns
    -------
    Study
        Ready for `simulate`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import xsmooth as xs
    >>> text = '''
    ... functions = ["m1"]
    ... [estimators.near]
    ... type = "neighbors"
    ... k = [5, 10]
    ... '''
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "study.toml")
    ...     _ = path.write_text(text)
    ...     list(xs.read_study(path).estimators)
    ['near(k=5)', 'near(k=10)']
    """
    with Path(path).open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    with located(str(path)):
        return parse_study(content, Path(path).parent, estimators or {})


def parse_study(content: bytes, folder: Path = Path(), further: Mapping[str, Any] = {}) -> Study:
    """`read_study` for a file's bytes. Its data files are named from that ``folder``.

    >>> parse_study(b'functions = ["m1"]\\n[estimators.near]\\ntype = "neighbors"').n
    (100,)
    """
    if len(content) > MOST_BYTES or max(map(len, content.split(b"\n"))) > LONGEST_LINE:
        raise InputError(
            f"a study file may have {MOST_BYTES:,} bytes, in lines of up to {LONGEST_LINE:,}. "
            "Break long lines, or write the study in Python."
        )
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"this is not valid TOML: {error}.") from None
    except RecursionError:
        raise InputError("its brackets nest too deeply.") from None
    _refuse_excess(table)
    _check_keys(table, _keys(Study))
    table = ({"estimators": {}} if further else {}) | table
    for name, example in ("functions", 'functions = ["m1"]'), ("estimators", "[estimators.LL]"):
        if name not in table and not (name == "functions" and "data" in table):
            raise InputError(f"the key {name!r} is missing. Add a line such as {example}")
    if not isinstance(table["estimators"], dict):
        raise InputError("estimators must be tables, each under a line such as [estimators.LL]")
    if "data" in table:
        table["data"] = named("data", table["data"], partial(_real_data, folder))
    estimators: dict[str, Any] = {}
    sweeps: dict[str, dict[str, Any]] = {}
    for name, options in table["estimators"].items():
        with located(f"[estimators.{name if name.isidentifier() else repr(name)}]"):
            found = sweeps[name] = _estimators(name, options, sweeps)
            if repeated := found.keys() & estimators.keys():
                raise InputError(f"a sweep gives the name {repeated.pop()!r} too. Choose another.")
        estimators |= found
    table["estimators"] = with_further(estimators, further)
    if isinstance(table.get("criteria"), dict):
        table["criteria"] = named("criteria", table["criteria"], _criterion)
    return Study(**table)


def with_further(estimators: Mapping[str, Any], further: Mapping[str, Any]) -> dict[str, Any]:
    for name in estimators.keys() & further.keys():
        raise InputError(f"the name {name!r} is taken. Choose another, as in NAME=mine.py:fit.")
    return {**estimators, **further}


def _criterion(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    _check_keys(value, _keys(Criterion))
    return Criterion(value.get("score", ""), value.get("best", "min"))


def _refuse_excess(value: Any, depth: int = 0) -> None:
    if depth > 4:
        raise InputError("its tables or lists nest more deeply than any key allows.")
    if isinstance(value, int) and abs(value) >= 2**64:
        raise InputError(f"the number {str(value)[:20]}... is too long for TOML's 64 bits.")
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            _refuse_excess(inner, depth + 1)


def _keys(kind: Any) -> list[str]:
    return [each.name for each in fields(kind) if each.init]


def _check_keys(table: Mapping[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise InputError(
                f"unknown key {key!r}.{suggestion(key, known)} The keys are {', '.join(known)}."
            )


def _real_data(folder: Path, keys: Any) -> RealData:
    from xsmooth.files.table import read_table

    if not isinstance(keys, dict) or not {"file", "x", "y"} <= keys.keys():
        raise InputError('expected a table with the keys file, x and y, as in x = "age".')
    _check_keys(keys, ["file", "x", "y", "groups"])
    x, groups = listed("x", keys["x"]), [keys["groups"]] if "groups" in keys else []
    if not all(isinstance(each, str) for each in [keys["file"], keys["y"], *x, *groups]):
        raise InputError("file, x, y and groups must be names in quotes.")
    if not (path := folder / keys["file"]).is_file():
        raise InputError(f"there is no file {str(path)!r}.")
    selection = read_table(path).select([keys["y"], *x, *groups], as_text=groups)
    y, *others = selection.columns
    for column in y, *others[: len(x)]:
        if column.dtype.kind not in ("f" if column is y or x[1:] else "fMm"):
            raise InputError(f"column {column.name!r} must hold numbers.")
    predictors = np.column_stack(others[: len(x)]) if x[1:] else others[0]
    return as_real_data([predictors, y, *others[len(x) :]])._replace(
        remark=" ".join(selection.notes)
    )


def _estimators(name: str, options: Any, sweeps: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(options, dict):
        raise InputError(f"expected a table of keys such as degree = 1; got {options!r}.")
    kind = TYPES[check_choice("type", options.pop("type", "local-polynomial"), TYPES)]
    robust, period = options.pop("robust", False), options.pop("period", None)
    for key, value in options.items():
        if key not in _keys(kind) and key in _keys(Study):
            raise InputError(f"{key!r} belongs to the study. Move it above the first [table].")
        if key not in _keys(kind) and (owners := [n for n in TYPES if key in _keys(TYPES[n])]):
            raise InputError(f'{key!r} is a key of another type. Set type = "{owners[0]}".')
        if any(isinstance(e, dict | list) for e in (value if isinstance(value, list) else [value])):
            raise InputError(f"{key!r} takes one value, or a list of them to sweep.")
    _check_keys(options, ["type", *_keys(kind), "robust", "period"])
    if "over" in options:
        options["over"] = sweeps[check_choice("over", options["over"], sweeps)]
    swept = {key: value for key, value in options.items() if isinstance(value, list)}
    first = kind(**options | {key: listed(key, values)[0] for key, values in swept.items()})
    found = sweep(first, name, **swept) if swept else {name: first}
    return {label: modified(each, robust, period) for label, each in found.items()}
