"""An array that is only a formula, until something needs its values."""

import operator
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np

from xsmooth_backends.base import Array
from xsmooth_backends.fusion.operations import SPELLINGS, TYPES

Shape = tuple[int, ...]
#: The operation of an expression whose one operand holds its values.
STORED = "stored"
DTYPES = {np.dtype(name): name for name in TYPES}


class Expression:
    """``operation`` on ``operands``, which are expressions and numbers."""

    __slots__ = "backend", "dtype", "operands", "operation", "shape"
    #: So that a NumPy number on the left leaves the operation to this class.
    __array_ufunc__ = None

    def __init__(
        self, backend: Any, operation: str, operands: tuple[Any, ...], dtype: Any, shape: Shape
    ) -> None:
        self.backend, self.operation, self.operands = backend, operation, operands
        self.dtype, self.shape = dtype, shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> Array:
        return self.backend.call(operator.attrgetter("T"), self)

    @property
    def mT(self) -> Array:
        return self.backend.call(operator.attrgetter("mT"), self)

    def __getitem__(self, key: Any) -> Array:
        return self.backend.call(operator.getitem, self, key)

    def __matmul__(self, other: Array) -> Array:
        return self.backend.call(operator.matmul, self, other)

    def __bool__(self) -> bool:
        raise TypeError("A kernel cannot branch on an array's values.")


@cache
def _result_type(operation: str, *kinds: Any) -> Any:
    """By NumPy's rules; None if the operation cannot be fused."""
    samples = [each(1) if isinstance(each, type) else np.ones(1, each) for each in kinds]
    dtype = getattr(np, operation)(*samples).dtype
    known = all(np.asarray(each).dtype in DTYPES for each in samples) and dtype in DTYPES
    return dtype if known and operation in SPELLINGS[dtype.kind] else None


@lru_cache(4096)
def common_shape(*shapes: Shape) -> Shape:
    return np.broadcast_shapes(*shapes)


def apply(operation: str, *operands: Any) -> Array:
    if operation == "pow" and type(operands[1]) is not Expression:
        base, power = operands
        if power == 0.5:
            return apply("sqrt", base)
        if power in (1, 2) and type(power) is int:
            return base * base if power == 2 else base
    kinds, shape = list[Any](), None
    for each in operands:
        if type(each) is Expression:
            backend = each.backend
            shape = each.shape if shape in (None, each.shape) else common_shape(shape, each.shape)
        kinds.append(each.dtype if type(each) is Expression else type(each))
    if (dtype := _result_type(operation, *kinds)) is None:
        return backend.call(getattr(backend.home.xp, operation), *operands)
    return Expression(backend, operation, operands, dtype, shape or ())


def _method(operation: str, reflected: bool = False) -> Callable[..., Array]:
    if reflected:
        return lambda self, other: apply(operation, other, self)
    return lambda *operands: apply(operation, *operands)


_ARITHMETIC = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide"}
_ARITHMETIC |= {"floordiv": "floor_divide", "mod": "remainder", "pow": "pow"}
_ARITHMETIC |= {"lshift": "bitwise_left_shift", "rshift": "bitwise_right_shift"}
_ARITHMETIC |= {name: f"bitwise_{name}" for name in ("and", "or", "xor")}
_OTHERS = {"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal", "eq": "equal"}
_OTHERS |= {"ne": "not_equal", "neg": "negative", "abs": "abs", "invert": "bitwise_invert"}
for _name, _operation in (_ARITHMETIC | _OTHERS).items():
    setattr(Expression, f"__{_name}__", _method(_operation))
for _name, _operation in _ARITHMETIC.items():
    setattr(Expression, f"__r{_name}__", _method(_operation, reflected=True))
