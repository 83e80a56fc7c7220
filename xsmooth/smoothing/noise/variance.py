"""The noise at the knots: what tied rows share, how its variance varies, and lone outliers.

A knot's mean has the variance ``noise / precision``. The precisions average 1.
"""

from math import prod
from typing import NamedTuple

from xsmooth.execution.arrays import clamp, compiled, floats, indices
from xsmooth.numerics.rows import average, contract, sort_rows, total, with_ends
from xsmooth.numerics.soft import TINY, chances, passes
from xsmooth.smoothing.adaptive.knots import Knots
from xsmooth_backends import Array, namespace

#: From about this many knots on, neighbouring means differ by noise more than by signal.
_ENOUGH_KNOTS = 12.5
#: Rows at one of so few phases, such as weekdays or hours, are from different periods. All that
#: they share is the curve.
_MOST_PHASES = 60
#: A heap of over this many times the average knot's rows is of several clusters.
_LARGEST_CLUSTER = 4.0
#: A variance of standardised y below this is rounding.
NO_NOISE = 1e-20
#: The log variance is a polynomial of this degree, whose j-th term has a prior variance of 1/j³.
_DEGREE = 5
#: A squared residual counts in full up to this many variances, which 1 in 2,000 exceeds if normal.
_LARGEST_SQUARE = 12.0
#: The variance at a point borrows from the rest, and so has at least these degrees of freedom.
_LEAST_DOF = 10.0
#: The range of 50 normal values is this many standard deviations.
_SPAN = 4.5
#: A knot is a lone outlier about this many standard deviations beyond both its neighbours.
_LONE = 3.5


class Replicates(NamedTuple):
    """How far residuals between knots, and the scatter within them, tell the noise."""

    precision: Array
    #: ``(1 or rows, 1)``: the weight of residuals between knots.
    trust: Array
    #: Sums of squares within knots, on the scale of ``noise``, and their degrees of freedom.
    scatter: Array
    dof: Array
    #: How many clusters a knot's rows are taken to be.
    clusters: Array = None

    def pooled(self, squares: Array, dof: Array) -> tuple[Array, Array]:
        """Squared residuals of the knots and their freedom, with what the scatter adds."""
        return self.trust * squares + self.scatter, self.trust * dof + self.dof + TINY


def neighbour_squares(x: Array, y: Array, precision: Array, order: int = 2) -> Array:
    """Divided differences of an even ``order``, squared and scaled to estimate the noise.

    Gasser, Sroka and Jennen-Steinmetz (1986), *Biometrika* 73, 625-633, for order 2.
    """
    if (count := x.shape[1] - order) < 1:
        return 0 * y
    # The floor keeps their products from overflowing.
    gaps = namespace(x).maximum((x[:, 1:] - x[:, :-1]) / (x[:, -1:] - x[:, :1]), 1e-30)
    points, steps = range(order + 1), [gaps[:, j : j + count] for j in range(order)]
    ys, ps = ([each[:, j : j + count] for j in points] for each in (y, precision))
    apart = {(i, j): sum(steps[i:j]) for j in points for i in range(j)}
    factors = [(-1) ** j / prod(d for pair, d in apart.items() if j in pair) for j in points]
    squares = sum(c * each for c, each in zip(factors, ys, strict=True)) ** 2
    squares = squares / sum(c * c / each for c, each in zip(factors, ps, strict=True))
    return with_ends(squares if order == 2 else with_ends(squares))


@compiled
def replicates(knots: Knots) -> Replicates:
    """Rows at one x may share an effect, so that their mean has the variance τ² + σ² / count."""
    xp, weights, counts, size = namespace(knots.x), knots.weights, knots.counts, knots.x.shape[1]
    zeros = xp.zeros_like(weights)
    if counts is None:
        return Replicates(weights / average(weights), zeros[:, :1] + float(size > 2), zeros, zeros)
    if knots.unmerged:
        unit = average(weights)
        return Replicates(
            weights / unit, zeros[:, :1] + 1, knots.scatter / unit, counts - 1, counts
        )
    dof = total(counts - 1)
    within = total(knots.scatter) / (dof + TINY)
    squares = neighbour_squares(knots.x, knots.means, weights)
    squares = squares[:, 1:-1] if size > 2 else squares
    between = average(squares)
    for _ in range(4):  # A bend in the curve is no noise. A χ² cut at 4 has the mean 0.92.
        between = average(xp.minimum(squares, 4 * between)) / 0.92
    copies = floats(within < 1e-14)
    excess = (between + 1e-20) / (within + 1e-14)
    enough = passes(zeros[:, :1] + size, _ENOUGH_KNOTS)
    if knots.periods is not None:
        enough = enough * floats(size > _MOST_PHASES * knots.periods)
    z = xp.log(excess) / xp.sqrt(4 / max(size - 2, 1) + 2 / (dof + TINY))
    shared = xp.maximum(enough * passes(z, 2.0), copies)
    # τ² / σ² is what makes second differences of the means as noisy as they are found to be.
    around = with_ends(1 / counts)
    rows = average(6 / (around[:, :-2] + 4 / counts + around[:, 2:]))
    ratio = shared * xp.maximum(excess - 1, 0.0) / rows
    sharing = xp.minimum(counts, _LARGEST_CLUSTER * average(counts))
    precision = weights / xp.where(copies > 0, counts, 1 + ratio * sharing)
    trust = xp.maximum(xp.maximum(enough, copies), 1 - xp.minimum(dof / size, 1.0))
    # Weighted rows may be tallies, whose means are far steadier than their scatter suggests.
    unequal = floats(average(weights**2 / (counts * knots.squares)) < 1 - 1e-9)
    own, unit = 1 - xp.maximum(shared, unequal * enough * passes(-z, 2.0)), average(precision)
    scatter, trust = own * knots.scatter / unit, trust * float(size > 2)
    return Replicates(precision / unit, trust, scatter, own * (counts - 1), counts / sharing)


