"""Callers' arrays, dates, frames and shapes, checked and placed on a backend."""
