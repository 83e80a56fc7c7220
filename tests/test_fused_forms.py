"""Each backend's form of a primitive, against the Array API definition and a plain loop."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from xsmooth.execution.arrays import compiled, elementwise
from xsmooth.numerics import binning, convolution, rows, windows
from xsmooth_backends import backend_of, namespace
from xsmooth_backends.base import Summation
from xsmooth_backends.fusion import launches
from xsmooth_backends.trees import leaves_of, map_leaves


def on(backend, kernel, *arguments, **static):
    """Its results on the backend, once they have matched the undecorated function's on NumPy."""
    with np.errstate(all="ignore"):
        defined = leaves_of(kernel.__wrapped__(*arguments, **static))
    with backend.scope():
        found = kernel(*map_leaves(backend.to_device, arguments), **static)
        found = [backend.to_host(each) for each in leaves_of(found)]
    for ours, wanted in zip(found, defined, strict=True):
        assert_allclose(ours, np.broadcast_to(wanted, ours.shape), rtol=1e-11, atol=1e-11)
    return found


@pytest.mark.parametrize(
    ("values", "filters", "size", "taps", "count"),
    [(1, 3, 5, 16, 1), (3, 1, 40, 7, 2), (2, 2, 33, 48, 7), (1, 1, 1, 1, 3)],
)
def test_sliding_filters(backend, rng, values, filters, size, taps, count):
    data, weights = rng.normal(size=(values, size)), rng.normal(size=(count, filters, taps))
    weights[:, 0, taps // 2 + 1 :] = 0
    offsets = np.arange(size) - np.arange(size)[:, None]
    within = np.pad(weights, [(0, 0), (0, 0), (0, size)])[..., np.abs(offsets)]
    within[1::2] *= np.sign(offsets)
    expected = (within @ data[..., None])[..., 0]
    for nodes in None, rng.integers(size, size=4):
        found = on(backend, convolution.slide_directly, data, tuple(weights), nodes)
        assert_allclose(found, expected if nodes is None else expected[..., nodes], atol=1e-12)


@pytest.mark.parametrize("n", [1, 30, 700])
def test_linear_binning_and_reading(backend, rng, n):
    x, y = rng.uniform(2, 5, (2, 3, n))
    x[0, 0] = 2
    origin, per_length = np.array([[2.0]]), np.array([[3.0], [1.0], [2.5]])
    tents = np.maximum(1 - np.abs(((x - origin) * per_length)[..., None] - np.arange(11)), 0)
    sums, counts = on(backend, binning.bin_linearly, x, origin, per_length, y, size=11)
    assert_allclose(sums, np.einsum("rn,rnk->rk", y, tents), atol=1e-11)
    assert_allclose(counts, tents.sum(axis=1), atol=1e-11)
    points = binning.stencil(x, origin, per_length, order=2)
    (read,) = on(backend, binning.interpolate, points, (sums,))
    assert_allclose(read, np.einsum("rk,rnk->rn", sums, tents))


@pytest.mark.parametrize("own_x", [1, 3])
def test_cubic_binning_is_the_transpose_of_reading_and_exact_for_cubics(backend, rng, own_x):
    x, y = rng.uniform(1, 8, (own_x, 25)), rng.normal(size=(3, 25))
    first, *shares = on(backend, binning.stencil, x, np.zeros((1, 1)), np.ones((1, 1)), order=4)
    points, table = binning.Stencil(first, tuple(shares)), np.arange(11.0)[None] ** 3
    assert_allclose(on(backend, binning.interpolate, points, (table,))[0], x**3)
    (bins,) = on(backend, binning.spread, points, y, size=11)
    assert_allclose(bins @ table[0], (y * x**3).sum(axis=1))


@pytest.mark.parametrize("shape", [(3, 1), (4, 129), (1, 2**20 + 77)])
def test_scanning_rows(backend, rng, shape):
    values, (centre, factor) = rng.normal(size=shape), rng.normal(size=(2, shape[0], 1))
    assert_array_equal(on(backend, rows.copy_and_ends, values)[0], values)
    on(backend, rows.rescaled_and_energy, values, centre, factor)
    assert_array_equal(on(backend, rows.ends_and_total, values)[1][:, 0], values.max(axis=1))
    values[0, shape[1] // 2] = np.nan
    with backend.scope():
        assert np.isnan(backend.to_host(rows.ends_and_total(backend.to_device(values))[2])[0, 0])


@pytest.mark.parametrize("count", [1, 4, 5])
def test_running_powers(backend, rng, count):
    values, z = rng.normal(size=(2, 3, 17))
    found = on(backend, rows.running_powers, values, z, count=count)
    assert_allclose(found, [(values * z**k) @ np.tri(17).T for k in range(count)], atol=1e-11)


@pytest.mark.parametrize("own", [1, 2])
def test_sums_in_windows(backend, rng, own):
    table, first = rng.normal(size=(2, 30)), rng.integers(26, size=(own, 3, 7))
    *filters, v = rng.normal(size=(3, own, 5, 3, 7))
    near = table[np.arange(2)[:, None, None, None], first[:, None] + np.arange(5)[:, None, None]]
    found = on(backend, windows.sums_in_windows, table, first, tuple(filters), v, order=2)
    assert_allclose(found, [(near * each * v**r).sum(1) for each in filters for r in range(3)])


@pytest.mark.parametrize(
    ("of_values", "of_index"),
    [((3, 9), (1, 9)), ((1, 9), (3, 9)), ((3, 1, 9), (1, 2, 9)), ((3, 2, 9), (3, 2, 9))],
)
def test_adding_into_slots(backend, rng, of_values, of_index):
    values, index = rng.normal(size=of_values), rng.integers(5, size=of_index)
    (found,) = on(backend, rows.scattered, values, index, size=6)
    expected = [(values * (index == slot)).reshape(3, -1).sum(1) for slot in range(6)]
    assert_allclose(found.T, expected, atol=1e-12)


def test_sums_between_ends(backend, rng):
    values, (start, stop) = rng.normal(size=(3, 9)), np.sort(rng.integers(10, size=(2, 1, 4, 5)), 0)
    inside = (start[0, ..., None] <= np.arange(9)) & (np.arange(9) < stop[0, ..., None])
    (found,) = on(backend, rows.sums_between, values, start, stop)
    assert_allclose(found, np.einsum("rn,abn->rab", values, inside), atol=1e-12)


@pytest.mark.parametrize(("side", "before"), [("left", np.less), ("right", np.less_equal)])
def test_searching_each_row(backend, rng, side, before):
    ordered, values = (
        np.sort(rng.integers(9, size=(3, 12)) * 1.0),
        rng.integers(-2, 20, (3, 60)) / 2,
    )
    values[0].sort()
    with backend.scope():
        found = rows.search_in_rows(*map(backend.to_device, (ordered, values)), side)
    assert_array_equal(backend.to_host(found), before(ordered[:, None], values[..., None]).sum(2))


def test_running_extremes(backend, rng):
    values = rng.normal(size=(2, 5, 9))
    (least,), (most,) = (on(backend, windows.running_extreme, values, greatest=g) for g in (0, 1))
    assert_array_equal(least, np.minimum.accumulate(values, axis=1))
    assert_array_equal(most[:, ::-1], np.maximum.accumulate(values[:, ::-1], axis=1))


@elementwise
def every_operation(a, b, whole, divisor, table):
    xp = namespace(a)
    names = ["sqrt", "exp", "expm1", "log", "floor", "ceil", "round", "abs"]
    names += ["sin", "cos", "tan", "atan"]
    numbers = [
        a + b,
        a - 2,
        3 * a,
        1 / a,
        -a,
        a**2,
        abs(b) ** 0.5,
        abs(a) ** 1.7,
        xp.where(a < b, a, 0.5),
    ]
    tests = [a <= b, (a > b) | (a == b), ~(a >= 1) & (a != b), xp.isnan(a) ^ xp.isfinite(b)]
    integers = [whole // divisor, whole % divisor, -whole + divisor, whole >> 1, whole << 3]
    integers += [(whole * 0xD2511F53 * 0xCD9E8D57) & 0xFFFF ^ 5, xp.astype(a < 0, xp.int16) * 4]
    extremes = xp.maximum(a, b), xp.minimum(a, b)
    read = backend_of(a).gather(table, whole % 3)
    return [getattr(xp, name)(a) for name in names], numbers, tests, integers, extremes, read


def test_every_fused_operation_follows_numpy_in_odd_cases_too(backend):
    a = np.array([[np.nan, np.inf, -np.inf, 0.0, 0.5, 2.5, -1.5, 1.0]])
    whole, divisor = np.arange(-4, 4)[None], np.array([[3], [-2]] * 4)
    found = on(backend, every_operation, a, a.T, whole, divisor, np.array([5.0, 6.0, 7.0]))
    assert len(found) == 35


@compiled
def root_of_power_sum(mask, base, otherwise):
    def term(k, base):
        return base ** namespace(k).astype(k, base.dtype)

    work = Summation(term, 6, namespace(base).sqrt)
    return backend_of(mask).sum_where(mask, work, (base,), otherwise)


@pytest.mark.parametrize("share", [0, 0.1, 1])
def test_a_masked_sum_gives_the_geometric_series(backend, rng, share):
    mask, base = rng.uniform(size=(9, 31)) < share, rng.uniform(2, 3, (9, 1))
    (found,) = on(backend, root_of_power_sum, mask, base, np.full(mask.shape, -1.0))
    assert_allclose(found, np.where(mask, np.sqrt((base**6 - 1) / (base - 1)), -1))


@compiled
def every_combination(a, b, *, axis, keepdims):
    xp, options = namespace(a), {"axis": axis, "keepdims": keepdims}
    terms, whole = xp.flip(a, axis=-1) * b, xp.astype(9 * b, xp.int16)
    found = [getattr(xp, name)(terms, **options) for name in ("sum", "min", "max", "count_nonzero")]
    found += [xp.any(terms > 3, **options), xp.all(terms > -3, **options), xp.max(whole, **options)]
    if type(axis) is int:
        found += [getattr(xp, name)(terms, **options) for name in ("mean", "argmin", "argmax")]
    return found


#: One term, less than a warp, and axes so long that a GPU splits them: last, first and between.
SHAPES = [(1, 1), (5, 13), (3, 401), (1, 70_001), (5000, 3), (2, 700, 5), (3, 2, 4, 3, 2)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_combining_along_any_axis(backend, rng, shape):
    a, b = (
        rng.normal(size=shape).round(1),
        rng.normal(size=[n ** (k % 2) for k, n in enumerate(shape)]),
    )
    for axis, keepdims in (0, False), (1, True), (-1, False), (None, False), ((0, -1), True):
        on(backend, every_combination, a, b, axis=axis, keepdims=keepdims)
    a.flat[a.size // 2] = np.nan
    on(backend, every_combination, a, b, axis=1, keepdims=True)


@pytest.mark.parametrize("backend", ["cupy"], indirect=True)
def test_kernels_with_64_bit_indices_give_the_same(backend, rng, monkeypatch):
    a, b = rng.normal(size=(2, 3, 4001))
    monkeypatch.setattr(launches, "_NARROW", 0)
    monkeypatch.setattr(launches, "_plan", launches._plan.__wrapped__)
    on(backend, every_combination, a, b, axis=1, keepdims=False)
    test_linear_binning_and_reading(backend, rng, 30)
