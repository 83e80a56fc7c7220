"""Losses, and the class labels that the 0-1 loss compares."""

from xsmooth.execution.arrays import compiled, floats, indices
from xsmooth_backends import Array, namespace

LOSSES = ("squared", "absolute", "zero-one")
# Votes are sums of shared weights, so equal ones can differ by rounding.
_TIED_VOTES = 1e-12


@compiled
def losses(predicted: Array, observed: Array, *, loss: str) -> Array:
    """The loss of ``predicted (..., m, candidates)`` against ``observed (..., m)``."""
    xp = namespace(predicted)
    error = predicted - observed[..., None]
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
