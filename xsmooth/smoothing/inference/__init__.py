"""From a fit's error and its noise to limits."""
