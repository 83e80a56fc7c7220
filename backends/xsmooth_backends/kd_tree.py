"""Nearest points by SciPy's k-d tree, for backends whose arrays are in host memory."""

import numpy as np


class KdTree:
    """An index of the first ``count`` rows of ``points (n, p)``."""

    def __init__(self, points: np.ndarray, count: int) -> None:
        from scipy.spatial import cKDTree

        self._tree = cKDTree(points[:count], leafsize=32, balanced_tree=False)

    def nearest(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """For ``queries (m, p)``: the ``count`` nearest rows, and the distance to the last one."""
        # The tree finds nothing at a distance whose square overflows.
        distances, rows = self._tree.query(np.clip(queries, -1e150, 1e150), count)
        return rows.reshape(-1, count), distances.reshape(-1, count)[:, -1]
