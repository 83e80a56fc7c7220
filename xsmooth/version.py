"""Kept in the source, so that a checkout runs without being installed."""

VERSION = "0.2.0"
