"""Kernel smoothers at a given bandwidth."""