class Basis(NamedTuple):
    """Functions ``(1 or rows, terms, knots)`` that are orthonormal under ``shares``."""

    functions: Array
    shares: Array


@compiled
def variance_basis(x: Array, ties: Replicates, stands_for: Array) -> Basis:
    """Polynomials in the mean of x and its rank, which follow both a crowd and a sparse tail.

    The last term is the log precision, since weights need not be inverse variances.
    """
    xp, size = namespace(x), total(stands_for)
    position = x + (xp.cumulative_sum(stands_for, axis=1) - (stands_for + 1) / 2) / (size - 1) - 1
    shares = ties.trust + ties.dof + TINY
    # A part is spread evenly, or the functions would be unbounded where no row is replicated.
    shares = 0.8 * shares / total(shares) + 0.2 * stands_for / size
    last = xp.ones_like(position + shares + ties.precision)
    functions, clusters = last[:, None, :], 1.0 if ties.clusters is None else ties.clusters
    for degree in range(_DEGREE + 1):
        last = position * last if degree < _DEGREE else xp.log(ties.precision / clusters)
        last = last - _combined(functions, _projected(functions, shares * last))
        last = last / xp.sqrt(total(shares * last * last) + 1e-6)
        functions = xp.concat([functions, last[:, None, :]], axis=1)
    return Basis(functions, shares)


def _projected(functions: Array, values: Array) -> Array:
    return contract(functions, values)


def _combined(functions: Array, coefficients: Array) -> Array:
    return contract(functions.mT, coefficients)


class Variance(NamedTuple):
    variance: Array
    #: ``(rows, 1)``: the degrees of freedom of the variance at a point.
    dof: Array
    #: The posterior variance of its log, relative to the mean level.
    doubt: Array = None


def fit_variance(
    residuals: tuple[Array, Array], basis: Basis, start: Variance | None = None
) -> Variance:
    """Regress sums of squares, with their degrees of freedom, on the basis with a log link."""
    squares, dof = residuals
    noise = start or _constant(squares, dof)
    for _ in range(3):
        noise = _scoring_step(squares, dof, basis, noise.variance)
    return noise


@compiled
def within_the_data(noise: Variance, knots: Knots) -> Variance:
    """Its posterior root mean square, which is larger at a far x; but within the range of y."""
    xp, shares = namespace(knots.x), knots.stands_for / total(knots.stands_for)
    most = xp.maximum((knots.y_range / _SPAN) ** 2, xp.exp(total(shares * xp.log(noise.variance))))
    mean = noise.variance * xp.exp(noise.doubt - total(shares * noise.doubt))
    return noise._replace(variance=xp.minimum(mean, most))


@compiled
def _constant(squares: Array, dof: Array) -> Variance:
    return Variance(total(squares) / total(dof) + NO_NOISE + 0 * squares, total(dof))


@compiled
def _scoring_step(squares: Array, dof: Array, basis: Basis, variance: Array) -> Variance:
    xp, (functions, shares), count = namespace(squares), basis, total(dof)
    # Only one or two squares are ever cut, so that skewed noise keeps its variance.
    ratios = squares / (variance * xp.maximum(dof, 1.0))
    third = sort_rows(ratios)[:, -min(3, ratios.shape[1]) :][:, :1]
    squares = squares * xp.minimum(xp.maximum(2 * third, _LARGEST_SQUARE) / (ratios + TINY), 1.0)
    score = squares / variance - dof
    step = _combined(functions, _projected(functions, score / count))
    # Taking the step as a factor keeps it from overshooting.
    coefficients = _projected(functions, shares * xp.log(variance * xp.maximum(1 + step, 0.15)))
    scatter = total(((score - dof * step) / xp.maximum(1 + step, 1.0)) ** 2) / count
    error, terms = xp.maximum(scatter, 2.0) / count, functions[:, 1:, :]
    kept = _shrinkage(coefficients[:, 1:], error)
    shape = xp.exp(clamp(_combined(terms, kept * coefficients[:, 1:]), -40.0, 40.0))
    variance = shape * total(squares / shape) / count + NO_NOISE
    pooled = xp.maximum(2 / (error * (1 + total(kept))), _LEAST_DOF)
    return Variance(variance, xp.minimum(pooled, count), _combined(terms * terms, kept * error))


