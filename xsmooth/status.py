"""What happened at a point or to a data set, where it could not be fitted as asked."""

from enum import IntFlag


class Status(IntFlag):
    """Flags for what happened at a point or to a data set that could not be fitted as asked.

    They add up. Read an element of `fit.status` with `Status(int(code))`, or mask them with `&`.

    Attributes
    ----------
    OK : 0
        All went as asked.
    DEGREE_LOWERED : 1
        The data are thin, so a lower degree was fitted.
    GAP_BRIDGED : 2
        The curve bridges a gap in the data, with no interval.
    OUT_OF_REACH : 4
        The data are too far away, so the value and its interval are NaN.
    COARSE_BINS : 8
        The bins are wider than the bandwidth.
    EDGE_BIAS : 16
        Part of the kernel lies outside the data, which pulls the value toward 0.
    TOO_FEW_POINTS : 32
        There are too few distinct points.
    PLUG_IN_FAILED : 64
        The plug-in rule failed, so AICc or cross-validation replaced it.
    PLUG_IN_REJECTED : 128
        The plug-in bandwidth fitted poorly, so AICc or cross-validation replaced it.
    NOISE_FREE : 256
        y shows no noise, so AICc or cross-validation chose the bandwidth.
    SEARCH_EDGE : 512
        The bandwidth is at the edge of the range searched.
    NO_MAXIMUM : 1024
        A spline found no maximum of its likelihood, as when y is all 0 or x separates yes from no.

    Examples
    --------
    >>> import xsmooth as xs
    >>> xs.Status(3)
    <Status.DEGREE_LOWERED|GAP_BRIDGED: 3>
    """

    OK = 0
    DEGREE_LOWERED = 1
    GAP_BRIDGED = 2
    OUT_OF_REACH = 4
    COARSE_BINS = 8
    EDGE_BIAS = 16
    TOO_FEW_POINTS = 32
    PLUG_IN_FAILED = 64
    PLUG_IN_REJECTED = 128
    NOISE_FREE = 256
    SEARCH_EDGE = 512
    NO_MAXIMUM = 1024


POINT_MEANINGS = {
    Status.DEGREE_LOWERED: "the data are thin, so a lower degree was fitted",
    Status.GAP_BRIDGED: "a plain line bridges a gap in the data, with no interval",
    Status.OUT_OF_REACH: "the data are too far away, so the value and its interval are NaN",
    Status.EDGE_BIAS: "part of the kernel lies outside the data, which pulls the value toward 0",
}
DATA_SET_MEANINGS = {
    Status.COARSE_BINS: "the bins are wider than the bandwidth; use more bins or method='auto'",
    Status.TOO_FEW_POINTS: "there are too few distinct points",
    Status.PLUG_IN_FAILED: "the plug-in rule failed, so AICc or cross-validation replaced it",
    Status.PLUG_IN_REJECTED: "the plug-in fitted poorly, so AICc or cross-validation replaced it",
    Status.NOISE_FREE: "y shows no noise, so AICc or cross-validation chose the bandwidth",
    Status.SEARCH_EDGE: "the bandwidth is at the edge of the range searched",
    Status.NO_MAXIMUM: "no maximum of the likelihood was found, as when y is all 0 or x separates "
    "yes from no; the limits say little",
}


def status_words(code: int) -> str:
    """As tables show it: ``"ok"``, or ``"degree_lowered gap_bridged"``."""
    return str(Status(code).name).lower().replace("|", " ")
