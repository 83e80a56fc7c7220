"""Formulas as data: arithmetic in x and named functions, parsed but never executed."""

import ast
import math
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from xsmooth.errors import InputError, suggestion
from xsmooth.execution.arrays import compiled, constant
from xsmooth.studies.arguments import MOST_CHARACTERS
from xsmooth.studies.data.named_functions import NAMED
from xsmooth.studies.data.operations import BINARY, OPERATORS, SLOPES, UNARY, operate
from xsmooth_backends import Array, namespace

MOST_DEPTH = 50

_CONSTANTS = {"pi": math.pi, "e": math.e}
_PREDICTOR = re.compile(r"x([1-9]\d{0,2})?")
_OVER_PREDICTORS = ("sum", "mean")
FUNCTIONS = (*UNARY, *BINARY)

#: A predictor's name, a number, or an operation's name followed by its arguments.
Term: TypeAlias = "str | float | tuple[Any, ...]"


@dataclass(frozen=True)
class Formula:
    """A function of x, written with numbers, arithmetic, comparisons, `NAMED` and `FUNCTIONS`.

    If ``multivariate``, x's last axis has the predictors x1, x2, and so on. x is then the first,
    except inside ``sum`` and ``mean``, where it is each in turn.

    >>> import numpy as np
    >>> Formula("max(x, 1)^2")(np.array([0.0, 3.0]), derivative=1)
    array([0., 6.])
    >>> Formula("sum(x^2) + (x2 > 1)")(np.array([[1.0, 2.0]]), multivariate=True)
    array([6.])
    >>> Formula("c*x", {"c": 2})(np.array([4.0]))
    array([8.])
    """

    text: str
    #: The values of the user's parameters.
    values: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)
    #: The text in one spelling, so that a change of spacing is no change.
    canonical: str = field(init=False, repr=False)
    _term: Term = field(init=False, repr=False)

    def __post_init__(self) -> None:
        tree = _parse(self.text)
        object.__setattr__(self, "_term", _translate(tree, 0, self.values))
        object.__setattr__(self, "canonical", ast.unparse(tree))

    @property
    def names(self) -> list[str]:
        return re.findall(r"\b[A-Za-z]\w*", self.canonical)

    def given(self, values: Mapping[str, Any]) -> "Formula":
        return Formula(self.text, values)

    @property
    def predictors(self) -> int:
        """How many it needs."""
        return max(map(int, re.findall(r"\bx(\d+)", self.canonical)), default=1)

    def __call__(self, x: Array, *, derivative: int = 0, multivariate: bool = False) -> Array:
        if self.predictors > (x.shape[-1] if multivariate else 1):
            raise InputError(f"The formula {self.text!r} needs {self.predictors} predictors.")
        return _evaluate(x, term=self._term, derivative=derivative, multivariate=multivariate)


