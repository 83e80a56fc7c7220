"""What a user's estimator may return."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from xsmooth.fitting import BadResult, checked_bandwidths, checked_values
from xsmooth.inputs.placement import Placement, host_array
from xsmooth_backends import Array, load_backend

MOST_EXTRAS = 100
#: An extra that no table shows: the seconds that a fit took by the clock of another program.
OWN_CLOCK = "\tseconds"


class Estimate(NamedTuple):
    """What a study's estimator returns when it has more than a curve, or something else.

    Under `per_replication`, each part is for one data set, and has no axis of rows.

    Attributes
    ----------
    values : array_like, optional
        The curve on the grid, `(rows, m)`. A test needs none.
    lower, upper : array_like, optional
        Pointwise limits at the study's level, shaped as `values`. Give both or neither.
    band : pair of array_like, optional
        Lower and upper limits that should hold at all points at once. Without it, the pointwise
        limits are judged as a band.
    bandwidth : float or array_like, optional
        The bandwidth chosen for each data set, which the study reports.
    p_value : array_like, optional
        `(rows,)`, for the criterion "rejection".
    extras : dict, optional
        Named numbers `(rows,)`, such as degrees of freedom. Each is reported as a criterion is.

    Examples
    --------
    >>> import xsmooth as xs
    >>> @xs.per_replication
    ... def constant(x, y, grid):
    ...     mean, error = y.mean() + 0 * grid, y.std(ddof=1) / len(y) ** 0.5
    ...     return xs.Estimate(mean, mean - 2 * error, mean + 2 * error, extras={"se": error})
    >>> study = xs.Study(functions=["1"], estimators={"mean": constant}, criteria=["coverage"])
    """

    values: Any = None
    lower: Any = None
    upper: Any = None
    band: tuple[Any, Any] | None = None
    bandwidth: Any = None
    p_value: Any = None
    extras: Mapping[str, Any] | None = None


def along_points(estimate: Estimate, change: Callable[[Array], Array]) -> Estimate:
    """With that ``change`` to each part that has a value for each point."""
    values, lower, upper = (None if each is None else change(each) for each in estimate[:3])
    band = estimate.band and (change(estimate.band[0]), change(estimate.band[1]))
    return estimate._replace(values=values, lower=lower, upper=upper, band=band)


def checked(found: Any, place: Placement, shape: tuple[int, ...]) -> Estimate:
    """With curves ``(rows, m)`` on the backend, and numbers ``(rows,)`` on the host.

    ``shape`` is that of the curve as it was asked for. The p-value joins the extras.
    """
    if not isinstance(found, Estimate):
        found = _as_estimate(found)
    if all(each is None for each in found):
        raise BadResult("it returned nothing. Return the curve, or an xs.Estimate.")
    if (found.lower is None) != (found.upper is None):
        raise BadResult("its interval must have a lower and an upper limit.")
    if (band := found.band) is not None and (
        not isinstance(band, tuple | list) or [each is None for each in band] != [False, False]
    ):
        raise BadResult("its band must have a lower and an upper limit.")

    def curve(values: Any, source: str) -> Array:
        if values is None:
            return None
        values = checked_values(place, values, shape, source)
        return values if len(shape) == 2 else values[None]

    rows = shape[0] if len(shape) == 2 else 1
    return Estimate(
        curve(found.values, "it"),
        curve(found.lower, "its interval"),
        curve(found.upper, "its interval"),
        (curve(band[0], "its band"), curve(band[1], "its band")) if band else None,
        checked_bandwidths(found.bandwidth, rows),
        extras=_numbers(found, rows),
    )


def _as_estimate(found: Any) -> Estimate:
    if isinstance(found, tuple) and len(found) == 2:
        return Estimate(found[0], bandwidth=found[1])
    if isinstance(found, tuple) and len(found) == 3 and np.ndim(found[0]):
        raise BadResult("it returned three things. For limits, return xs.Estimate(...).")
    if np.isscalar(found):
        raise BadResult("it returned one number. For a test, return xs.Estimate(p_value=p).")
    return Estimate(found)


def _numbers(found: Estimate, rows: int) -> dict[str, np.ndarray]:
    if found.extras is None and found.p_value is None:
        return {}
    extras = {} if found.extras is None else found.extras
    if not isinstance(extras, Mapping) or len(extras) > MOST_EXTRAS:
        raise BadResult(
            f'its extras must be up to {MOST_EXTRAS} named numbers, as {{"edf": 4}} is.'
        )
    for name in extras.keys() - {OWN_CLOCK}:
        if not (isinstance(name, str) and name and name.isprintable()) or name in Estimate._fields:
            raise BadResult(f"its extras cannot have the name {name!r}. Choose another.")
    host, numbers = Placement(load_backend("numpy")), {}
    for name, value in [("p_value", found.p_value), *extras.items()]:
        if value is not None:
            value = host_array(value).ravel()
            value = np.repeat(value, rows) if value.size == 1 and name != "p_value" else value
            numbers[name] = checked_values(host, value, (rows,), f"for {name}, it")
    if np.any(np.abs(numbers.get("p_value", 0.5) - 0.5) > 0.5 + 1e-9):
        raise BadResult(f"its p_value must lie from 0 to 1; got {numbers['p_value'][:3]}.")
    return numbers
