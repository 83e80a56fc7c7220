"""Test functions on [0, 1] from the literature, as formulas."""

CHUNG = {
    "m1": "sin(2*pi*x)",
    "m2": "sin(4*pi*x)",
    "m3": "x*(1 - x)",
    "m4": "exp(-(x - 0.5)**2 / (2 * 0.1**2)) / (0.1*sqrt(2*pi))",
}

_PLACES = (0.1, 0.13, 0.15, 0.23, 0.25, 0.4, 0.44, 0.65, 0.76, 0.78, 0.81)
_JUMPS = (4, -5, 3, -4, 5, -4.2, 2.1, 4.3, -3.1, 2.1, -4.2)
_HEIGHTS = (4, 5, 3, 4, 5, 4.2, 2.1, 4.3, 3.1, 5.1, 4.2)
_WIDTHS = (0.005, 0.005, 0.006, 0.01, 0.01, 0.03, 0.01, 0.01, 0.005, 0.008, 0.005)

#: Donoho and Johnstone (1994), before any rescaling.
DONOHO_JOHNSTONE = {
    "blocks": " + ".join(
        f"{jump}*(1 + sign(x - {place}))/2" for place, jump in zip(_PLACES, _JUMPS, strict=True)
    ),
    "bumps": " + ".join(
        f"{height}/(1 + abs(x - {place})/{width})^4"
        for place, height, width in zip(_PLACES, _HEIGHTS, _WIDTHS, strict=True)
    ),
    "heavisine": "4*sin(4*pi*x) - sign(x - 0.3) - sign(0.72 - x)",
    "doppler": "sqrt(x*(1 - x)) * sin(2.1*pi/(x + 0.05))",
}

NAMED = CHUNG | DONOHO_JOHNSTONE