def _parse(text: str) -> ast.expr:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A formula may have {MOST_CHARACTERS:,} characters; got {len(text):,}.")
    if stray := re.search(r"[^\w\s.,+\-*/^()<>=!]", text, re.ASCII):
        raise InputError(
            f"A formula cannot hold {stray[0]!r} (character {stray.start() + 1}). "
            "Use numbers, x, + - * / ** ^, comparisons, round brackets and functions such as sin."
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(" ".join(text.replace("^", "**").split()), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise InputError(
            f"The formula {text!r} cannot be read ({getattr(error, 'msg', 'too deep')}). "
            "Check its brackets, and write products in full, as in 2*x."
        ) from None


def _translate(node: ast.expr, depth: int, values: Mapping[str, Any]) -> Term:
    if depth > MOST_DEPTH:
        raise InputError(f"A formula may nest {MOST_DEPTH} operations. Simplify it, or use Python.")

    def applied(operation: str, *arguments: ast.expr) -> Term:
        return operation, *(_translate(each, depth + 1, values) for each in arguments)

    match node:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            if number > 1e308:
                raise InputError("A number in the formula is above 1e308. Rescale the function.")
            return float(number)
        case ast.Name(name) if _PREDICTOR.fullmatch(name):
            return name
        case ast.Name(name) if name in values:
            if isinstance(values[name], str):
                raise InputError(f"A formula needs numbers for {name}; got {values[name]!r}.")
            return float(values[name])
        case ast.Name(name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.Name(name) if name in NAMED:
            return _built_in(NAMED[name])
        case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
            return applied(OPERATORS[type(sign)], left, right)
        case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
            return applied(OPERATORS[type(sign)], operand)
        case ast.Compare(left, [sign], [right]) if type(sign) in OPERATORS:
            return applied(OPERATORS[type(sign)], left, right)
        case ast.Compare(left, [sign, *signs], [middle, *rest]) if signs:
            # The middle is evaluated twice, so nesting there would double the work each time.
            if any(isinstance(each, ast.Compare) for each in ast.walk(middle)):
                raise InputError("The middle of a < b < c cannot hold a comparison. Split it up.")
            halves = ast.Compare(left, [sign], [middle]), ast.Compare(middle, signs, rest)
            return applied("multiply", *halves)
        case ast.Call(ast.Name(name), [argument], []) if name in (*UNARY, *_OVER_PREDICTORS):
            if name in _OVER_PREDICTORS and re.search(r"\b(sum|mean)\(", ast.unparse(argument)):
                raise InputError("sum and mean cannot hold one another. Multiply them instead.")
            return applied(name, argument)
        case ast.Call(ast.Name(name), [first, second], []) if name in BINARY:
            return applied(BINARY[name], first, second)
        case ast.Call(ast.Name(name)) | ast.Name(name):
            raise InputError(_misuse(name, list(values)))
    raise InputError(
        "A formula may hold only numbers, x, + - * / ** ^, comparisons and functions by their "
        "plain names, as in sin(2*pi*x)."
    )


@cache
def _built_in(text: str) -> Term:
    return _translate(_parse(text), 0, {})


def is_formulas_name(name: str) -> bool:
    words = *_CONSTANTS, *NAMED, *FUNCTIONS, *_OVER_PREDICTORS
    return name in words or re.fullmatch(r"x\d*", name) is not None


def _misuse(name: str, parameters: list[str]) -> str:
    values = ["x", "x1", "x2", *parameters, *_CONSTANTS, *NAMED]
    functions = [*FUNCTIONS, *_OVER_PREDICTORS]
    if name in functions:
        return f"Call {name} as in {name}({'x, 0' if name in BINARY else 'x'})."
    if name in values:
        return f"{name} takes no arguments. Write it alone, or as in {name}*(1 - x)."
    known = [*values, *functions]
    return (
        f"Unknown name {name!r}.{suggestion(name, known)} The names are {', '.join(known)}, and "
        "any that you list in parameters."
    )


class _Dual(NamedTuple):
    """A value and its slope in x. For higher derivatives, both are duals in turn."""

    value: Any
    slope: Any


def _value(term: Term, x: Any, predictors: list[Any], like: Array) -> Any:
    def apply(operation: str, *arguments: Any) -> Any:
        if not any(isinstance(each, _Dual) for each in arguments):
            return operate(operation, *arguments)
        values = [each.value if isinstance(each, _Dual) else each for each in arguments]
        chain = [
            apply("multiply", _value(_built_in(slope), values[0], values, like), each.slope)
            for slope, each in zip(SLOPES.get(operation, ()), arguments, strict=False)
            if isinstance(each, _Dual)
        ]
        return (
            _Dual(apply(operation, *values), total(chain)) if chain else apply(operation, *values)
        )

    def total(parts: list[Any]) -> Any:
        return reduce(lambda left, right: apply("add", left, right), parts)

    if isinstance(term, str):
        return x if term == "x" else predictors[int(term[1:]) - 1]
    if isinstance(term, float):
        # As arrays, numbers overflow to infinity where Python's would raise.
        return constant(np.float64(term), like)
    if term[0] in _OVER_PREDICTORS:
        divisor = constant(np.float64(len(predictors) if term[0] == "mean" else 1), like)
        parts = [_value(term[1], each, predictors, like) for each in predictors]
        return apply("divide", total(parts), divisor)
    return apply(term[0], *(_value(each, x, predictors, like) for each in term[1:]))


@compiled
def _evaluate(x: Array, *, term: Term, derivative: int, multivariate: bool) -> Array:
    predictors = [x[..., index] for index in range(x.shape[-1])] if multivariate else [x]
    shape = predictors[0].shape
    for _ in range(derivative):
        predictors[0] = _Dual(predictors[0], constant(np.float64(1), x))
    found = _value(term, predictors[0], predictors, x)
    for _ in range(derivative):
        found = found.slope if isinstance(found, _Dual) else 0 * found
    return namespace(x).broadcast_to(found, shape)
