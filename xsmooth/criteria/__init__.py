"""Measures of the distance between an estimate and the truth."""
