"""Decisions that change smoothly with their evidence, so that rounding cannot flip a result."""

from xsmooth.execution.arrays import clamp
from xsmooth_backends import Array, namespace

#: Keeps 0 / 0 at 0. Its square does not underflow.
TINY = 1e-150


def ramp(value: Array, start: float, stop: float) -> Array:
    """0 up to ``start``, 1 from ``stop`` on, and a straight line between."""
    return clamp((value - start) * (1 / (stop - start)), 0.0, 1.0)


def passes(value: Array, threshold: Array | float) -> Array:
    """From 0 at a quarter below the ``threshold`` to 1 at a quarter above it."""
    return clamp(value * (2 / threshold) - 1.5, 0.0, 1.0)


def chances(cost: Array) -> Array:
    """Posterior probabilities along axis 1, from minus their logarithms up to a constant."""
    xp = namespace(cost)
    odds = xp.exp(xp.maximum(xp.min(cost, axis=1, keepdims=True) - cost, -300.0))
    return odds / xp.sum(odds, axis=1, keepdims=True)
