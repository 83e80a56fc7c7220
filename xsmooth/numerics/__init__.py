"""Building blocks with no statistics of their own: binning, small solves, random numbers."""
