"""The operations that can be fused, by their NumPy names, as C and as Python spell them."""

from typing import NamedTuple

import numpy as np


class Spelling(NamedTuple):
    c: str
    python: str


def _both(text: str) -> Spelling:
    return Spelling(text, text)


def _function(name: str, c_name: str = "") -> Spelling:
    return Spelling(f"{c_name or name}({{0}})", f"np.{name}({{0}})")


def _picking(sign: str) -> Spelling:
    """As NumPy does, it passes a NaN on."""
    test = f"({{0}} {sign} {{1}}) | ({{0}} != {{0}})"
    return Spelling(f"{test} ? {{0}} : {{1}}", f"{{0}} if {test} else {{1}}")


#: Each type's name in C.
TYPES = {"bool": "bool", "int16": "short", "int64": "long long", "float64": "double"}

_COMPARISONS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_COMPARISONS |= {"equal": "==", "not_equal": "!="}
#: Their operands keep their types. Those of the others are first given the result's.
TESTS = {name: _both(f"{{0}} {sign} {{1}}") for name, sign in _COMPARISONS.items()}
TESTS |= {"isnan": _both("{0} != {0}"), "isfinite": _both("{0} - {0} == 0")}

_ANY = {
    "astype": _both("{0}"),
    "where": Spelling("{0} ? {1} : {2}", "{1} if {0} else {2}"),
    "maximum": _picking(">"),
    "minimum": _picking("<"),
}
_NUMBERS = _ANY | {"add": _both("{0} + {1}"), "subtract": _both("{0} - {1}")}
_NUMBERS |= {"negative": _both("-{0}")}
_BITS = {"bitwise_and": _both("{0} & {1}"), "bitwise_or": _both("{0} | {1}")}
_BITS |= {"bitwise_xor": _both("{0} ^ {1}")}
_FLOATS = {name: _function(name) for name in ("sqrt", "exp", "expm1", "log", "floor", "ceil")}
_FLOATS |= {name: _function(name) for name in ("sin", "cos", "tan")}
_FLOATS |= {
    "abs": _function("abs", "fabs"),
    "atan": _function("arctan", "atan"),
    "round": _function("rint"),
    "multiply": _both("{0} * {1}"),
    "divide": _both("{0} / {1}"),
    "pow": Spelling("pow({0}, {1})", "{0} ** {1}"),
}
# In C only unsigned products may wrap, and division rounds toward 0.
_ROUNDED_UP = "({0} % {1} != 0 && ({0} ^ {1}) < 0)"
_INTEGERS = {
    "multiply": Spelling("(unsigned long long){0} * {1}", "{0} * {1}"),
    "floor_divide": Spelling(f"{{0}} / {{1}} - {_ROUNDED_UP}", "{0} // {1}"),
    "remainder": Spelling(f"{{0}} % {{1}} + {{1}} * {_ROUNDED_UP}", "{0} % {1}"),
    "bitwise_left_shift": Spelling("(unsigned long long){0} << {1}", "{0} << {1}"),
    "bitwise_right_shift": _both("{0} >> {1}"),
}
#: By the kind of their result.
SPELLINGS = {
    "b": _ANY | _BITS | TESTS | {"bitwise_invert": Spelling("!{0}", "not {0}")},
    "i": _NUMBERS | _BITS | _INTEGERS,
    "f": _NUMBERS | _FLOATS,
}
NAMES = {name for each in SPELLINGS.values() for name in each} - {"astype"}


def spelling(operation: str, dtype: str) -> Spelling:
    return SPELLINGS[np.dtype(dtype).kind][operation]
