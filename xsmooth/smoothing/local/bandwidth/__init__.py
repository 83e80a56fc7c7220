"""Rules that choose a bandwidth for each row of a sample."""
