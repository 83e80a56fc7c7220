"""Kernel regression in several predictors."""
