"""From the knots to any point: cubics between them, and a straight line beyond."""

from functools import partial
from typing import Any

from xsmooth.execution.arrays import clamp, elementwise, indices
from xsmooth.method import Curve
from xsmooth.numerics.differences import slopes_and_chords
from xsmooth.numerics.places import Place
from xsmooth.numerics.rows import with_ends
from xsmooth.smoothing.adaptive.estimate import KnotFit
from xsmooth.smoothing.local.kernels import CUT
from xsmooth.status import Status
from xsmooth_backends import Array, backend_of, namespace

HIGHEST_DERIVATIVE = 2
#: However narrow the window, no gap is wide below this many median gaps, as between doses.
_ORDINARY_GAPS = 8.5


def _gaps(x: Array) -> Array:
    return (x[:, 1:] - x[:, :-1]) / (x[:, -1:] - x[:, :1])


def _slopes(gaps: Array, values: Array, bandwidth: Array) -> tuple[Array, Array, Array]:
    """For Hermite cubics: at the knots; and what those at its two ends add to each gap's rise.

    Beside a gap that is wide for the bandwidth, slopes are held between 0 and twice either chord,
    so that the curve crosses it without a turn.
    """
    xp, (slopes, chords) = namespace(values), slopes_and_chords(gaps, values)
    around, widths = with_ends(chords), with_ends(gaps)
    left, right = 2 * around[:, :-1], 2 * around[:, 1:]
    least, most = xp.minimum(xp.maximum(left, right), 0.0), xp.maximum(xp.minimum(left, right), 0.0)
    wide = (xp.maximum(widths[:, :-1], widths[:, 1:]) / bandwidth) ** 2
    slopes = slopes + xp.minimum(wide, 1.0) * (clamp(slopes, least, most) - slopes)
    # Beside a far longer gap, a small step is a huge slope.
    steps = with_ends(xp.abs(chords) * gaps)
    room = steps[:, :-2] + steps[:, 1:-1] + steps[:, 2:]
    first, second = ((each - chords) * gaps for each in (slopes[:, :-1], slopes[:, 1:]))
    return slopes, clamp(first, -room, room), clamp(second, -room, room)


def curve_at(
    x: Array,
    stands_for: Array,
    values: Array,
    bandwidth: Array,
    place: Place,
    gap: Array,
    spill: Array,
) -> Curve:
    """``gap`` is the median gap, and ``spill`` how far the data reach beyond their end cells."""
    xp, gaps, reach = namespace(x), _gaps(x), CUT * bandwidth
    # The gap beside a merged knot is as many gaps of the data.
    slopes, first, second = _slopes(gaps, values, bandwidth * stands_for)
    wide = gaps > xp.maximum(xp.maximum(reach[:, :-1], reach[:, 1:]), _ORDINARY_GAPS * gap)
    start, rise = values[:, :-1], values[:, 1:] - values[:, :-1]
    cubic = start, rise + first, -2 * first - second, first + second
    tables = [xp.reshape(each, (-1,)) for each in xp.broadcast_arrays(*cubic, wide)]
    row = indices(values.shape[0], x)[:, None] * gaps.shape[1]
    limits = -spill - reach[:, :1], spill + reach[:, -1:]
    return _on_cubics(tables, row, place, (slopes[:, :1], slopes[:, -1:]), limits)


@elementwise
def _on_cubics(
    tables: list[Array], row: Array, place: Place, onward: tuple[Array, Array], limits: Any
) -> Curve:
    """The ``tables`` hold each gap's four coefficients, and whether it is wide."""
    xp, (knot, share, beyond) = namespace(row), place
    a, b, c, d, wide = map(partial(backend_of(row).gather, index=row + knot), tables)
    values = a + share * (b + share * (c + share * d)) + beyond * xp.where(beyond < 0, *onward)
    bridged = wide & (xp.abs(share - 0.5) < 0.5 - 1e-9)
    outside = (beyond < limits[0]) | (beyond > limits[1])
    status = xp.astype(bridged, xp.int16) * int(Status.GAP_BRIDGED)
    return Curve(
        xp.where(outside, xp.nan, values), xp.where(outside, int(Status.OUT_OF_REACH), status)
    )


def error_at(x: Array, fit: KnotFit, place: Place, *, derivative: int) -> Array:
    """The standard error. Beyond the data it grows by that of the slope, and then of a bend."""
    xp, widths = namespace(x), with_ends(_gaps(x))
    # Noise at the knots holds no frequency above that of their spacing.
    frequency = xp.minimum(fit.frequency, 3 / (widths[:, :-1] + widths[:, 1:]))
    error = place.line(fit.error * frequency**derivative)
    run = xp.abs(place.beyond) * xp.where(place.beyond < 0, frequency[:, :1], frequency[:, -1:])
    return error * (1 + run + run * run / 2)
