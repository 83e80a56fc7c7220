"""The one model of the noise. Row i, at a knot k of the table, has the error

    eᵢ = σ(xᵢ) (uᵢ - ūₖ + aₖ √(Σ w²) / Σ w),                                        (1)

with u independent standard normal, ūₖ their weighted mean at the knot, and a `Serial` along the
knots. So σ² is the variance that independent rows would need to explain their mean's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from xsmooth.errors import check_integer
from xsmooth.execution.arrays import broadcast, compiled, constant, to_host
from xsmooth.execution.blocks import column, join_rows, take_rows
from xsmooth.inputs.point_set import Points
from xsmooth.numerics import random
from xsmooth.numerics.places import locate
from xsmooth.numerics.rows import add_in_rows, average, search_in_rows, take_in_rows
from xsmooth.numerics.soft import TINY
from xsmooth.smoothing.noise.correlation import Serial
from xsmooth.smoothing.noise.families import Family
from xsmooth_backends import Array, namespace
from xsmooth_backends.trees import map_leaves


class NoiseLevel(NamedTuple):
    """``(rows, m)``: the noise at some knots."""

    #: σ² of (1), for standardised y.
    variance: Array
    #: The variance of one row in y's own units, as `Family.limits` wants it.
    of_family: Array
    #: The variance's degrees of freedom; a column if they are the same everywhere.
    dof: Array


class NoiseTable(NamedTuple):
    """The noise of some data sets at their rising ``knots``."""

    rows: np.ndarray
    knots: Array
    level: NoiseLevel


class Clusters(NamedTuple):
    """``(1 or rows, n)``: each row's subject, counted from 0, and that subject's effect on it."""

    subject: Array
    effect: Array


@dataclass(frozen=True, eq=False, repr=False)
class Noise:
    """The noise around a smoother's curves: its variance along x, its correlation, its subjects.

    Every built-in smoother has one as `Fitted.noise`, and its limits rest on it.

    Examples
    --------
    >>> import xsmooth as xs
    >>> x = np.linspace(0, 1, 2000)[None]
    >>> y = x + np.random.default_rng(0).normal(0, 0.1 + x)
    >>> noise = xs.Adaptive().fit(xs.Sample(x, y)).noise
    >>> (noise.variance(np.array([[0.1, 0.5]])) ** 0.5).round(1)
    array([[0.2, 0.6]])
    >>> noise.draw(key=0, count=3).shape
    (3, 2000)
    """

    #: The x and weights of the rows.
    points: Points
    #: A column: the unit of standardised y.
    scale: Array
    #: The variance at knots. A data set that is in several has the noise of the last.
    tables: list[NoiseTable]
    #: ``(rows,)`` twice, on the host.
    serial: Serial
    #: ``(rows,)``, on the host: the usual gap between the knots that are so correlated.
    gap: np.ndarray
    #: That of proportions or counts; None if no data set has a bound.
    family: Family | None = None
    #: Subjects, or periods, whose rows share their errors.
    clusters: Clusters | None = None
    #: After which the noise repeats.
    period: float | None = None

    @property
    def correlation(self) -> np.ndarray:
        """``(rows,)``: that of the errors at neighbouring x, as the limits allow for it."""
        return self.serial.lag_one

    def variance(self, at: Array) -> Array:
        """The variance of the noise. What tied rows share counts toward it.

        Parameters
        ----------
        at : (1 or rows, m)

        Returns
        -------
        (rows, m)
        """
        return self.standardised(at) * self.scale**2

    def draw(self, key: int, count: int) -> Array:
        """Noise like the data's, at their own x.

        It is normal. With subjects, each one's fitted line is added, times a normal draw.

        Parameters
        ----------
        key : int
            The seed. Every backend draws the same from it.
        count : int

        Returns
        -------
        (rows × count, n)
            ``count`` consecutive rows for each data set, as `Fitted.apply` takes them.
        """
        key, count = check_integer("key", key, 0, 2**64 - 1), check_integer("count", count, 1)
        x, own = self._in_period(self.points.x), (self.points.weights, self.scale)
        groups, drawn = [], []
        for stream, (rows, knots, level) in enumerate(self.tables):
            each, start = np.arange(len(rows)).repeat(count), random.address(key, 2 * stream + 1, 0)
            table = take_rows((knots, level.variance), each)
            serial = Serial(*(column(part[rows[each]], x) for part in self.serial))
            arrays = constant(start, x), *take_rows((x, *own), rows[each]), *table, serial
            groups.append((count * rows[:, None] + np.arange(count)).ravel())
            drawn.append(_drawn(*arrays, rows=len(each)))
        errors = join_rows(groups, drawn)
        if self.clusters is None:
            return errors
        clusters = take_rows(self.clusters, np.arange(len(self.correlation)).repeat(count))
        return _by_clusters(errors, clusters, constant(random.address(key, 0, 0), x))

    def _in_period(self, at: Array) -> Array:
        return at if self.period is None else at % self.period

    def _at(self, at: Array, pick: Callable[[NoiseLevel], Any]) -> Any:
        at, groups = self._in_period(at), [each.rows for each in self.tables]
        found = [
            _read(knots, pick(level), take_rows(at, rows)) for rows, knots, level in self.tables
        ]
        return join_rows(groups, found)

    def standardised(self, at: Array) -> Array:
        """`variance`, for standardised y."""
        return self._at(at, lambda level: level.variance)

    def for_limits(self, at: Array) -> tuple[Array, Array | None]:
        """The variance's degrees of freedom and, under a family, the variance of one row."""
        return self._at(at, lambda level: (level.dof, self.family and level.of_family))

    def mean_level(self) -> np.ndarray:
        """``(rows, 2)``, on the host: the mean variance of y, and its degrees of freedom."""
        found = [(average(level.variance), average(level.dof)) for *_, level in self.tables]
        variance, dof = map(to_host, join_rows([each.rows for each in self.tables], found))
        return np.hstack([variance * to_host(self.scale) ** 2, dof])

    def inflation(self, window: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
        """How correlation multiplies the variance of a plain mean over a length ``window``."""
        return Serial(*(each[rows] for each in self.serial)).below(self.gap[rows] / window)


@compiled
def _read(knots: Array, tables: Any, at: Array) -> Any:
    place = locate(knots, at)

    def read(table: Array) -> Array:
        if table.shape[1] > 1:
            return place.line(table)
        return broadcast(table, (table.shape[0], at.shape[1]))

    return map_leaves(read, tables)


@compiled
def _drawn(
    start: Array,
    x: Array,
    weights: Array | None,
    scale: Array,
    knots: Array,
    variance: Array,
    serial: Serial,
    *,
    rows: int,
) -> Array:
    """Equation (1)."""
    xp, size = namespace(x), knots.shape[1]
    weights = xp.ones_like(x) if weights is None else weights
    knot = search_in_rows(knots[:, :-1] / 2 + knots[:, 1:] / 2, x)
    u = random.normal(start, rows=rows, count=x.shape[1])
    shocks = random.normal(random.following(start), rows=rows, count=2 * size)
    series = xp.sqrt(serial.share) * random.autoregressive(shocks[:, :size], serial.phi)
    series = series + xp.sqrt(1 - serial.share) * shocks[:, size:]
    mass, squares, sums = (add_in_rows(knot, weights * each, size) for each in (1, weights, u))
    shift = (series * xp.sqrt(squares) - sums) / (mass + TINY)
    return scale * xp.sqrt(locate(knots, x).line(variance)) * (u + take_in_rows(shift, knot))


@compiled
def _by_clusters(errors: Array, clusters: Clusters, start: Array) -> Array:
    """The wild cluster bootstrap of the effects, with normal multipliers."""
    factors = random.normal(start, rows=errors.shape[0], count=errors.shape[1])
    return errors + clusters.effect * take_in_rows(factors, clusters.subject)
