"""A program as the text of a CuPy kernel. It is plain C++, which also compiles for the host."""

from typing import NamedTuple

from xsmooth_backends.fusion.operations import TYPES
from xsmooth_backends.fusion.program import TABLE, Program, c_statements


class Source(NamedTuple):
    """The arguments of `cupy.ElementwiseKernel` and `cupy.ReductionKernel` of these names."""

    in_params: str
    out_params: str
    operation: str
    preamble: str = ""


def _declared(program: Program) -> str:
    return ", ".join(
        f"{'raw ' * (step.operation == TABLE)}{step.dtype} {name}"
        for name, step in program.parameters
    )


def storing(program: Program) -> Source:
    results = list(enumerate(program.results))
    outputs = ", ".join(f"{program.steps[k].dtype} out{place}" for place, k in results)
    stores = "".join(f"\nout{place} = v{k};" for place, k in results)
    return Source(_declared(program), outputs, c_statements(program) + stores)


def scattering(program: Program) -> Source:
    """Adds the second result to the slot that the first names."""
    slot, value = (f"v{k}" for k in program.results)
    add = f"if ((unsigned long long){slot} < totals.size()) atomicAdd(&totals[{slot}], {value});"
    return Source(_declared(program), "raw float64 totals", f"{c_statements(program)}\n{add}")


def summing(program: Program) -> Source:
    """Its operation is the term of the sum."""
    typed = ", ".join(f"{TYPES[step.dtype]} {name}" for name, step in program.parameters)
    body = f"{c_statements(program)}\nreturn v{program.results[0]};"
    call = f"term({', '.join(name for name, _ in program.parameters)})"
    preamble = f"__device__ double term({typed}) {{\n{body}\n}}"
    return Source(_declared(program), "float64 out0", call, preamble)
