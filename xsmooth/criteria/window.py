"""Distances from any points to a curve, by searching sideways until nothing can be nearer."""

from xsmooth.execution.arrays import clamp, compiled, indices, to_host
from xsmooth.execution.blocks import spans
from xsmooth.numerics.rows import search_in_rows, take_in_rows
from xsmooth_backends import Array, backend_of, namespace

GRAPHS = ("points", "segments")
#: A search can cross the whole grid for each point, so time can grow with its square.
MOST_POINTS = 100_001
_REACH = 8


@compiled
def _start(points: tuple[Array, Array], grid: Array) -> tuple[Array, Array]:
    x, y = points
    xp = namespace(x)
    return xp.full_like(y, xp.inf), clamp(search_in_rows(grid, x), 1, grid.shape[1] - 1)


@compiled
def _widen(
    best: Array,
    origin: Array,
    done: Array,
    points: tuple[Array, Array],
    curve: tuple[Array, Array],
    *,
    reach: int,
    segments: bool,
) -> tuple[Array, Array, Array]:
    """Try ``reach`` more nodes on each side, after the ``done`` nearest to ``origin``."""
    xp = namespace(best)
    (x, y), (grid, values) = points, curve
    last = grid.shape[1] - 1
    offsets = indices(reach, best) + done
    node = clamp(origin[:, None, :] + xp.concat([offsets, -1 - offsets])[:, None], 0, last)
    node_x, node_y = take_in_rows(grid, node), take_in_rows(values, node)
    across, up = x[:, None, :] - node_x, y[:, None, :] - node_y
    if segments:
        following = xp.minimum(node + 1, last)
        run, rise = take_in_rows(grid, following) - node_x, take_in_rows(values, following) - node_y
        length = xp.where(node < last, run**2 + rise**2, 1.0)
        along = clamp(across * (run / length) + up * (rise / length), 0.0, 1.0)
        across, up = across - along * run, up - along * rise
    best = xp.minimum(best, xp.min(across**2 + up**2, axis=1))

    left, right = origin - done - reach, origin + done + reach
    room = xp.minimum(
        xp.where(left > 0, x - take_in_rows(grid, xp.maximum(left, 0)), xp.inf),
        xp.where(right <= last, take_in_rows(grid, xp.minimum(right, last)) - x, xp.inf),
    )
    return best, done + reach, xp.any(room**2 < best)


def squared_distances(points: tuple[Array, Array], curve: tuple[Array, Array], graph: str) -> Array:
    """From ``points = (x, y)`` to ``curve = (grid, values)``, as nodes or as segments.

    y is ``(rows, q)``, and gives the result its shape; x is ``(1 or rows, q)``; the increasing
    grid and its values are ``(1 or rows, m)``.
    """
    x, y = points
    backend = backend_of(y)
    rows, count = y.shape
    width = min(count, backend.block_size // (2 * _REACH))
    height = min(rows, backend.block_size // (2 * _REACH * width))
    reach = max(_REACH, min(backend.block_size // (2 * width * height), curve[0].shape[1] // 8))

    def search(block: tuple[slice, slice]) -> Array:
        def own_rows(array: Array) -> Array:
            return array[block[0], :] if array.shape[0] > 1 else array

        some = own_rows(x)[:, block[1]], y[block]
        line = own_rows(curve[0]), own_rows(curve[1])
        best, origin = _start(some, line[0])
        done, unfinished = backend.to_device(0), True
        while unfinished:
            best, done, more = _widen(
                best, origin, done, some, line, reach=reach, segments=graph == "segments"
            )
            unfinished = bool(to_host(more))
        return best

    def band(some_rows: slice) -> Array:
        blocks = [(some_rows, columns) for columns in spans(count, width)]
        return backend.xp.concat(backend.map(search, blocks), axis=1)

    return backend.xp.concat(backend.map(band, spans(rows, height)), axis=0)
