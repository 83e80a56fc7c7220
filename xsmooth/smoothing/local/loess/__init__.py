"""Local polynomials whose window holds a share of the data, as in loess and lowess."""
