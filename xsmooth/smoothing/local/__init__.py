"""Fits with one bandwidth or span: the definition, its moments, and the rules that tune it."""
