"""From a case and its data to the call that a backend makes."""

from collections.abc import Mapping

import numpy as np

from grader.backends.records import Argument, Array, FunctionCall, KernelCall, Record, Scalar, Values
from grader.cases.plan import Case
from grader.cases.shapes import extents_of
from grader.counters import Dim3
from grader.spec.base import Expression
from grader.spec.expressions import ExpressionError, evaluate, whole
from grader.spec.models import Arg, Part
from grader.spec.parts import leaves, listed, value_of
from grader.spec.types import DTYPES


def call_of(part: Part, case: Case, start: Mapping[str, Values], symbol: str) -> KernelCall | FunctionCall:
    """`start` holds the arrays that are not unset."""

    def leaf(arg: Arg) -> Scalar | Array:
        if arg.shape is None and arg.role != "result":
            return _scalar(arg, case.values)
        usual = arg.memory or ("device" if part.kernel else "host")
        memory = usual if usual == "constant" or arg.role == "result" else case.memory or usual
        shape = extents_of(arg, case.values)
        return Array(arg.name, DTYPES[arg.type], shape, arg.role, start.get(arg.name), memory)

    arguments: tuple[Argument, ...] = tuple(
        Record(arg.name, tuple(map(leaf, leaves([arg])))) if arg.fields else leaf(arg) for arg in part.args
    )
    if not part.kernel:
        return FunctionCall(arguments)
    assert part.launch
    grid, block = (_dim3(extents, case.values) for extents in (part.launch.grid, part.launch.block))
    return KernelCall(symbol, grid, block, whole(part.launch.shared, case.values), arguments)


def _scalar(arg: Arg, values: Mapping[str, float]) -> Scalar:
    dtype = np.dtype(DTYPES[arg.type])
    if dtype.kind == "f":
        return Scalar(arg.name, dtype.name, float(evaluate(value_of(arg), values)))
    value = whole(value_of(arg), values)
    if dtype.kind != "b" and not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max:
        raise ExpressionError(f"{arg.name} would be {value}, which does not fit in {arg.type}")
    return Scalar(arg.name, dtype.name, value)


def _dim3(extents: Expression | list[Expression], values: Mapping[str, float]) -> Dim3:
    x, y, z, *_ = *(whole(extent, values) for extent in listed(extents)), 1, 1
    return x, y, z
