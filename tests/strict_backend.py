"""array-api-strict as a backend: the nearest thing to a GPU that runs anywhere.

Its arrays live on a non-default device and refuse NumPy operands, boolean indexing,
data-dependent shapes and everything else outside the standard.
"""

import array_api_strict as strict
import numpy as np
from scipy.special import ndtr, ndtri

from xsmooth_backends import Backend

strict.set_array_api_strict_flags(boolean_indexing=False, data_dependent_shapes=False)


class StrictBackend(Backend):
    name = "strict"
    version = strict.__version__
    xp = strict

    def __init__(self):
        super().__init__(strict.Device("device1"))

    def owns(self, value):
        return isinstance(value, type(strict.asarray(0)))

    def devices(self):
        return [str(self.device)]

    def to_host(self, array):
        return np.from_dlpack(array.to_device(strict.Device("CPU_DEVICE")))

    def scatter_add(self, index, values, size):
        flat = (self.to_host(each).ravel() for each in (index, values))
        return self.to_device(np.bincount(*flat, size))

    def gather(self, table, index):
        assert 0 <= self.to_host(index).min() <= self.to_host(index).max() < table.shape[0]
        return table[index]

    def normal_quantile(self, p):
        return self.to_device(ndtri(self.to_host(p)))

    def normal_cdf(self, z):
        return self.to_device(ndtr(self.to_host(z)))
