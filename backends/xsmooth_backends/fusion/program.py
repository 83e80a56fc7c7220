"""Expressions as a list of steps, from which a kernel's source is written."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from xsmooth_backends.fusion.expression import DTYPES, STORED, Expression
from xsmooth_backends.fusion.operations import TESTS, TYPES, Spelling, spelling

#: The steps that are a kernel's parameters: an element of an array, a whole table, and a number.
ELEMENT, TABLE, NUMBER = PARAMETERS = "element", "table", "number"
#: ``table[index]``. The counter of a loop, and the total of a term over that loop.
GATHER, COUNTER, TOTAL = "gather", "counter", "total"
#: An index that came from a NaN must not read outside its table.
_GATHER = Spelling(
    "{0}[(unsigned long long){1} < {0}.size ? {1} : 0]",
    "{0}[min(np.uint64({1}), np.uint64(len({0}) - 1))]",
)


class Step(NamedTuple):
    operation: str
    dtype: str
    #: The numbers of earlier steps.
    operands: tuple[int, ...] = ()


class Program(NamedTuple):
    """It holds no size and no number, so one kernel serves every n."""

    steps: tuple[Step, ...]
    results: tuple[int, ...]

    @property
    def parameters(self) -> list[tuple[str, Step]]:
        """With their names in the source."""
        return [(f"v{k}", step) for k, step in enumerate(self.steps) if step[0] in PARAMETERS]


#: Each launch lists its steps anew, and few of them differ.
_step = lru_cache(2**14)(Step)


@lru_cache(2**10, typed=True)
def _as_argument(number: Any) -> tuple[Any, str]:
    return (typed := np.asarray(number)[()]), DTYPES[typed.dtype]


class _Listing:
    """A class, since a nested function that calls itself would keep the arrays from being freed."""

    def __init__(self) -> None:
        self.steps, self.arguments = list[Step](), list[Any]()
        self._seen: dict[Any, int] = {}

    def add(self, node: Any, role: str = ELEMENT) -> int:
        is_number = type(node) is not Expression
        key = (type(node), node) if is_number else id(node) if role is ELEMENT else -id(node)
        if (known := self._seen.get(key)) is not None:
            return known
        if is_number:
            number, dtype = _as_argument(node)
            self.arguments.append(number)
            step = _step(NUMBER, dtype)
        elif node.operation == STORED:
            self.arguments.append(node.operands[0])
            step = _step(role, DTYPES[node.dtype])
        elif node.operation == GATHER:
            table, index = node.operands
            step = _step(GATHER, DTYPES[node.dtype], (self.add(table, TABLE), self.add(index)))
        else:
            step = _step(node.operation, DTYPES[node.dtype], (*map(self.add, node.operands),))
        self._seen[key] = len(self.steps)
        self.steps.append(step)
        return len(self.steps) - 1


def program_of(results: Sequence[Expression]) -> tuple[Program, list[Any]]:
    """And the arrays and numbers that its parameters stand for."""
    listing = _Listing()
    numbers = tuple(map(listing.add, results))
    return Program(tuple(listing.steps), numbers), listing.arguments


def formula(program: Program, step: Step, language: str) -> str:
    """The right-hand side of a step, in ``"c"`` or ``"python"``."""

    def cast(text: str) -> str:
        return f"({TYPES[step.dtype]})({text})" if language == "c" else f"np.{step.dtype}({text})"

    def operand(place: int, k: int) -> str:
        as_it_is = step.operation in TESTS or (step.operation, place) == ("where", 0)
        return f"v{k}" if as_it_is or program.steps[k].dtype == step.dtype else cast(f"v{k}")

    if step.operation == GATHER:
        return getattr(_GATHER, language).format(*(f"v{k}" for k in step.operands))
    template = getattr(spelling(step.operation, step.dtype), language)
    text = template.format(*(operand(*each) for each in enumerate(step.operands)))
    return cast(text) if step.dtype == "int16" else text


def c_statements(program: Program) -> str:
    """Each step as a C variable. Those that need the loop's counter stand in that loop."""
    before, loop, after = lines = list[str](), list[str](), list[str]()
    stages: list[int] = []
    header = ""
    for k, step in enumerate(program.steps):
        stage = max((stages[each] for each in step.operands), default=0)
        variable = f"{TYPES[step.dtype]} v{k}"
        if step.operation == COUNTER:
            stage, header = 1, f"for ({variable} = 0; v{k} < v{step.operands[0]}; ++v{k}) {{"
        elif step.operation == TOTAL:
            stage = 2
            before.append(f"{variable} = 0;")
            loop.append(f"v{k} += v{step.operands[0]};")
        elif step.operation not in PARAMETERS:
            lines[stage].append(f"const {variable} = {formula(program, step, 'c')};")
        stages.append(stage)
    return "\n".join([*before, *([header, *loop, "}"] if header else []), *after])
