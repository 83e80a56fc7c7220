"""Chung's VE estimator: the fit whose bandwidth minimises the visual error against the truth."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from xsmooth.criteria import envelope
from xsmooth.criteria.target import Target, rescale
from xsmooth.ends import extend_on_grid
from xsmooth.errors import check_between, check_integer
from xsmooth.execution.arrays import compiled, indices, to_host
from xsmooth.execution.blocks import spans
from xsmooth.inputs.sample import Sample
from xsmooth.method import Fitted, Method
from xsmooth.smoothing.methods import LocalPolynomial
from xsmooth.smoothing.spacing import GRID_SIZE
from xsmooth.studies.attempts import estimate
from xsmooth_backends import Array, backend_of, namespace

# Above these entries or observations, a dense matrix costs more than the fits that it replaces.
_LARGEST_MATRIX = 2**24
MOST_FOR_MATRICES = 512
_LEAST_ROWS = 256
#: The candidates of Chung's VE estimator.
PAPERS_CANDIDATES: dict[str, Any] = {"smallest": 0.01, "largest": 0.5, "candidates": 40}
#: By default they run from this many spacings of x, where the fit passes through the data, to this
#: many intervals, where it is one polynomial. Steps of this ratio cost at most 1% of the error.
_INTERPOLATING, _GLOBAL, _STEP = 0.3, 2.0, 1.15


class Matrices(NamedTuple):
    #: ``(m, candidates, n)``
    weights: np.ndarray
    #: ``(candidates,)``: at a given bandwidth, a status depends on x alone.
    statuses: np.ndarray


@dataclass(frozen=True, kw_only=True)
class VisualOracle:
    """The local polynomial with the least visual error, among log-spaced bandwidths.

    It needs the true curve, so it exists only in studies, as a yardstick. ``smallest`` and
    ``largest`` are fractions of the study's interval. By default the candidates follow n, from
    interpolation to a global fit. If any of the three is given, the others are those of Chung's
    VE estimator: 0.01, 0.5 and 40.

    >>> VisualOracle().bandwidths(1.0, n=100)[[0, -1]]
    array([0.003, 2.   ])
    >>> VisualOracle(candidates=40).bandwidths(1.0, n=100)[[0, -1]]
    array([0.01, 0.5 ])
    """

    degree: int = 1
    kernel: str = "gaussian"
    method: str = "auto"
    bins: int | None = None
    smallest: float | None = None
    largest: float | None = None
    candidates: int | None = None

    def __post_init__(self) -> None:
        given = {
            name: each for name in PAPERS_CANDIDATES if (each := getattr(self, name)) is not None
        }
        for name, value in (PAPERS_CANDIDATES | given).items() if given else ():
            object.__setattr__(self, name, value)
        if given:
            smallest = check_between("smallest", self.smallest, 0, 100)
            check_between("largest", self.largest, smallest, 100)
            check_integer("candidates", self.candidates, 2, 200)
        self.smoother(1.0)

    def bandwidths(self, width: float, n: int) -> np.ndarray:
        if self.smallest and self.largest and self.candidates:
            return width * np.geomspace(self.smallest, self.largest, self.candidates)
        smallest = _INTERPOLATING / n
        if self.method == "binned":  # It takes no bandwidth below the bins' width.
            smallest = max(smallest, 1 / ((self.bins or GRID_SIZE) - 1))
        steps = int(np.ceil(np.log(_GLOBAL / smallest) / np.log(_STEP)))
        return width * np.geomspace(smallest, _GLOBAL, steps + 1)

    def smoother(self, bandwidth: float) -> LocalPolynomial:
        return LocalPolynomial(
            degree=self.degree,
            bandwidth=float(bandwidth),
            kernel=self.kernel,
            method=self.method,
            bins=self.bins,
        )

    def matrices(self, x: Array, grid: Array) -> Matrices | None:
        """Every candidate's weights, for a small fixed design."""
        n, size = x.shape[1], grid.shape[1]
        bandwidths = self.bandwidths(np.ptp(to_host(grid)), n)
        large = n > MOST_FOR_MATRICES or size > envelope.MOST_POINTS
        if large or n * size * len(bandwidths) > _LARGEST_MATRIX:
            return None
        # A smoother is linear in y, so its fits to the unit vectors are its weights.
        units = Sample(x, backend_of(x).to_device(np.eye(n)))
        fits = [estimate(self.smoother(each), units, grid) for each in bandwidths]
        weights = np.stack([to_host(each.values).T for each in fits], 1)
        statuses = np.array([each.status for each in fits])[:, 0]
        return Matrices(weights, statuses) if np.isfinite(weights).all() else None

    def knowing(self, target: Target, n: int, matrices: Matrices | None) -> Method:
        """The estimator for one true curve. It predicts only on the target's grid."""
        bandwidths = self.bandwidths(np.ptp(to_host(target.grid)), n)
        if matrices is None:
            return _FitByFit(self, target, bandwidths)
        return _ByMatrices(matrices, target, bandwidths)


@compiled
def _scorable(curves: Array, grid: Array, x: Array) -> tuple[Array, Array]:
    xp = namespace(curves)
    curves, _ = extend_on_grid(curves, grid, x)
    return xp.where(xp.isfinite(curves), curves, 0.0), xp.all(xp.isfinite(curves), axis=1)


