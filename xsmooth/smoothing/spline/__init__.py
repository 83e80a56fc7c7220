"""The cubic regression spline, with its penalty chosen by restricted likelihood."""
