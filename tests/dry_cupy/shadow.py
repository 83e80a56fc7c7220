"""The real CuPy backend on the stub driver, with a NumPy array beside each array for its values."""

import operator
import traceback
from functools import partial
from types import ModuleType

import array_api_compat.numpy as host_namespace
import numpy as np

from dry_cupy import on_host
from dry_cupy.driver import copies_to_host_by_this_thread, cupy, launches
from xsmooth_backends import load_backend
from xsmooth_backends.cupy_backend import CupyBackend

#: What would go wrong, or be slow, on a GPU.
faults = []
#: Each is told the name, arguments, result and launches of every call that launches a kernel.
watchers = []


def _fault(what):
    ours = [each for each in traceback.extract_stack() if "/xsmooth/" in each.filename]
    if ours:  # A test's own code may look at values.
        faults.append(f"{ours[-1].filename}:{ours[-1].lineno}: {what}")


def _side(value, which):
    if isinstance(value, Shadowed):
        return getattr(value, which)
    if type(value) is dict:
        return {name: _side(each, which) for name, each in value.items()}
    return (
        type(value)(_side(each, which) for each in value) if type(value) in (tuple, list) else value
    )


on_card = partial(_side, which="on_card")


def _paired(name, real, host):
    if isinstance(real, tuple | list):
        return tuple(_paired(name, *each) for each in zip(real, host, strict=True))
    if not isinstance(real, cupy.ndarray):
        return host
    host = np.asarray(host)
    if (real.dtype, real.shape) != (host.dtype, host.shape):
        _fault(f"{name} gives {real.dtype}{real.shape}, and NumPy {host.dtype}{host.shape}")
    return Shadowed(real, host.astype(real.dtype, copy=False))


def on_both(name, on_device, in_numpy=None):
    def call(*arguments, **options):
        copies, launched = copies_to_host_by_this_thread(), launches.value
        real = on_device(*on_card(arguments), **on_card(options))
        if real is NotImplemented:
            return real
        if copies_to_host_by_this_thread() > copies:
            _fault(f"{name} copies to the host")
        options.pop("device", None)
        with np.errstate(all="ignore"):
            host = (in_numpy or on_device)(*_side(arguments, "host"), **_side(options, "host"))
        result = _paired(name, real, host)
        for watcher in watchers if launches.value > launched else ():
            watcher(name, arguments, result, launches.value - launched)
        return result

    return call


class Shadowed:
    __hash__ = None

    def __init__(self, real, host):
        self.on_card, self.host = real, host

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        real = getattr(self.on_card, name)
        if callable(real):
            return on_both(name, real, getattr(self.host, name))
        return (
            _paired(name, real, getattr(self.host, name))
            if isinstance(real, cupy.ndarray)
            else real
        )

    def __array__(self, *_, **__):
        return self.on_card.__array__()  # CuPy refuses.

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        return on_both(ufunc.__name__, getattr(ufunc, method))(*arguments, **options)

    def __array_function__(self, function, kinds, arguments, options):
        return on_both(function.__name__, function)(*arguments, **options)

    def __array_namespace__(self, **_):
        return ShadowBackend.xp

    def __len__(self):
        return len(self.on_card)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __reduce__(self):
        return _restored, (self.host,)


def _restored(values):
    return load_backend("cupy").to_device(values)


def _add_operators():
    arithmetic = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
    others = "lt le gt ge eq ne neg pos abs invert getitem setitem index"
    for name in f"{arithmetic} {others}".split():
        setattr(Shadowed, f"__{name}__", on_both(name, getattr(operator, f"__{name}__")))
    for name in arithmetic.split():
        forward = getattr(operator, f"__{name}__")
        setattr(Shadowed, f"__r{name}__", on_both(name, lambda a, b, f=forward: f(b, a)))
        setattr(Shadowed, f"__i{name}__", on_both(name, getattr(operator, f"__i{name}__")))
    for kind in bool, int, float:
        setattr(Shadowed, f"__{kind.__name__}__", on_both(kind.__name__, kind))


class Namespace(ModuleType):
    def __init__(self, real, host):
        super().__init__("shadowed")
        self.real_module, self.host_module = real, host

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        found = getattr(self.real_module, name)
        if isinstance(found, ModuleType):
            found = Namespace(found, getattr(self.host_module, name))
        elif callable(found) and not isinstance(found, type):
            found = on_both(name, found, getattr(self.host_module, name))
        setattr(self, name, found)
        return found


def _gather_in_range(table, index):
    assert 0 <= index.min() <= index.max() < len(table), "CuPy would wrap this index around."
    return table[index]


def _primitive(name, in_numpy=None):
    in_numpy = in_numpy or getattr(load_backend("numpy"), name)
    return lambda self, *a: on_both(name, getattr(super(ShadowBackend, self), name), in_numpy)(*a)


class ShadowBackend(CupyBackend):
    xp = Namespace(CupyBackend.xp, host_namespace)
    to_device, adopt = _primitive("to_device", np.array), _primitive("adopt")
    arange, gather = _primitive("arange"), _primitive("gather", _gather_in_range)
    scatter_add = _primitive("scatter_add")
    launch = _primitive("launch", on_host.launch)
    normal_cdf, normal_quantile = _primitive("normal_cdf"), _primitive("normal_quantile")

    def searchsorted(self, *arguments):
        real = CupyBackend(self.device).searchsorted
        return on_both("searchsorted", real, load_backend("numpy").searchsorted)(*arguments)

    def owns(self, value):
        return isinstance(value, Shadowed)

    def to_host(self, array):
        super().to_host(on_card(array))
        return np.array(_side(array, "host"), order="C")


_add_operators()
