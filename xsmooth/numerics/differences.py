"""Slopes of values at unevenly spaced points."""

from xsmooth.numerics.rows import with_ends
from xsmooth_backends import Array, namespace


def slopes_and_chords(gaps: Array, values: Array) -> tuple[Array, Array]:
    """At each point, the slope of the parabola through it and its neighbours; and of the chords."""
    xp, chords = namespace(values), (values[:, 1:] - values[:, :-1]) / gaps
    if gaps.shape[1] == 1:
        return with_ends(chords)[:, 1:], chords
    bends = with_ends((chords[:, 1:] - chords[:, :-1]) / (gaps[:, 1:] + gaps[:, :-1]))
    last = chords[:, -1:] + gaps[:, -1:] * bends[:, -1:]
    return xp.concat([chords - gaps * bends[:, :-1], last], axis=1), chords
