"""Kernel regression on one predictor."""
