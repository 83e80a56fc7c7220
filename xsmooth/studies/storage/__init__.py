"""Where scores are kept: in memory, or in a study folder with its record."""
