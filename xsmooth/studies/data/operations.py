"""What a formula can do, under the Array API's names, and the slope of each operation."""

import ast

from xsmooth.execution.arrays import floats
from xsmooth_backends import Array, namespace

_COMPARISONS: dict[type, str] = {
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
}
OPERATORS: dict[type, str] = _COMPARISONS | {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "pow",
    ast.UAdd: "positive",
    ast.USub: "negative",
}
UNARY = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "abs", "sign", "floor", "ceil"),
)
BINARY = {"min": "minimum", "max": "maximum"}

#: The partial derivatives, as formulas in the arguments. The other operations are steps.
SLOPES = {
    "add": ("1", "1"),
    "subtract": ("1", "-1"),
    "multiply": ("x2", "x1"),
    "divide": ("1/x2", "-x1/x2^2"),
    "pow": ("x2 * x1^(x2 - (x2 != 0))", "x1^x2 * log(x1)"),  # x^0 has slope 0 at 0 too.
    "minimum": ("x1 <= x2", "x1 > x2"),
    "maximum": ("x1 >= x2", "x1 < x2"),
    "positive": ("1",),
    "negative": ("-1",),
    "sin": ("cos(x)",),
    "cos": ("-sin(x)",),
    "tan": ("1 + tan(x)^2",),
    "asin": ("1/sqrt(1 - x^2)",),
    "acos": ("-1/sqrt(1 - x^2)",),
    "atan": ("1/(1 + x^2)",),
    "sinh": ("cosh(x)",),
    "cosh": ("sinh(x)",),
    "tanh": ("1 - tanh(x)^2",),
    "exp": ("exp(x)",),
    "expm1": ("exp(x)",),
    "log": ("1/x",),
    "log1p": ("1/(1 + x)",),
    "log2": ("1/(x*log(2))",),
    "log10": ("1/(x*log(10))",),
    "sqrt": ("0.5/sqrt(x)",),
    "abs": ("sign(x)",),
}


def operate(operation: str, *arguments: Array) -> Array:
    """A comparison gives 1 or 0, and passes on NaN as arithmetic does."""
    first, last = arguments[0], arguments[-1]
    xp = namespace(first)
    if operation == "sign":  # CuPy's own copies to the host.
        return xp.where(xp.isnan(first), first, floats(first > 0) - floats(first < 0))
    result = getattr(xp, operation)(*arguments)
    if operation in _COMPARISONS.values():
        return xp.where(xp.isnan(first) | xp.isnan(last), xp.nan, floats(result))
    return result
