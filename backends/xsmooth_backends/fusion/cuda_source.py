"""A program as the text of a CUDA kernel.

It includes no header, as parsing CuPy's would take most of the time to compile it. Sizes and
strides come at each launch, in the one argument that `launches` fills in.
"""

from functools import cache

from xsmooth_backends.fusion.operations import TYPES, spelling
from xsmooth_backends.fusion.program import ELEMENT, NUMBER, TABLE, Program, c_statements

#: A kernel stores its results, or adds the second to the slot of a table that the first names.
#: Any other ending is the operation by which it combines its one result along an axis.
STORE, SCATTER = "store", "scatter"

_KERNEL = """typedef {integer} Offset;
typedef unsigned {integer} Index;
template <class T> struct Table {{
  T *first; Offset step; Index size;
  __device__ T &operator[](long long k) const {{ return first[(Offset)k * step]; }}
}};
struct Layout {{ Index slots, parts, lanes, length, sizes[{axes}], steps[{arrays}][{axes} + 1]; }};
extern "C" __global__ void fused({parameters}, const Layout at) {{
const Index thread = blockIdx.x * (Index)blockDim.x + threadIdx.x;
{body}
}}"""
_EACH = """if (thread >= at.slots) return;
Index rest = thread;
{statements}"""
# Neighbouring lanes of a warp share a slot's terms, and so do the parts of a long axis.
_COMBINING = """const Index slot = thread / at.lanes, lane = thread % at.lanes;
const Index part = slot / at.slots, first = part * at.lanes + lane;
const Index length = part < at.parts ? at.length : 0;
Index rest = slot % at.slots;
{coordinates}
{kind} total = 0;
#pragma unroll 1
for (Index k = first; k < length; k += at.parts * at.lanes) {{
{statements}
total = k == first ? {term} : {with_term};
}}
#pragma unroll 1
for (int gap = at.lanes / 2; gap; gap /= 2) {{
const {kind} other = __shfl_down_sync(~0u, total, gap);
total = {with_other};
}}
if (length && !lane) out0[slot] = total;"""


@cache
def text_of(program: Program, ending: str, axes: int, integer: str) -> str:
    """For arrays that are walked along that many ``axes``, with indices of that C type."""
    combines = ending not in (STORE, SCATTER)
    parameters, lines, arrays = [], [], 0

    def add_array(name: str, kind: str, role: str) -> str:
        """The C for its element, or for the whole of a table."""
        nonlocal arrays
        steps, arrays = f"at.steps[{arrays}]", arrays + 1
        parameters.append(f"{kind} *__restrict__ {name}")
        if role == TABLE:
            return f"{{{name}, (Offset){steps}[0], {steps}[1]}}"
        places = [f"i{axis}" for axis in range(axes)] + (["k"] if combines else [])
        offset = " + ".join(f"{place} * {steps}[{axis}]" for axis, place in enumerate(places))
        return f"{name}[(Offset)({offset})]"

    for name, (role, dtype, _) in program.parameters:
        kind = f"const {TYPES[dtype]}"
        if role == NUMBER:
            parameters.append(f"{kind} {name}")
        else:
            declared = f"Table<{kind}>" if role == TABLE else kind
            lines.append(f"{declared} {name} = {add_array(f'all_{name}', kind, role)};")
    lines.append(c_statements(program))

    results = [(f"v{k}", program.steps[k].dtype) for k in program.results]
    coordinates = "".join(
        f"const Index i{axis} = rest % at.sizes[{axis}]; rest /= at.sizes[{axis}];\n"
        for axis in range(axes - 1, 0, -1)
    )
    coordinates += "const Index i0 = rest;"
    if ending == STORE:
        for place, (value, dtype) in enumerate(results):
            lines.append(f"{add_array(f'out{place}', TYPES[dtype], ELEMENT)} = {value};")
    elif ending == SCATTER:
        (slot, _), (value, _) = results
        lines.append(f"Table<double> totals = {add_array('out0', 'double', TABLE)};")
        lines.append(f"if ((unsigned long long){slot} < totals.size)")
        lines.append(f"atomicAdd(&totals[{slot}], (double){value});")
    if combines:
        ((term, dtype),) = results
        add_array("out0", TYPES[dtype], TABLE)
        combined = f"({spelling(ending, dtype).c})"
        body = _COMBINING.format(
            coordinates=coordinates,
            kind=TYPES[dtype],
            statements="\n".join(lines),
            term=term,
            with_term=combined.format("total", term),
            with_other=combined.format("total", "other"),
        )
    else:
        body = _EACH.format(statements="\n".join([coordinates, *lines]))
    return _KERNEL.format(
        integer=integer, axes=axes, arrays=arrays, parameters=", ".join(parameters), body=body
    )