def _shrinkage(coefficients: Array, error: Array) -> Array:
    """Wiener factors, averaged over priors from equal noise to variances that span decades.

    The axes are terms, priors and rows: a short last axis would be slow.
    """
    xp, term = namespace(error), floats(indices(_DEGREE + 1, error))[:, None, None] + 1
    size = floats(indices(8, error))[:, None]
    prior = xp.where(size > 0, 10 ** (size / 2 - 2), 0.0) / xp.where(term > _DEGREE, 1.0, term**3)
    spread = prior + error[:, 0]
    cost = xp.sum(xp.log(spread) + coefficients.T[:, None, :] ** 2 / spread, axis=0, keepdims=True)
    return xp.sum(chances(cost / 2) * prior / spread, axis=1).T


def balanced(x: Array, knots: Knots, ties: Replicates) -> Replicates:
    """Less any trend of the weights along x that the noise does not bear out.

    Such a trend does not change the mean at any x, but it would hide the curve where they are low.
    """
    basis = variance_basis(x, ties, knots.stands_for)
    noise = fit_variance(differences(x, knots.means, ties), basis)
    return _balanced(ties, basis, noise.variance)


@compiled
def _balanced(ties: Replicates, basis: Basis, variance: Array) -> Replicates:
    xp, trends = namespace(variance), basis.functions[:, 1:-1, :]
    own, found = (
        _projected(trends, basis.shares * xp.log(each)) for each in (ties.precision, variance)
    )
    power = clamp(total(own * found) / (total(own * own) + TINY), 0.0, 1.0)
    factor = xp.exp(-power * _combined(trends, own))
    factor = factor / average(factor * ties.precision)
    return ties._replace(precision=factor * ties.precision, scatter=factor * ties.scatter)


@compiled
def differences(x: Array, y: Array, ties: Replicates) -> tuple[Array, Array]:
    """Of fourth order, which a steep curve disturbs less, where there are knots enough."""
    order = 4 if x.shape[1] >= _ENOUGH_KNOTS else 2
    return ties.pooled(neighbour_squares(x, y, ties.precision, order), 1.0)


@compiled
def without_lone_outliers(y: Array, line: Array, variance: Array, ties: Replicates) -> Array:
    """y less its line, with any knot far beyond both neighbours put level with the nearer.

    It must stand out from the line and without it, or a level stretch across a gap would.
    """
    xp, rest = namespace(y), y - line
    if y.shape[1] < 4:
        return rest
    around = with_ends(ties.precision)  # A precise knot may stand out by its neighbours' noise.
    least = xp.minimum(ties.precision, xp.minimum(around[:, :-2], around[:, 2:]))
    room = _LONE * xp.sqrt(variance / least)
    (tilted, first), (level, second) = _standing_out(rest, room), _standing_out(y, room)
    excess = clamp(tilted, xp.minimum(level, 0.0), xp.maximum(level, 0.0))
    return rest - ties.trust * excess * passes(xp.minimum(first, second), 1.0)


def _standing_out(y: Array, room: Array) -> tuple[Array, Array]:
    """The excess over both neighbours, and its share of the room. A true peak has steep flanks, so
    they add to the room."""
    xp, size = namespace(y), y.shape[1]
    left = xp.concat([y[:, 1:2], y[:, :-1]], axis=1)
    right = xp.concat([y[:, 1:], y[:, -2:-1]], axis=1)
    excess = y - clamp(y, xp.minimum(left, right), xp.maximum(left, right))
    steps, none = xp.abs(y[:, 1:] - y[:, :-1]), xp.zeros_like(y[:, :1])
    before, after = [none, none, steps[:, :-1]], [steps[:, 1:], none, none]
    flanks, knot = xp.concat(before, axis=1) + xp.concat(after, axis=1), indices(size, y)
    # An end has one flank, which may well be steepening toward it.
    flanks = flanks * (0.5 + 3.5 * floats((knot == 0) | (knot == size - 1)))
    return excess, xp.abs(excess) / (room + flanks)


@compiled
def tail_weight(residuals: Array, variance: Array) -> Array:
    """Their kurtosis less 2. So even normal ones have some, as real noise nearly always does."""
    squares = residuals * residuals / variance
    return clamp(average(squares * squares) / (average(squares) ** 2 + TINY) - 2, 0.0, 30.0)
