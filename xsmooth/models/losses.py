"""Losses, and the class labels that some of them compare."""

from xsmooth.execution.arrays import compiled, floats, indices
from xsmooth.numerics.rows import add_in_rows, take_in_rows, total
from xsmooth_backends import Array, namespace

CLASS_LOSSES = ("zero-one", "balanced")
LOSSES = ("squared", "absolute", *CLASS_LOSSES)
# Votes are sums of shared weights, so equal ones can differ by rounding.
_TIED_VOTES = 1e-12


@compiled
def losses(predicted: Array, observed: Array, *, loss: str, classes: int) -> Array:
    """The loss of ``predicted (..., m, candidates)`` against ``observed (..., m)``.

    The balanced loss weighs each miss so that every class of the m has an equal part in the mean.
    """
    xp = namespace(predicted)
    error = predicted - observed[..., None]
    if loss == "balanced":
        codes = xp.astype(xp.reshape(observed, (-1, observed.shape[-1])), xp.int64)
        sizes = add_in_rows(codes, xp.ones_like(floats(codes)), classes)
        weights = codes.shape[1] / (total(floats(sizes > 0)) * take_in_rows(sizes, codes))
        return floats(error != 0) * xp.reshape(weights, (*observed.shape, 1))
    if loss == "zero-one":
        return floats(error != 0)
    return error**2 if loss == "squared" else xp.abs(error)


def indicators(codes: Array, classes: int) -> Array:
    """Class numbers ``(sets, c, n)`` as 0-1 responses ``(sets, c * classes, n)``."""
    sets, columns, n = codes.shape
    marks = codes[:, :, None, :] == floats(indices(classes, codes))[:, None]
    return namespace(codes).reshape(floats(marks), (sets, columns * classes, n))


def winners(shares: Array, classes: int) -> Array:
    """The leading class of ``shares (sets, c * classes, ...)``; the first one on a tie."""
    xp = namespace(shares)
    shares = xp.reshape(shares, (shares.shape[0], -1, classes, *shares.shape[2:]))
    leads = shares >= xp.max(shares, axis=2, keepdims=True) - _TIED_VOTES
    return floats(xp.argmax(xp.astype(leads, xp.int8), axis=2))
