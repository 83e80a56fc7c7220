"""From the knots to any point: cubics between them, and a straight line beyond."""

from xsmooth.execution.arrays import clamp
from xsmooth.method import Curve
from xsmooth.numerics.differences import slopes_and_chords
from xsmooth.numerics.places import Place
from xsmooth.numerics.rows import take_in_rows, with_ends
from xsmooth.smoothing.adaptive.estimate import KnotFit
from xsmooth.smoothing.local.kernels import CUT
from xsmooth.status import Status
from xsmooth_backends import Array, namespace

HIGHEST_DERIVATIVE = 2
#: However narrow the window, no gap is wide below this many median gaps, as between doses.
_ORDINARY_GAPS = 8.5


def _gaps(x: Array) -> Array:
    return (x[:, 1:] - x[:, :-1]) / (x[:, -1:] - x[:, :1])


def _joined(gaps: Array, values: Array, bandwidth: Array, place: Place) -> Array:
    """Hermite cubics. Beside a gap that is wide for the bandwidth, slopes are held between 0 and
    twice either chord, so that the curve crosses it without a turn."""
    xp, (slopes, chords) = namespace(values), slopes_and_chords(gaps, values)
    around, widths = with_ends(chords), with_ends(gaps)
    left, right = 2 * around[:, :-1], 2 * around[:, 1:]
    least, most = xp.minimum(xp.maximum(left, right), 0.0), xp.maximum(xp.minimum(left, right), 0.0)
    wide = (xp.maximum(widths[:, :-1], widths[:, 1:]) / bandwidth) ** 2
    slopes = slopes + xp.minimum(wide, 1.0) * (clamp(slopes, least, most) - slopes)
    # Beside a far longer gap, a small step is a huge slope.
    steps = with_ends(xp.abs(chords) * gaps)
    room = steps[:, :-2] + steps[:, 1:-1] + steps[:, 2:]
    first, second = (
        take_in_rows(clamp((each - chords) * gaps, -room, room), place.knot)
        for each in (slopes[:, :-1], slopes[:, 1:])
    )
    share = place.share
    bulge = share * (1 - share) * (first - share * (first + second))
    onward = xp.where(place.beyond < 0, slopes[:, :1], slopes[:, -1:])
    return place.line(values) + bulge + onward * place.beyond


def curve_at(
    x: Array, values: Array, bandwidth: Array, place: Place, gap: Array, spill: Array
) -> Curve:
    """``gap`` is the median gap, and ``spill`` how far the data reach beyond their end cells."""
    xp, gaps = namespace(x), _gaps(x)
    values = _joined(gaps, values, bandwidth, place)
    reach = CUT * bandwidth
    wide = gaps > xp.maximum(xp.maximum(reach[:, :-1], reach[:, 1:]), _ORDINARY_GAPS * gap)
    bridged = take_in_rows(wide, place.knot) & (xp.abs(place.share - 0.5) < 0.5 - 1e-9)
    outside = (place.beyond < -spill - reach[:, :1]) | (place.beyond > spill + reach[:, -1:])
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
