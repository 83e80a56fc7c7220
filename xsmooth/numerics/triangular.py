"""The QR factors of many narrow matrices at once."""

from xsmooth.execution.arrays import floats, indices
from xsmooth_backends import Array, backend_of, namespace


def qr_factors(matrices: Array) -> tuple[Array, Array]:
    """Q and R of ``(sets, n, p)``. A GPU's libraries would factor one matrix after another."""
    sets, _, count = matrices.shape
    if backend_of(matrices).on_gpu and sets > 4 * count:
        return gram_schmidt(matrices)
    return namespace(matrices).linalg.qr(matrices)


def gram_schmidt(matrices: Array) -> tuple[Array, Array]:
    """The same, in a number of steps that grows with p alone.

    A column that lies in the span of those before it gets a zero column of Q.
    """
    xp, count = namespace(matrices), matrices.shape[-1]
    position = indices(count, matrices)
    orthonormal, triangle = xp.zeros_like(matrices.mT), []
    for k in range(count):
        column, shares, squares = matrices[:, None, :, k], 0.0, []
        for _ in range(2):  # The second pass removes the rounding of the first.
            along = xp.vecdot(orthonormal, column)[:, :, None]
            column = column - xp.sum(along * orthonormal, axis=1, keepdims=True)
            shares = shares + along
            squares.append(xp.vecdot(column, column)[:, :, None])
        # If that pass too took much away, only rounding is left.
        length = xp.sqrt(squares[1]) * floats(squares[1] > squares[0] / 2)
        here = (position == k)[:, None]
        orthonormal = xp.where(here & (length > 0), column / length, orthonormal)
        triangle.append(xp.where(here, length, shares))
    return orthonormal.mT, xp.concat(triangle, axis=2)
