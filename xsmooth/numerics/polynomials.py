"""Polynomial least squares from moments, elementwise over arrays of any shape.

A polynomial is a list of coefficient arrays, lowest power first. Orthogonalising the powers
solves the Hankel system of every lower degree on the way, and never raises: a singular system
shows in its `condition`, and spoils only its own element.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add, mul
from typing import NamedTuple

from xsmooth_backends import Array, namespace

Terms = Sequence[Array]


class Orthogonal(NamedTuple):
    """A monic polynomial, without its leading 1, and the reciprocal of its squared norm."""

    lower: Terms
    scale: Array

    def dot(self, moments: Terms) -> Array:
        """Its inner product with whatever has these moments."""
        degree = len(self.lower)
        return moments[degree] + dot(self.lower, moments) if degree else moments[0]

    def times(self, factor: Array) -> list[Array]:
        return [*(factor * each for each in self.lower), factor]


def dot(first: Terms, second: Terms) -> Array:
    """The sum of products, over as many terms as the shorter has."""
    return reduce(add, map(mul, first, second))


def orthogonal_basis(moments: Terms, ridge: Terms = ()) -> list[Orthogonal]:
    """The polynomials up to degree p that are orthogonal under the moments of orders 0 to 2p.

    ``ridge`` is added to the moment matrix's diagonal, from its second entry on.
    """
    basis = [Orthogonal([], 1 / moments[0])]
    for degree in range(1, len(moments) // 2 + 1):
        shifted = moments[degree:]
        lower = combine(basis, [-each.dot(shifted) * each.scale for each in basis])
        norm = shifted[degree] + dot(lower, shifted)
        basis.append(Orthogonal(lower, 1 / (norm + ridge[degree - 1] if ridge else norm)))
    return basis


def combine(basis: Sequence[Orthogonal], factors: Terms) -> list[Array]:
    """The coefficients of the sum of ``factors`` times the polynomials."""
    terms = [each.times(factor) for each, factor in zip(basis, factors, strict=True)]
    return [
        reduce(add, (term[power] for term in terms if power < len(term)))
        for power in range(len(terms[-1]))
    ]


def coefficients(basis: Sequence[Orthogonal], response: Terms) -> list[Array]:
    """The least-squares polynomial for the response's moments."""
    return combine(basis, [each.dot(response) * each.scale for each in basis])


def inverse_row(basis: Sequence[Orthogonal], power: int) -> list[Array]:
    """That row of the inverse moment matrix."""
    first, *higher = basis[power:]
    factors = [first.scale, *(each.lower[power] * each.scale for each in higher)]
    return combine([first, *higher], factors)


def quadratic_form(row: Terms, moments: Terms) -> Array:
    """``row`` times the Hankel matrix of ``moments`` times ``row``."""
    return dot(row, [dot(row, moments[power:]) for power in range(len(row))])


def condition(basis: Sequence[Orthogonal], moments: Terms) -> Array:
    """trace(S) trace(S⁻¹): a little above the ratio of S's extreme eigenvalues.

    It is huge or NaN for a singular matrix, so test it with ``<``.
    """
    xp = namespace(moments[0])
    lengths = [1 + dot(each.lower, each.lower) if each.lower else 1 for each in basis]
    inverse_trace = dot([xp.abs(each.scale) for each in basis], lengths)
    return xp.abs(reduce(add, moments[: 2 * len(basis) : 2])) * inverse_trace


def powers(first: Array, v: Array, count: int) -> Iterator[Array]:
    """``first``, ``first * v``, ``first * v**2`` and so on."""
    for power in range(count):
        first = first * v if power else first
        yield first
