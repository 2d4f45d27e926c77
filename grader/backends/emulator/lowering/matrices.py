"""Loads and stores of tensor-core fragments, as ordinary checked accesses."""

from llvmlite import ir

from grader.backends.emulator import isa
from grader.backends.emulator.lowering import memory
from grader.backends.emulator.lowering.emitter import Emitter
from grader.backends.emulator.lowering.layout import Unsupported
from grader.backends.emulator.lowering.registers import Held
from grader.backends.emulator.native import LANES
from grader.backends.emulator.native.operations import I32, I64, constants, resize
from grader.backends.emulator.ptx import Immediate, Instruction, Operand, flatten
from grader.backends.emulator.runtime import convergence
from grader.backends.emulator.runtime.state import ROW, Operation

_MATRICES = {"x1": 1, "x2": 2, "x4": 4}


class _Matrix:
    def __init__(
        self, e: Emitter, instruction: Instruction, address: Operand, registers: list[Operand]
    ) -> None:
        fragment = isa.fragment(instruction)
        if fragment is None or len(registers) != fragment.registers:
            raise Unsupported
        self.e, self.fragment = e, fragment
        self.per_register = fragment.register_bits // fragment.element_bits
        base, self.bits, self.offset = memory.locate(e, address, memory.space_of(instruction))
        self.base = e.source(base, self.bits)
        self.stride = e.source((*instruction.operands[2:], Immediate(fragment.default_stride))[0], 32)

    def cells(self, element: int) -> tuple[tuple[int, ...], ...]:
        return tuple(cells[element][:: 1 if self.fragment.row_major else -1] for cells in self.fragment.cells)

    def access(self, operation: Operation, element: int, data: ir.Value) -> None:
        e, width = self.e, self.fragment.element_bits // 8
        major, minor = (
            constants(32, [width * cell[axis] for cell in self.cells(element)]) for axis in (0, 1)
        )
        offsets = resize(e.builder, e.builder.add(e.builder.mul(major, self.stride), minor), self.bits, True)
        site = memory.new_site(e, operation, width, offset=self.offset, unpriced=1)
        memory.request(e, site, e.rows([e.builder.add(self.base, offsets)]), self.bits, data)


def load_fragment(e: Emitter, instruction: Instruction) -> None:
    matrix = _Matrix(e, instruction, instruction.operands[1], instruction.destinations)
    bits, register_bits = matrix.fragment.element_bits, matrix.fragment.register_bits
    loaded: dict[object, Held] = {}  # A fragment may hold an element twice, which is still one load.
    for index, register in enumerate(instruction.destinations):
        value = e.uniform(0, register_bits)
        for part in range(matrix.per_register):
            element = index * matrix.per_register + part
            if (cells := matrix.cells(element)) not in loaded:
                loaded[cells] = Held(bits, pointer=e.scratch.take(LANES * bits // 8))
                matrix.access(Operation.LOAD, element, loaded[cells].pointer)
            wide = resize(e.builder, loaded[cells].read(e.builder), register_bits)
            value = e.builder.or_(value, e.builder.shl(wide, e.uniform(part * bits, register_bits)))
        e.assign(register, value)
    e.run(convergence.order_warp, e.mask)


def store_fragment(e: Emitter, instruction: Instruction) -> None:
    registers = flatten(instruction.operands[1])
    matrix = _Matrix(e, instruction, instruction.operands[0], registers)
    bits, register_bits = matrix.fragment.element_bits, matrix.fragment.register_bits
    for index, register in enumerate(registers):
        for part in range(matrix.per_register):
            value = e.builder.lshr(e.source(register, register_bits), e.uniform(part * bits, register_bits))
            data = e.rows([resize(e.builder, value, bits)])
            matrix.access(Operation.STORE, index * matrix.per_register + part, data)
    e.run(convergence.order_warp, e.mask)


def load_matrix(e: Emitter, instruction: Instruction) -> None:
    """Each of the first lanes names a row of eight 16-bit elements, which the whole warp then shares out."""
    modifiers, targets = instruction.modifiers, instruction.destinations
    if not {"m8n8", "b16"} <= set(modifiers) or [_MATRICES[m] for m in modifiers if m in _MATRICES] != [
        len(targets)
    ]:
        raise Unsupported
    base, bits, offset = memory.locate(e, instruction.operands[1], memory.space_of(instruction))
    data = e.scratch.take(4 * ROW)
    e.active = e.builder.and_(e.mask, I64((1 << 8 * len(targets)) - 1))
    memory.request(
        e, memory.new_site(e, Operation.LOAD, 4, 4, offset=offset), e.in_memory(base, bits), bits, data
    )
    e.active = e.mask
    halves = e.builder.load(data, typ=ir.VectorType(ir.IntType(16), 8 * LANES), align=32)
    for index, target in enumerate(targets):
        cells = [(lane // 4, 2 * (lane % 4) + half) for lane in range(LANES) for half in range(2)]
        cells = [(column, row) for row, column in cells] if "trans" in modifiers else cells
        order = [2 * (LANES * (column // 2) + 8 * index + row) + column % 2 for row, column in cells]
        picked = e.builder.shuffle_vector(halves, halves, ir.VectorType(I32, len(order))(order))
        e.assign(target, e.builder.bitcast(picked, ir.VectorType(I32, LANES)))
    e.run(convergence.order_warp, e.mask)
