"""The asv suite. The first value of each size parameter is its smallest."""
