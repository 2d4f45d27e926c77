"""Out-of-line functions with a loop over the lanes. Each is compiled once, however often a kernel uses it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from llvmlite import ir

from grader.backends.emulator.isa.values import Value, shaped
from grader.backends.emulator.native import LANES
from grader.backends.emulator.native.operations import I32, intrinsic

_ROUNDING_MODES = {"rz": 0, "rn": 1, "rp": 2, "rm": 3}


class Array:
    """Scratch memory in a helper's frame. Make it before any loop."""

    def __init__(self, builder: ir.IRBuilder, element: ir.Type, length: int, signed: bool = False) -> None:
        self.builder = builder
        self.element = element
        self.signed = signed
        self.start = builder.alloca(element, I32(length))
        self.start.align = 32

    def load(self, index: Value | int, count: int = 0, element: ir.Type | None = None) -> Value:
        pointer = self._pointer(index, element or self.element, count)
        return Value(self.builder, self.builder.load(pointer, align=1), self.signed)

    def store(self, index: Value | int, value: Value) -> None:
        self.builder.store(value.raw, self._pointer(index, self.element, value.count), align=1)

    def _pointer(self, index: Value | int, element: ir.Type, count: int) -> ir.Value:
        start = self.builder.bitcast(self.start, element.as_pointer())
        pointer = self.builder.gep(start, [index.raw if isinstance(index, Value) else I32(index)])
        return self.builder.bitcast(pointer, shaped(element, count).as_pointer())


class Lanes:
    """One source of an instruction, as the lane that a loop has reached sees it."""

    def __init__(self, array: Array, width: int, lane: Value) -> None:
        self._array = array
        self._width = width
        self.lane = lane

    def at(self, lane: Value, count: int = 0) -> Value:
        return self._array.load(lane, count).to(self._width)

    def own(self) -> Value:
        return self.at(self.lane)

    def all(self) -> Value:
        return self.at(self.lane.like(0), LANES)


@contextmanager
def loop(builder: ir.IRBuilder, stop: int, step: int = 1) -> Iterator[Value]:
    before, body = builder.block, builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(I32)
    yield Value(builder, index)
    following = builder.add(index, I32(step))
    index.add_incoming(I32(0), before)
    index.add_incoming(following, builder.block)
    after = builder.append_basic_block()
    builder.cbranch(builder.icmp_unsigned("<", following, I32(stop)), body, after)
    builder.position_at_end(after)


def call_helper(
    builder: ir.IRBuilder,
    name: str,
    sources: Sequence[Value],
    widths: Sequence[int],
    body: Callable[[list[Value]], Sequence[Value]],
) -> list[Value]:
    """Calls the function `name`, which `body` writes the first time."""
    arguments = [_in_bytes(source).raw for source in sources]
    function = builder.module.globals.get(name)
    if function is None:
        returned = ir.LiteralStructType([shaped(ir.IntType(max(width, 8)), LANES) for width in widths])
        function = ir.Function(builder.module, ir.FunctionType(returned, [a.type for a in arguments]), name)
        function.linkage = "internal"
        function.attributes.add("noinline")
        function.attributes.add("nounwind")
        inside = ir.IRBuilder(function.append_basic_block())
        pairs = zip(function.args, sources, strict=True)
        results = returned(ir.Undefined)
        for index, value in enumerate(body([Value(inside, a, s.signed).to(s.width) for a, s in pairs])):
            results = inside.insert_value(results, _in_bytes(value).raw, index)
        inside.ret(results)
    results = builder.call(function, arguments)
    return [Value(builder, builder.extract_value(results, i)).to(width) for i, width in enumerate(widths)]


def over_lanes(
    sources: list[Value],
    widths: Sequence[int],
    count: int,
    rounding: str,
    body: Callable[[list[Lanes]], Sequence[Value]],
) -> list[Value]:
    """Runs `body` on `count` lanes at a time (0 for scalars), with the CPU rounding as `rounding` says."""
    builder = sources[0].builder
    inputs = [Array(builder, ir.IntType(max(s.width, 8)), LANES, s.signed) for s in sources]
    outputs = [Array(builder, ir.IntType(max(width, 8)), LANES) for width in widths]
    for array, source in zip(inputs, sources, strict=True):
        array.store(0, _in_bytes(source))
    with _rounding(builder, rounding, inputs + outputs), loop(builder, LANES, count or 1) as lane:
        results = body([Lanes(array, s.width, lane) for array, s in zip(inputs, sources, strict=True)])
        for array, result in zip(outputs, results, strict=True):
            array.store(lane, _in_bytes(result))
    return [array.load(0, LANES) for array in outputs]


@contextmanager
def _rounding(builder: ir.IRBuilder, mode: str, arrays: list[Array]) -> Iterator[None]:
    """LLVM assumes rounding to nearest when it folds or moves arithmetic.

    Empty assembly that may touch the operands and results pins the arithmetic between the two switches.
    """
    if mode == "rn":
        yield
        return
    pointers = [array.start for array in arrays]
    signature = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
    constraints = "r," * len(pointers) + "~{memory}"
    intrinsic(builder, "set.rounding", ir.VoidType(), I32(_ROUNDING_MODES[mode]))
    builder.asm(signature, "", constraints, pointers, side_effect=True)
    yield
    builder.asm(signature, "", constraints, pointers, side_effect=True)
    intrinsic(builder, "set.rounding", ir.VoidType(), I32(_ROUNDING_MODES["rn"]))


def _in_bytes(value: Value) -> Value:
    """Predicates cross calls and memory as bytes."""
    return value.to(max(value.width, 8))
