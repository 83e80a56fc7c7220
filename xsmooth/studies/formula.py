"""Formulas as data: arithmetic in x and named functions, parsed but never executed."""

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from xsmooth.errors import InputError, suggestion
from xsmooth.execution.arrays import compiled, constant, floats
from xsmooth_backends import Array, namespace

MOST_CHARACTERS = 1000
MOST_DEPTH = 50

#: Chung's four test functions.
NAMED = {
    "m1": "sin(2*pi*x)",
    "m2": "sin(4*pi*x)",
    "m3": "x*(1 - x)",
    "m4": "exp(-(x - 0.5)**2 / (2 * 0.1**2)) / (0.1*sqrt(2*pi))",
}
_CONSTANTS = {"pi": math.pi, "e": math.e}
_UNARY = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "abs", "sign", "floor", "ceil"),
)
_BINARY = {"min": "minimum", "max": "maximum"}
FUNCTIONS = (*_UNARY, *_BINARY)
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}

#: "x", a number, or an operator or Array API function's name followed by its arguments.
Term: TypeAlias = "str | float | tuple[Any, ...]"


@dataclass(frozen=True)
class Formula:
    """A function of x, written with numbers, ``+ - * / ** ^``, pi, e, m1 to m4 and `FUNCTIONS`.

    >>> import numpy as np
    >>> Formula("max(x, 1)^2")(np.array([0.0, 3.0]))
    array([1., 9.])
    """

    text: str
    #: The text in one spelling, so that a change of spacing is no change.
    canonical: str = field(init=False, repr=False)
    _term: Term = field(init=False, repr=False)

    def __post_init__(self) -> None:
        tree = _parse(self.text)
        object.__setattr__(self, "_term", _translate(tree, 0))
        object.__setattr__(self, "canonical", ast.unparse(tree))

    def __call__(self, x: Array) -> Array:
        return _evaluate(x, term=self._term)


def _parse(text: str) -> ast.expr:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A formula may have {MOST_CHARACTERS:,} characters; got {len(text):,}.")
    if stray := re.search(r"[^\w\s.,+\-*/^()]", text, re.ASCII):
        raise InputError(
            f"A formula cannot hold {stray[0]!r} (character {stray.start() + 1}). "
            "Use numbers, x, + - * / ** ^, round brackets and functions such as sin."
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(" ".join(text.replace("^", "**").split()), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise InputError(
            f"The formula {text!r} cannot be read ({getattr(error, 'msg', 'too deep')}). "
            "Check its brackets, and write products in full, as in 2*x."
        ) from None


def _translate(node: ast.expr, depth: int) -> Term:
    if depth > MOST_DEPTH:
        raise InputError(f"A formula may nest {MOST_DEPTH} operations. Simplify it, or use Python.")

    def applied(operation: object, *arguments: ast.expr) -> Term:
        return operation, *(_translate(each, depth + 1) for each in arguments)

    match node:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            if number > 1e308:
                raise InputError("A number in the formula is above 1e308. Rescale the function.")
            return float(number)
        case ast.Name("x"):
            return "x"
        case ast.Name(name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.Name(name) if name in NAMED:
            return _translate(_parse(NAMED[name]), 0)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return applied(_OPERATORS[type(sign)], left, right)
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return applied(_OPERATORS[type(sign)], operand)
        case ast.Call(ast.Name(name), [argument], []) if name in _UNARY:
            return applied(name, argument)
        case ast.Call(ast.Name(name), [first, second], []) if name in _BINARY:
            return applied(_BINARY[name], first, second)
        case ast.Call(ast.Name(name)) | ast.Name(name):
            raise InputError(_misuse(name))
    raise InputError(
        "A formula may hold only numbers, x, + - * / ** ^ and functions by their plain names, "
        "as in sin(2*pi*x)."
    )


def _misuse(name: str) -> str:
    values = ["x", *_CONSTANTS, *NAMED]
    if name in FUNCTIONS:
        return f"Call {name} as in {name}({'x, 0' if name in _BINARY else 'x'})."
    if name in values:
        return f"{name} takes no arguments. Write it alone, or as in {name}*(1 - x)."
    known = [*values, *FUNCTIONS]
    return f"Unknown name {name!r}.{suggestion(name, known)} The names are {', '.join(known)}."


@compiled
def _evaluate(x: Array, *, term: Term) -> Array:
    xp = namespace(x)

    def value(term: Term) -> Array:
        if isinstance(term, str):
            return x
        if isinstance(term, float):
            # As arrays, numbers overflow to infinity where Python's would raise.
            return constant(np.float64(term), x)
        if term[0] == "sign":  # CuPy's own copies to the host.
            inner = value(term[1])
            return xp.where(xp.isnan(inner), inner, floats(inner > 0) - floats(inner < 0))
        operation = getattr(xp, term[0]) if isinstance(term[0], str) else term[0]
        return operation(*map(value, term[1:]))

    return xp.broadcast_to(value(term), x.shape)
