import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from xsmooth_backends.kd_tree import KdTree

pytest.importorskip("numba")
from xsmooth_backends.numba_tree import NumbaTree


@pytest.mark.parametrize("levels", [1, 3, 10**9])
@pytest.mark.parametrize(("n", "p"), [(1, 1), (64, 2), (65, 1), (129, 12), (1100, 3)])
def test_numba_finds_the_points_that_scipy_and_brute_force_do(rng, n, p, levels):
    points = rng.integers(0, levels, (n + 5, p)) / levels
    queries = np.concatenate([points[:20], rng.normal(size=(20, p))])
    ours, theirs, distances = NumbaTree(points, n), KdTree(points, n), cdist(queries, points[:n])
    for count in {1, min(7, n), (n + 1) // 2, n}:
        rows, last = ours.nearest(queries, count)
        assert np.all(np.diff(np.sort(rows)) > 0)
        found = np.sort(np.take_along_axis(distances, rows, axis=1))
        assert_allclose(found, np.sort(distances)[:, :count], rtol=1e-14)
        assert_allclose(last, theirs.nearest(queries, count)[1], rtol=1e-14)


@pytest.mark.parametrize("kind", [KdTree, NumbaTree])
def test_queries_may_be_far_away_but_not_missing(rng, kind):
    tree = kind(rng.normal(size=(300, 2)), 300)
    rows, last = tree.nearest(np.array([[1e300, -np.inf]]), 5)
    assert len(set(rows[0])) == 5
    assert_allclose(last, 2**0.5 * 1e150)
    with pytest.raises(ValueError, match=r"finite|NaN"):
        tree.nearest(np.array([[np.nan, 0]]), 5)
