"""Marron and Tsybakov's visual errors: norms of the distances between two graphs."""

from dataclasses import dataclass
from math import inf

from xsmooth.criteria import norms, window
from xsmooth.criteria.target import Target, extent, rescale
from xsmooth.errors import InputError, check_choice
from xsmooth.execution.arrays import broadcast, compiled
from xsmooth_backends import Array, namespace

SCALES = ("truth", "both")


@dataclass(frozen=True)
class VisualError:
    """The fields mean what they do in `visual_error`. The defaults give Chung's equation (3)."""

    graph: str = "points"
    symmetric: bool = False
    norm: float = 2
    scale: str = "truth"

    def __post_init__(self) -> None:
        check_choice("graph", self.graph, window.GRAPHS)
        check_choice("scale", self.scale, SCALES)
        if self.symmetric not in (False, True):
            raise InputError(f"symmetric must be True or False; got {self.symmetric!r}.")
        if isinstance(self.norm, bool) or self.norm not in (1, 2, inf):
            raise InputError(f"norm must be 1, 2 or math.inf; got {self.norm!r}.")

    def score(self, target: Target, estimate: Array) -> Array:
        """``(rows,)``: the error, which for norm 2 is left squared."""
        x, weights = target.graph[0], target.unit_weights
        frame = target.frame if self.scale == "truth" else _joint_frame(estimate, target.truth)

        def one_way(start: Array, end: Array) -> Array:
            points = x, broadcast(rescale(start, frame), estimate.shape)
            squares = window.squared_distances(points, (x, rescale(end, frame)), self.graph)
            return norms.of_distances(squares, weights, norm=float(self.norm))

        if target.has_tables and (self.graph, self.scale) == ("points", "truth"):
            there = target.tabulated_visual_error(estimate, float(self.norm))
        else:
            there = one_way(estimate, target.truth)
        if not self.symmetric:
            return there
        back = one_way(target.truth, estimate)
        return namespace(back).maximum(there, back) if self.norm == inf else there + back


@compiled
def _joint_frame(estimate: Array, truth: Array) -> tuple[Array, Array]:
    xp = namespace(estimate)
    least, height = extent(xp.concat([estimate, broadcast(truth, estimate.shape)], axis=1))
    return least, xp.where(height > 0, height, 1.0)