@compiled
def _keep_better(
    best: tuple[Array, ...], new: tuple[Array, ...], whole: Array
) -> tuple[Array, ...]:
    """Each of ``best`` and ``new`` is a score, a bandwidth and a curve."""
    xp = namespace(whole)
    better = whole & (new[0] < best[0])
    masks = better, better, better[:, None]
    return tuple(xp.where(*each) for each in zip(masks, new, best, strict=True))


@dataclass(frozen=True, eq=False)
class _FitByFit(Method):
    oracle: VisualOracle
    target: Target
    bandwidths: np.ndarray

    def fit(self, sample: Sample) -> Fitted:
        at, to_device = self.target.grid, self.target.backend.to_device
        best = tuple(map(to_device, (np.float64(np.inf), np.float64(np.nan), np.float64(np.nan))))
        statuses = []
        for bandwidth in self.bandwidths:
            curves, _, status, _ = estimate(self.oracle.smoother(bandwidth), sample, at)
            statuses.append(status)
            scorable, whole = _scorable(curves, at, sample.x)
            scores = self.target.squared_visual_error(scorable)
            best = _keep_better(best, (scores, to_device(bandwidth), curves), whole)
        chosen = to_host(best[1])
        flags = np.where(self.bandwidths[:, None] == chosen, np.array(statuses), 0)
        return Fitted(lambda at: best[2], chosen, flags.max(axis=0))


@compiled
def _responses(y: Array, frame: tuple[Array, Array]) -> tuple[Array, Array]:
    xp = namespace(y)
    responses = xp.matrix_transpose(rescale(y, frame))
    return responses, xp.max(abs(responses))


@compiled
def _score_columns(
    responses: Array, total: Array, block: tuple[Array, ...], tables: envelope.Tables, *, steps: int
) -> tuple[Array, Array]:
    """Add a few grid columns to the ``(candidates * rows,)`` squared visual errors."""
    matrix, columns, truth, weights = block
    fits = namespace(responses).reshape(matrix @ responses, (columns.shape[0], -1))
    distances = envelope.squared_distances(fits - truth, columns, tables, steps=steps)
    return fits, total + weights @ distances


@compiled
def _choose(
    total: Array, fits: list[Array], frame: tuple[Array, Array], *, rows: int, size: int
) -> tuple[Array, Array]:
    xp = namespace(total)
    best = xp.argmin(xp.reshape(total, (-1, rows)), axis=0)
    places = best * rows + indices(rows, total)
    chosen = xp.concat([xp.take(each, places, axis=1) for each in fits], axis=0)
    return frame[0] + frame[1] * xp.matrix_transpose(chosen[:size, :]), best


class _ByMatrices(Method):
    """All candidates as one matrix product, a few grid columns at a time.

    Each column's look-up table then stays in the cache while every curve passes through it.
    """

    def __init__(self, candidates: Matrices, target: Target, bandwidths: np.ndarray) -> None:
        self.target, self.bandwidths = target, bandwidths
        matrices, self.statuses = candidates
        backend, (size, count, n) = target.backend, matrices.shape
        self.rows = max(_LEAST_ROWS, backend.block_size // (size * count) // 256 * 256)
        width = min(max(backend.block_size // (count * self.rows), 1), size)
        # The last block is filled up with columns of no weight, so that all have one shape.
        padding = -size % width
        self.columns = np.pad(np.arange(size), (0, padding), mode="edge").reshape(-1, width)
        weights = np.pad(to_host(target.unit_weights)[0], (0, padding)).reshape(-1, width)
        truth = to_host(target.graph[1])[0]
        self.blocks = [
            tuple(
                map(
                    backend.to_device,
                    (matrices[at].reshape(-1, n), at[:, None], truth[at, None], w),
                )
            )
            for at, w in zip(self.columns, weights, strict=True)
        ]
        self.gain = np.abs(matrices).sum(axis=2).max()
        self.lookup = target.envelope

    def fit(self, sample: Sample) -> Fitted:
        backend, target, count = self.target.backend, self.target, sample.y.shape[0]
        responses, largest = _responses(sample.y, target.frame)
        reach = self.gain * float(to_host(largest)) + 1
        steps = self.lookup.steps(reach)[self.columns].max(axis=1).tolist()

        def best_of(rows: slice) -> tuple[Array, Array]:
            some = responses if rows.stop - rows.start == count else responses[:, rows]
            total = backend.to_device(np.zeros(len(self.bandwidths) * some.shape[1]))
            fits = []
            for block, needed in zip(self.blocks, steps, strict=True):
                fit, total = _score_columns(some, total, block, self.lookup.tables, steps=needed)
                fits.append(fit)
            return _choose(total, fits, target.frame, rows=some.shape[1], size=target.size)

        parts = backend.map(best_of, spans(count, self.rows))
        curves, best = (backend.xp.concat(each) for each in zip(*parts, strict=True))
        chosen = to_host(best)
        return Fitted(lambda at: curves, self.bandwidths[chosen], self.statuses[chosen])
