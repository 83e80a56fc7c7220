"""From the caller's data to float64 arrays on a backend, and back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.execution.arrays import compiled, to_host
from xsmooth_backends import Array, Backend, current_backend, namespace, owner_of


def unmasked(values: Any) -> Any:
    """``values`` with NaN or NaT for whatever is masked, also inside lists."""
    if isinstance(values, list | tuple):
        kinds = set(map(type, values))
        nested = any(issubclass(kind, list | tuple | np.ma.MaskedArray) for kind in kinds)
        return [unmasked(each) for each in values] if nested else values
    if not isinstance(values, np.ma.MaskedArray) or not np.ma.is_masked(values):
        return values
    if values.dtype.kind in "Mm":
        return values.filled(values.dtype.type("NaT", np.datetime_data(values.dtype)))
    return np.ma.filled(values.astype(float if values.dtype.kind in "biuf" else object), np.nan)


def host_floats(name: str, values: Any) -> np.ndarray:
    """Lists, pandas objects and NumPy arrays as float64; missing and masked values become NaN."""
    try:
        values = unmasked(values)
        array = np.asarray(values)
        if array.dtype == object and hasattr(values, "to_numpy"):
            array = values.to_numpy(na_value=np.nan)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its values have the type {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be a rectangular array of real numbers; convert it first ({error})."
        ) from error


def on_device(values: Any) -> Backend | None:
    """The backend that holds ``values``; None for host data, NumPy arrays among them."""
    owner = owner_of(values)
    return None if owner is None or owner.on_host else owner


def host_array(values: Any) -> np.ndarray:
    return to_host(values) if on_device(values) else np.asarray(values)


@dataclass(frozen=True)
class Placement:
    """Where a call computes, and the form in which its caller gets arrays back."""

    backend: Backend
    #: The float type of results that stay on the device; None returns NumPy arrays.
    device_dtype: Any = None

    def floats(self, name: str, values: Any, *, gradient: bool = False) -> Array:
        """``values`` as a float64 array on the backend. Call it within the backend's scope."""
        owner, backend, xp = on_device(values), self.backend, self.backend.xp
        if owner is None:
            return backend.to_device(host_floats(name, values))
        if owner.name != backend.name:
            raise InputError(
                f"{name} is a {owner.name} array, but this call runs on {backend.name}. "
                "Convert the arrays to one library."
            )
        if xp.isdtype(values.dtype, "complex floating"):
            raise InputError(f"{name} must hold real numbers; got the type {values.dtype}.")
        values = backend.adopt(values if gradient else backend.without_gradient(values))
        return xp.astype(values, xp.float64, copy=False)

    def result(self, array: Array) -> Array:
        """A copy of a device or host array in the caller's form, which the caller may change."""
        if self.device_dtype is None:
            return to_host(array).copy()
        xp = self.backend.xp
        if not on_device(array):
            array = self.backend.to_device(array)
        floating = xp.isdtype(array.dtype, "real floating")
        return xp.astype(array, self.device_dtype if floating else array.dtype, copy=True)

    def scalar_or_array(self, array: Array) -> Array:
        """Like `result`, with a lone NumPy number as a scalar."""
        result = self.result(array)
        return result[()] if isinstance(result, np.ndarray) else result


@contextmanager
def placed(*inputs: Any) -> Iterator[Placement]:
    """Enter the scope of the backend that holds ``inputs``, or of the chosen one for host data."""
    owner = next(filter(None, map(on_device, inputs)), None)
    placement = Placement(owner, owner.caller_dtype()) if owner else Placement(current_backend())
    with placement.backend.scope():
        yield placement


@compiled
def _all_finite(array: Array) -> Array:
    xp = namespace(array)
    return xp.all(xp.isfinite(array))


def is_finite(array: Array) -> bool:
    return bool(to_host(_all_finite(array)))


def check_finite(name: str, array: Array, remedy: str = "Remove or replace them.") -> None:
    """Refuse NaN and infinity, naming where they are."""
    if is_finite(array):
        return
    places = np.argwhere(~np.isfinite(np.atleast_1d(to_host(array))))
    listed = ", ".join(str(at[0] if len(at) == 1 else tuple(at)) for at in places[:5].tolist())
    values, more = "values" if len(places) > 1 else "value", ", ..." if len(places) > 5 else ""
    raise InputError(
        f"{name} has {len(places):,} missing or infinite {values}, at index {listed}{more}. "
        + remedy
    )
