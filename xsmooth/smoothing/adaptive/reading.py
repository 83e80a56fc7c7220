"""Reading a part at any points, in the units of x and y."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from xsmooth.execution.arrays import compiled
from xsmooth.execution.blocks import column, in_row_blocks, take_rows
from xsmooth.inputs.point_set import Scaling
from xsmooth.method import Curve, where_known
from xsmooth.numerics.places import Place, locate
from xsmooth.smoothing.adaptive.estimate import KnotFit
from xsmooth.smoothing.adaptive.joining import curve_at, error_at
from xsmooth.smoothing.adaptive.parts import Part
from xsmooth.smoothing.inference.limits import Uncertainty
from xsmooth.smoothing.noise.families import Family
from xsmooth.smoothing.noise.model import NoiseLevel
from xsmooth_backends import Array, backend_of, namespace


class Piece(NamedTuple):
    """Some rows of a part, with the places of the points asked for."""

    x: Array
    stands_for: Array
    #: Its values are those of the derivative that is asked for.
    fit: KnotFit
    gap: Array
    family: Family
    scaling: Scaling
    place: Place
    #: The range of the data, which reach a little beyond their end cells.
    width: Array


def in_pieces(
    part: Part,
    values: Array,
    at: Array,
    width: np.ndarray,
    read: Callable[[Piece], Any],
) -> Any:
    """``read`` of the ``values`` at the knots. All have a row for each of those, or one for all."""
    fit = part.fit._replace(values=values, shrinkage=None)
    knots = part.knots.x, part.knots.stands_for

    def of_block(some: np.ndarray) -> Any:
        own = take_rows((*knots, fit, part.gap, *part.assumed[:2]), some)
        points, length = take_rows((at, width), some)
        return read(Piece(*own, locate(own[0], points), column(length, points)))

    widths = np.full(values.shape[0], max(at.shape[1], values.shape[1]))
    return in_row_blocks(backend_of(values), widths, of_block)


def _length(piece: Piece) -> Array:
    return piece.x[:, -1:] - piece.x[:, :1]


@compiled
def local_bandwidth(piece: Piece) -> Array:
    xp = namespace(piece.x)
    return xp.exp(piece.place.line(xp.log(piece.fit.bandwidth))) * _length(piece)


def _joined(piece: Piece, values: Array) -> Curve:
    spill = piece.width / _length(piece) - 1
    x, stands_for, fit, gap, *_ = piece
    return curve_at(x, stands_for, values, fit.bandwidth, piece.place, gap, spill)


@compiled
def curve(piece: Piece, *, derivative: int, bounded: bool) -> Curve:
    """``bounded`` keeps the curve itself in its family's range."""
    fit, family, (centre, scale, *_) = piece.fit, piece.family, piece.scaling
    if fit.link and not derivative:
        found = _joined(piece, fit.link.curve)
        return found._replace(values=family.from_link(found.values)[0])
    found = _joined(piece, fit.values / _length(piece) ** derivative if derivative else fit.values)
    values = scale * found.values
    if derivative:
        return found._replace(values=values)
    return found._replace(values=family.clip(centre + values) if bounded else centre + values)


@compiled
def error(piece: Piece, *, derivative: int, bounded: bool) -> Uncertainty:
    """Only its arrays ``(rows, m)``."""
    centre = curve(piece, derivative=derivative, bounded=bounded)
    x, _, fit, _, family, scaling, place, _ = piece
    unit = family.from_link(_joined(piece, fit.link.curve).values)[1] if fit.link else scaling.scale
    std_error = error_at(x, fit, place, derivative=derivative)
    std_error = where_known(centre, std_error * (unit / _length(piece) ** derivative))
    if derivative or not bounded:
        return Uncertainty(centre.values, std_error)
    if fit.link:
        return Uncertainty(centre.values, std_error, variance=unit)
    event, noise = place.line(fit.event), place.line(fit.noise)
    variance = _of_one_row(family, scaling, centre.values, event, noise)
    return Uncertainty(centre.values, std_error, variance=variance)


def _of_one_row(family: Family, scaling: Scaling, mean: Array, event: Array, noise: Array) -> Array:
    """For `Family.limits`: the family's variance, or that of undeclared counts if it is more."""
    own = (1 - family.follows_mean) * scaling.scale**2 * noise
    return namespace(own).maximum(family.variance(mean, event), own)


@compiled
def noise_level(fit: KnotFit, family: Family | None, scaling: Scaling) -> NoiseLevel:
    if family is None:
        return NoiseLevel(fit.noise, fit.noise, fit.dof)
    mean = scaling.centre + scaling.scale * fit.values
    return NoiseLevel(fit.noise, _of_one_row(family, scaling, mean, fit.event, fit.noise), fit.dof)
