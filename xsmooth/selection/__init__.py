"""Choosing between models by cross-validation."""
