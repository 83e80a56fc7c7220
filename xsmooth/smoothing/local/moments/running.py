"""Exact moments from running sums, for a kernel that is a polynomial on either side of t.

Measure x from an anchor, as z, so that u = (x - t) / radius = a z + b. Then K(u) uʳ is a polynomial
Σ cₖ zᵏ on each half of a window, and that half's share of a moment is

    Σₖ cₖ Σᵢ wᵢ zᵢᵏ,                                                              (1)

whose inner sums are differences of running sums: a window costs the same however wide it is.
Every k-th point is an anchor, so each window of k points holds one, and the sums run outward from
it. No point outside a window then enters its sums, and |b| is at most 1, so (1) cancels few digits.
"""

from functools import reduce
from math import comb, inf
from operator import add
from typing import NamedTuple

from xsmooth.execution.arrays import broadcast, clamp, compiled, floats, indices
from xsmooth.inputs.point_set import Points
from xsmooth.numerics.polynomials import Terms, dot, powers
from xsmooth.numerics.rows import flat_index, running_powers, take_in_rows
from xsmooth.smoothing.local.local_polynomial import LocalModel, Moments
from xsmooth_backends import Array, backend_of, namespace

_LARGEST_POWER = 1e200


class Anchors(NamedTuple):
    """The static sizes: how many a row has at most, and how many points their sums run each way."""

    number: int
    reach: int

    @classmethod
    def of(cls, count: Array, k: Array) -> "Anchors":
        """For windows of ``k`` among ``count`` points, both on the host."""
        reach = (count // k > 1) * k + (count // k == 1) * (count // 2 + 1)
        return cls(int((count // k).max()), int(reach.max()))


class Halves(NamedTuple):
    """For each window: where the running sums up to its start, to t and to its end lie; a and b."""

    places: tuple[Array, Array, Array]
    slope: Array
    shift: Array


class Runs(NamedTuple):
    """``(rows, places)``: the point that each place of the running sums adds, its sign and z."""

    point: Array
    sign: Array
    z: Array


@compiled
def lay_runs(
    x: Array,
    sizes: tuple[Array, Array],
    window: tuple[Array, Array],
    at: Array,
    radius: Array,
    *,
    plan: Anchors,
) -> tuple[Runs, Halves]:
    """For sorted x, and the columns of `Anchors.of`. A ``window`` is given by its first point, and
    the first that is not below t."""
    xp, (count, k), (first, middle) = namespace(x), sizes, window
    lowest = (count - (count // k - 1) * k - 1) // 2
    anchors = xp.minimum(lowest + k * indices(plan.number, x)[None, :], count - 1)
    origins = take_in_rows(x, anchors)
    units = take_in_rows(x, xp.minimum(anchors + k, count - 1))
    units = units - take_in_rows(x, xp.maximum(anchors - k, 0))
    units = units + floats(units == 0)

    steps = indices(plan.reach + 1, x)
    outward, sign = xp.concat([steps - 1, -steps]), floats(steps > 0)
    point = clamp(anchors[:, :, None] + outward, 0, count[:, :, None] - 1)
    z = (take_in_rows(x, point) - origins[:, :, None]) / units[:, :, None]
    point, z = (xp.reshape(each, (z.shape[0], -1)) for each in (point, z))
    runs = Runs(point, xp.tile(xp.concat([sign, -sign]), (1, plan.number)), z)

    own = (first - lowest + k - 1) // k
    anchor, start = lowest + k * own, own * outward.shape[0]
    leftward = start + anchor + (plan.reach + 1)
    inner = xp.where(middle < anchor, leftward - middle, start + middle - anchor)
    places = leftward - first, inner, start + first + k - anchor
    slope, shift = take_in_rows(units, own) / radius, (take_in_rows(origins, own) - at) / radius
    return runs, Halves(places, slope, shift)


@compiled
def running_sums(
    points: Points, runs: Runs, halves: Halves, *, model: LocalModel, plan: Anchors
) -> tuple[tuple[Terms, Terms], Halves]:
    """Those of w zᵏ and of w y zᵏ as flat tables, and the ``halves`` with their places in those."""
    xp, shape = namespace(runs.z), (points.sums.shape[0], runs.z.shape[1])

    def as_runs(values: Array) -> Array:
        return xp.reshape(broadcast(values, shape), (-1, plan.reach + 1))

    def tables(values: Array | None, highest: int) -> Terms:
        signed = runs.sign if values is None else runs.sign * take_in_rows(values, runs.point)
        count = model.kernel.inner * model.kernel.outer + highest + 1
        found = running_powers(as_runs(signed), as_runs(runs.z), count=count)
        return tuple(xp.reshape(each, (-1,)) for each in found)

    rows = shape[0], halves.slope.shape[1]
    start, inner, end = (flat_index(broadcast(a, rows), shape[1]) for a in halves.places)
    sums = tables(points.weights, 2 * model.degree), tables(points.sums, model.degree)
    return sums, halves._replace(places=(start, inner, end))


def running_moments(
    sums: tuple[Terms, Terms], halves: Halves, model: LocalModel
) -> tuple[Moments, Array]:
    """Elementwise: the moments in units of the radius, and a bound on the terms of (1)."""
    gather, (places, a, b), kernel = backend_of(halves.slope).gather, halves, model.kernel
    highest = max(kernel.inner * kernel.outer, 2 * model.degree)
    of_a, of_b = ([1.0, *powers(each, each, highest)] for each in (a, b))

    def in_z(of_u: dict[int, int]) -> Terms:
        """From the coefficients of a polynomial in u, by their powers."""
        return [
            of_a[k] * reduce(add, (c * comb(m, k) * of_b[m - k] for m, c in of_u.items() if m >= k))
            for k in range(max(of_u, default=-1) + 1)
        ]

    # K is a polynomial in |u|, whose odd powers change their sign at t.
    terms = {kernel.inner * j: (-1) ** j * comb(kernel.outer, j) for j in range(kernel.outer + 1)}
    even, odd = (in_z({m: c for m, c in terms.items() if m % 2 == side}) for side in (0, 1))
    shifts = [in_z({r: 1}) for r in range(1, 2 * model.degree + 1)]

    def moments(tables: Terms, count: int) -> tuple[tuple[Array, ...], Array]:
        whole, signed = [], []
        for k, table in enumerate(tables):
            start, end = gather(table, places[0]), gather(table, places[2])
            if k < len(even) + count - 1:
                whole.append(end - start)
            if odd:
                signed.append(end + start - 2 * gather(table, places[1]))
        of_z = [dot(even, whole[r:]) for r in range(count)]
        of_z = [each + dot(odd, signed[r:]) for r, each in enumerate(of_z)] if odd else of_z
        return (of_z[0], *(dot(each, of_z) for each in shifts[: count - 1])), whole[0]

    design, mass = moments(sums[0], 2 * model.degree + 1)
    response, _ = moments(sums[1], model.degree + 1)
    # A far x beside a window makes its z so small that their powers underflow.
    representable = a < _LARGEST_POWER ** (1 / len(sums[0]))
    largest = mass * kernel.expanded(1 + 2 * abs(b))
    return Moments(design, response), namespace(a).where(representable, largest, inf)
