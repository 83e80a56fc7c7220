"""A method is a value: the same one serves cross-validation and Monte Carlo studies."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from xsmooth.smoothers.sample import Sample
from xsmooth_backends import Array


class Estimate(NamedTuple):
    """A method's curves for a batch of data sets."""

    #: ``(rows, m)``, on the backend; NaN where there is no estimate.
    values: Array
    #: ``(rows,)``, on the host, for methods that have a bandwidth.
    bandwidth: np.ndarray | None = None
    #: ``(rows,)``, on the host: every `Status` flag that a row has at any point.
    status: np.ndarray | None = None


class Method(ABC):
    """A way to estimate a curve. Subclasses are frozen dataclasses that check their fields."""

    @abstractmethod
    def estimate(self, sample: Sample, at: Array) -> Estimate:
        """Fit each row of ``sample`` and evaluate it at ``at``, of shape ``(1 or rows, m)``."""
