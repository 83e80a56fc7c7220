"""Methods that fit another to changed data: for outliers, a period, and repeated measures."""
