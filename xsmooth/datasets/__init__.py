"""Data that ship with the package."""

from importlib.resources import files

import numpy as np


def blood_pressure() -> tuple[np.ndarray, np.ndarray]:
    """The ages (years) and systolic blood pressures (mmHg) of 30 people, each of shape ``(30,)``.

    This is a classic example of regression textbooks, which John Burkardt's collection of
    regression data sets circulates as ``x03.txt``.

    >>> age, pressure = blood_pressure()
    >>> float(age[0]), float(pressure[0])
    (39.0, 144.0)
    """
    with (files(__name__) / "blood-pressure.csv").open() as file:
        age, pressure = np.loadtxt(file, delimiter=",", skiprows=1, unpack=True)
    return age, pressure
