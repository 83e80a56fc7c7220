"""Columns from a caller's data frame, and results in the same library: pandas or Polars."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from xsmooth.errors import InputError, suggestion
from xsmooth.execution.arrays import to_host
from xsmooth.inputs.placement import host_array, on_device, unmasked


def _is_polars(values: Any) -> bool:
    return type(values).__module__.startswith("polars.")


def columns_of(data: Any, **arguments: Any) -> list[Any]:
    """The ``arguments``, with each that is a name replaced by that column of ``data``."""
    if data is None:
        for name, value in arguments.items():
            if isinstance(value, str):
                raise InputError(f"{name}={value!r} names a column, so pass its frame as data=.")
        return list(arguments.values())
    import narwhals as nw

    try:
        frame = nw.from_native(data, eager_only=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"data must be a pandas or Polars DataFrame whose columns have distinct names; got "
            f"{type(data).__name__}."
        ) from error

    def column(name: str, value: Any) -> Any:
        if (
            isinstance(value, list | tuple)
            and 0 < len(value) != len(frame)
            and str(value[0]) in frame.columns
        ):
            raise InputError(f"{name} takes one column; got {value!r:.80}. Combine them into one.")
        if not isinstance(value, str | int):
            return value
        if value not in frame.columns:
            names = list(map(str, frame.columns))
            raise InputError(
                f"{name}={value!r} is not a column. The columns are "
                f"{', '.join(map(repr, names[:100]))}.{suggestion(value, names)}"
            )
        return frame.get_column(value).to_native()

    return [column(*each) for each in arguments.items()]


def against_index(y: Any) -> Any:
    """The x of a Series that comes alone: its index, or in Polars its row numbers."""
    if hasattr(y, "iloc") and y.index.nlevels == 1:
        return y.index
    if _is_polars(y):
        return np.arange(len(y))
    raise InputError("Give both x and y. Only a Series, with an index of one level, needs no x.")


def label_codes(name: str, values: Any) -> tuple[list[Hashable], np.ndarray]:
    """The distinct labels in their natural order, and each value's place; -1 if it is missing."""
    import pandas as pd

    if _is_polars(values):  # NumPy would lose an Enum's order, and beside a null an integer's type.
        kind, values = values.dtype, values.to_list()
        if type(kind).__name__ == "Enum":
            values = pd.Categorical(values, list(kind.categories))
    if not isinstance(getattr(values, "dtype", None), pd.api.extensions.ExtensionDtype):
        values = host_array(values) if on_device(values) else unmasked(values)
        values = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    try:
        codes, found = pd.factorize(values if values.ndim == 1 else values.ravel(), sort=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold one label for each row ({error}).") from None
    labels = pd.Index(found).tolist()
    if found.dtype != "category" and all(isinstance(each, str) for each in labels):
        order = sorted(range(len(labels)), key=lambda place: _natural_order(labels[place]))
        labels, codes = [labels[place] for place in order], np.append(np.argsort(order), -1)[codes]
    return labels, codes.astype(np.int64).reshape(values.shape)


def _natural_order(label: str) -> list[int | str]:
    """Site 2 comes before site 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,18})", label))]


@dataclass(frozen=True)
class Naming:
    """What the caller calls x, y and the rows, and whether it holds them in Polars."""

    x: str = "x"
    y: str = "y"
    index: Any = None
    polars: bool = False

    @classmethod
    def of(cls, x: Any, y: Any, exposure: Any = None) -> "Naming":
        x_name, y_name, per = (getattr(each, "name", None) for each in (x, y, exposure))
        y_name = y_name if exposure is None else f"{y_name or 'y'} / {per or 'exposure'}"
        index = y.index if hasattr(y, "iloc") and y.ndim == 1 else None
        return cls(str(x_name or "x"), str(y_name or "y"), index, _is_polars(y))

    def series(self, values: Any, name: str) -> Any:
        """One value for each of the caller's rows, as a Series if y was one."""
        if values.ndim != 1 or not (self.polars or self.index is not None):
            return values
        import narwhals as nw
        import pandas as pd

        if self.polars:
            return nw.new_series(name, to_host(values), backend="polars").to_native()
        return pd.Series(to_host(values), self.index, name=name)

    def frame(self, table: Any) -> Any:
        """A pandas ``table`` in the caller's library."""
        if not self.polars:
            return table
        import narwhals as nw

        def converted(name: str) -> Any:
            values = table[name]
            values = values.dt.as_unit("us") if getattr(values.array, "unit", "") == "s" else values
            if (zone := getattr(values.dtype, "tz", None)) is not None:
                utc = nw.new_series(name, values.dt.tz_convert(None).to_numpy(), backend="polars")
                # Polars knows only zones that have a name.
                named = getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC"
                return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(named).to_native()
            return values.tolist() if values.dtype.kind == "O" else values.to_numpy()

        return nw.from_dict({name: converted(name) for name in table}, backend="polars").to_native()
