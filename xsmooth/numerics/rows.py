"""Gathering, adding, sorting and searching within each row of a table."""

from xsmooth.execution.arrays import broadcast, clamp, compiled, copied, floats, indices, primitive
from xsmooth.numerics.polynomials import powers
from xsmooth_backends import Array, backend_of, namespace


def flat_index(index: Array, size: int) -> Array:
    """Positions ``(rows, ...)`` within rows of length ``size``, as positions in their ravel."""
    rows = index.shape[0]
    if rows == 1:
        return index
    row = namespace(index).reshape(indices(rows, index), (rows,) + (1,) * (index.ndim - 1))
    return index + row * size


def take_in_rows(table: Array, index: Array) -> Array:
    """``table[r, index[r, ...]]``, where either may have one row that serves all."""
    backend = backend_of(table)
    xp = backend.xp
    rows, size = table.shape
    if index.shape[0] < rows:
        return xp.reshape(
            xp.take(table, xp.reshape(index, (-1,)), axis=1), (rows, *index.shape[1:])
        )
    return backend.gather(xp.reshape(table, (-1,)), flat_index(index, size) if rows > 1 else index)


def add_in_rows(index: Array, values: Array, size: int) -> Array:
    """Sum ``values (rows, [levels,] n)`` into their row's slots ``index``: ``(rows, size)``."""
    return scattered(values, index, size=size)


@primitive
def scattered(values: Array, index: Array, *, size: int) -> Array:
    backend = backend_of(values)
    xp = backend.xp
    if index.shape != values.shape:
        index, values = xp.broadcast_arrays(index, values)
    rows = values.shape[0]
    totals = backend.scatter_add(flat_index(index, size), values, rows * size)
    return xp.reshape(totals, (rows, size))


@primitive
def sums_between(values: Array, start: Array, stop: Array) -> Array:
    """Those of ``values[:, start:stop]``, for the pairs of ends ``(1, ...)``."""
    running = namespace(values).cumulative_sum(values, axis=1, include_initial=True)
    return take_in_rows(running, stop) - take_in_rows(running, start)


def search_in_rows(ordered: Array, values: Array, side: str = "left") -> Array:
    """``searchsorted`` of ``values (rows, m)`` in ``ordered (rows, n)``; one row serves all."""
    backend, rows = backend_of(ordered), ordered.shape[0]
    values = broadcast(values, (max(rows, values.shape[0]), values.shape[1]))
    found = backend.searchsorted(ordered[0, :] if rows == 1 else ordered, values, side)
    return backend.xp.astype(found, backend.xp.int64, copy=False)


@compiled
def sort_rows(x: Array) -> Array:
    return namespace(x).sort(x, axis=1, stable=False)


@compiled
def sort_by_x(x: Array, y: Array) -> tuple[Array, Array, Array]:
    """Both in the order of x, which ties keep, and that order."""
    order = namespace(x).argsort(x, axis=1)
    return take_in_rows(x, order), take_in_rows(y, order), order


def smallest_in_rows(values: Array, count: int) -> Array:
    """Where each row's ``count`` smallest values are, without sorting the row.

    They lie in the ``count`` groups whose own least values are smallest.
    """
    xp, (rows, size) = namespace(values), values.shape
    depth = max(int((size / count) ** 0.5), 1)
    groups = size // depth
    least = xp.min(xp.reshape(values[:, : depth * groups], (rows, depth, groups)), axis=1)
    best = xp.argsort(least, axis=1, stable=False)[:, None, :count]
    members = xp.reshape(best + groups * indices(depth, values)[:, None], (rows, -1))
    rest = indices(size - depth * groups, values) + depth * groups
    members = xp.concat([members, xp.broadcast_to(rest, (rows, rest.shape[0]))], axis=1)
    order = xp.argsort(take_in_rows(values, members), axis=1, stable=False)
    return take_in_rows(members, order[:, :count])


def contract(terms: Array, values: Array) -> Array:
    """The sums over n of ``terms (1 or rows, m, n)`` times ``values (1 or rows, n)``."""
    matmul, (rows, _, n) = backend_of(terms).matmul, terms.shape
    if rows == 1:
        return matmul(values, terms[0, ...].T)
    return matmul(terms, broadcast(values[:, :, None], (rows, n, 1)))[:, :, 0]


def total(values: Array) -> Array:
    """The sum along the last axis, which stays."""
    return namespace(values).sum(values, axis=-1, keepdims=True)


@primitive
def ends_and_total(values: Array) -> tuple[Array, Array, Array]:
    """Columns: each row's least value, its greatest, and their `total`."""
    xp = namespace(values)
    low, high = xp.min(values, axis=1, keepdims=True), xp.max(values, axis=1, keepdims=True)
    return low, high, total(values)


@primitive
def copy_and_ends(values: Array) -> tuple[Array, Array, Array]:
    xp = namespace(values)
    low, high = xp.min(values, axis=1, keepdims=True), xp.max(values, axis=1, keepdims=True)
    return copied(values), low, high


@primitive
def rescaled_and_energy(values: Array, centre: Array, factor: Array) -> tuple[Array, Array]:
    """The values less the centre, times the factor; and the sum of their squares."""
    rescaled = (values - centre) * factor
    return rescaled, namespace(values).vecdot(rescaled, rescaled)[:, None]


@primitive
def running_powers(values: Array, z: Array, *, count: int) -> tuple[Array, ...]:
    """The cumulative sums along each row of the values, times z⁰, z¹ and so on."""
    xp = namespace(z)
    return tuple(xp.cumulative_sum(each, axis=1) for each in powers(values, z, count))


def average(values: Array) -> Array:
    """The mean along the last axis, which stays."""
    return total(values) / values.shape[-1]


def with_ends(values: Array) -> Array:
    """Each row, with its first and last value once more."""
    return namespace(values).concat([values[:, :1], values, values[:, -1:]], axis=1)


def summed(left: Array, right: Array) -> Array:
    """The sum of their products along axis 1."""
    return backend_of(left).sum_of_products(left, right)


def quantile_in_rows(values: Array, present: Array, share: Array | float) -> Array:
    """Of the values that are ``present``, along the last axis of ``(rows, n)``, as columns.

    The i-th least of n lies at the ``share`` i / (n + 1), so 1/2 gives the usual median.
    """
    xp = namespace(values)
    ordered, count = sort_rows(xp.where(present, values, xp.inf)), total(floats(present))
    rank = clamp(share * (count + 1) - 1, 0.0, xp.maximum(count - 1, 0.0))
    low, high = (
        take_in_rows(ordered, xp.astype(end(rank), xp.int64)) for end in (xp.floor, xp.ceil)
    )
    return low + (rank - xp.floor(rank)) * (high - low)
