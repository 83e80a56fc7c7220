"""Turning runs of elementwise Array API calls into single kernels, for CuPy and Numba."""
