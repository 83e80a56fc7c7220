"""The public definition: its values, and its gradients on JAX and PyTorch."""

from functools import partial
from math import factorial

import numpy as np
import pytest

import xsmooth as xs
from plain_smoother import RADII, kernel_weight

RNG = np.random.default_rng(0)
X = RNG.uniform(size=40)
Y = np.sin(5 * X) + RNG.normal(0, 0.2, 40)
#: The last window is empty under every kernel.
AT = np.append(np.linspace(0.1, 0.9, 6), 9.0)
H = np.linspace(0.15, 0.3, 7)


def least_squares(t, h, degree, derivative, kernel, weights):
    root = np.sqrt(weights * kernel_weight((X - t) / h, kernel))
    design = np.vander(X - t, degree + 1, increasing=True)
    beta = np.linalg.lstsq(design * root[:, None], Y * root)[0]
    return factorial(derivative) * beta[derivative]


@pytest.mark.parametrize(
    ("degree", "derivative", "kernel"), [(0, 0, "gaussian"), (1, 0, "tricube"), (3, 2, "gaussian")]
)
def test_values_are_weighted_least_squares(backend, rng, degree, derivative, kernel):
    options = {"derivative": derivative, "kernel": kernel, "weights": rng.uniform(0, 1e-40, 40)}
    found = xs.local_polynomial(X, Y, AT, H, degree, **options)
    expected = [least_squares(t, h, degree, **options) for t, h in zip(AT[:-1], H, strict=False)]
    np.testing.assert_allclose(found, [*expected, np.nan], rtol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_it_is_the_exact_fit_wherever_that_has_no_status(seed):
    rng = np.random.default_rng(seed)
    x, degree, h = rng.lognormal(size=(3, 300)), rng.integers(4), 10 ** rng.uniform(-1, 3, 3)
    y, kernel = 1e6 + np.sin(x) + rng.normal(size=300), str(rng.choice(list(RADII)))
    fit = xs.smooth(x + 1e3, y, bandwidth=h, degree=degree, kernel=kernel, method="exact")
    found = xs.local_polynomial(x + 1e3, y, fit.at, h[:, None], degree, kernel=kernel)
    clear = fit.status == 0
    assert clear.any()
    np.testing.assert_allclose(found[clear], fit.values[clear], rtol=0, atol=1e-7)


def test_the_bandwidth_broadcasts_against_the_result():
    table = xs.local_polynomial(X, [Y, -Y], AT, H[:3, None, None])
    assert table.shape == (3, 2, 7)
    np.testing.assert_allclose(table[1, 1], -xs.local_polynomial(X, Y, AT, H[1]))
    np.testing.assert_allclose(table[:, 0, 2], xs.local_polynomial(X, Y, AT[2], H[:3]))
    assert xs.local_polynomial(X, Y, 0.5, 0.1).shape == ()


def test_a_point_of_weight_zero_may_hold_a_fill_value():
    found = xs.local_polynomial(X, np.append(9.97e36, Y[1:]), AT, H, weights=np.arange(40) > 0)
    np.testing.assert_allclose(found, xs.local_polynomial(X[1:], Y[1:], AT, H))


def test_nanoseconds_keep_their_digits(backend):
    steps = 100 * np.arange(40)
    times, expected = 1_700_000_000_000_000_000 + steps, xs.local_polynomial(steps, Y, steps, 300)
    np.testing.assert_allclose(xs.local_polynomial(times, Y, times, 300), expected)
    with backend.scope():
        fit = xs.smooth(backend.to_device(times), Y, bandwidth=300, at=times, method="exact")
    np.testing.assert_allclose(backend.to_host(fit.values), expected)


def test_a_window_needs_as_many_points_as_coefficients():
    found = xs.local_polynomial([0, 1, 1.5], [1, 2, 3], [0, 0.1, 1.2], 0.2, kernel="uniform")
    np.testing.assert_allclose(found, [np.nan, np.nan, 2.4])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bandwidth": 0}, "bandwidth must be positive"),
        ({"bandwidth": H[:3]}, r"shape \(\.\.\., 1\)"),
        ({"at": []}, "at least one point"),
        ({"y": Y[1:]}, "equally long"),
        ({"y": np.where(X > 0.5, np.nan, Y)}, "y has .* missing"),
        ({"weights": -X}, "weights must not be negative"),
        ({"derivative": 2}, "at least that degree"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(xs.InputError, match=message):
        xs.local_polynomial(**{"x": X, "y": Y, "at": AT, "bandwidth": H} | changes)


def finite_differences(total, *arguments, step=1e-6):
    def slope(which, unit):
        ends = [
            [a + sign * step * unit if i == which else a for i, a in enumerate(arguments)]
            for sign in (1, -1)
        ]
        return (total(*ends[0]) - total(*ends[1])) / (2 * step)

    return [[slope(i, unit) for unit in np.eye(len(each))] for i, each in enumerate(arguments)]


def jax_gradients(total, *arguments):
    jax = pytest.importorskip("jax")
    with jax.enable_x64(True):
        return jax.jit(jax.grad(lambda *a: total(*a, xp=jax.numpy), (0, 1)))(*arguments)


def torch_gradients(total, *arguments):
    torch = pytest.importorskip("torch")
    tensors = [torch.tensor(each, requires_grad=True) for each in arguments]
    return torch.autograd.grad(total(*tensors, xp=torch), tensors)


@pytest.mark.parametrize("gradients", [jax_gradients, torch_gradients])
@pytest.mark.parametrize(
    ("degree", "derivative", "kernel"), [(0, 0, "biweight"), (1, 0, "gaussian"), (2, 1, "tricube")]
)
def test_gradients_match_finite_differences(gradients, degree, derivative, kernel):
    def total(y, h, xp=np):
        values = xs.local_polynomial(X, y, AT, h, degree, derivative=derivative, kernel=kernel)
        return xp.sin(xp.nan_to_num(values)).sum()

    by_y, by_bandwidth = gradients(total, Y, H)
    expected = finite_differences(total, Y, H)
    np.testing.assert_allclose(by_y, expected[0], rtol=0, atol=1e-6)
    np.testing.assert_allclose(by_bandwidth, expected[1], rtol=0, atol=1e-6)
    assert np.asarray(by_bandwidth)[-1] == 0


def test_jax_traces_it_in_its_default_precision_too():
    jax = pytest.importorskip("jax")
    ys, h = jax.numpy.asarray([Y, Y**2]), jax.numpy.asarray(H)
    mapped = jax.jit(jax.vmap(xs.local_polynomial, (None, 0, None, None)))(X, ys, AT, h)
    assert mapped.dtype == np.float32
    np.testing.assert_allclose(mapped, xs.local_polynomial(X, [Y, Y**2], AT, H), atol=1e-6)

    def total(y, h, xp=np):
        return xp.nansum(xs.local_polynomial(X, y, AT, h))

    traced = partial(total, xp=jax.numpy)
    for gradient in jax.jit(jax.grad(traced, (0, 1))), jax.grad(jax.jit(traced), (0, 1)):
        found = gradient(ys[0], h)
        for each, expected in zip(found, finite_differences(total, Y, H), strict=True):
            np.testing.assert_allclose(each, expected, atol=1e-5)


@pytest.mark.parametrize("kernel", ["gaussian", "triweight"])
def test_jax_differentiates_every_argument_twice_in_its_default_precision(kernel):
    jax = pytest.importorskip("jax")

    def total(shifts, xp=np):
        x, at, weights = X + shifts[0] * Y, AT + shifts[1], 1 + shifts[2] * X
        values = xs.local_polynomial(x, Y, at, H + shifts[3], kernel=kernel, weights=weights)
        return xp.nansum(values)

    traced, origin = jax.jit(partial(total, xp=jax.numpy)), np.zeros(4)
    (slopes,) = finite_differences(total, origin)
    np.testing.assert_allclose(jax.grad(traced)(origin), slopes, rtol=1e-4, atol=1e-5)
    step, gradient = 2**-10, jax.grad(traced)
    bends = [(gradient(step * e) - gradient(-step * e)) / (2 * step) for e in np.eye(4)]
    np.testing.assert_allclose(jax.hessian(traced)(origin), bends, rtol=1e-2, atol=1e-2)
