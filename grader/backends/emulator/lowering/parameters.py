"""The parameter space. Each word of a call's parameter is treated as a register of its own."""

from llvmlite import ir

from grader.backends.emulator.lowering.emitter import Emitter
from grader.backends.emulator.lowering.layout import Unsupported, words_in
from grader.backends.emulator.lowering.registers import Held
from grader.backends.emulator.native.operations import POINTER, byte_offset, resize
from grader.backends.emulator.ptx import TYPE_BITS, Operand, Register, Symbol, Variable
from grader.backends.emulator.runtime.state import ROW, Launch, Region, Warp


def variable_named(e: Emitter, name: str) -> Variable | None:
    """A parameter or result of this function, or of a call that it makes."""
    own = (v for v in (*e.function.parameters, *e.function.results) if v.name == name)
    variable = e.function.variables.get(name) or next(own, None)
    return variable if variable and variable.space == "param" else None


def operand_for(variable: Variable) -> Operand:
    return (
        Register(variable.name, TYPE_BITS[variable.type])
        if variable.space == "reg"
        else Symbol(variable.name)
    )


def _word(variable: Variable, index: int) -> Register:
    if not 0 <= index < words_in(variable):
        raise Unsupported(f"an access outside the parameter {variable.name}")
    return Register(f"{variable.name}+{index}", 32)


def _split(e: Emitter, value: ir.Value) -> list[ir.Value]:
    bits = value.type.element.width
    shifted = (e.builder.lshr(value, e.uniform(shift, bits)) for shift in range(32, bits, 32))
    return [resize(e.builder, part, 32) for part in (value, *shifted)]


def _join(e: Emitter, words: list[ir.Value]) -> ir.Value:
    bits = 32 * len(words)
    value = resize(e.builder, words[0], bits)
    for index, word in enumerate(words[1:], 1):
        value = e.builder.or_(
            value, e.builder.shl(resize(e.builder, word, bits), e.uniform(32 * index, bits))
        )
    return value


def read(e: Emitter, variable: Variable, offset: int, bits: int) -> ir.Value:
    if e.function.is_kernel and variable in e.function.parameters:
        if not 0 <= offset <= variable.size - bits // 8:
            raise Unsupported(f"an access outside the parameter {variable.name}")
        data = e.builder.inttoptr(e.load(e.warp, Warp.launch, Launch.parameters, Region.data), POINTER)
        pointer = byte_offset(e.builder, data, e.layout.parameter_offsets[variable.name] + offset)
        return e.uniform(e.builder.load(pointer, typ=ir.IntType(bits), align=1), bits)
    value = _join(e, [e.source(_word(variable, offset // 4 + n), 32) for n in range(-(-bits // 32))])
    if offset % 4:
        value = e.builder.lshr(value, e.uniform(8 * (offset % 4), value.type.element.width))
    return resize(e.builder, value, bits)


def write(e: Emitter, variable: Variable, offset: int, value: ir.Value) -> None:
    bits, words = value.type.element.width, _split(e, value)
    if bits < 32:
        shift = 8 * (offset % 4)
        old = e.source(_word(variable, offset // 4), 32)
        rest = e.builder.and_(old, e.uniform(~(((1 << bits) - 1) << shift), 32))
        words = [e.builder.or_(rest, e.builder.shl(words[0], e.uniform(shift, 32)))]
    for index, word in enumerate(words):
        e.assign(_word(variable, offset // 4 + index), word)


def _passed(e: Emitter, operand: Operand) -> Variable | None:
    return variable_named(e, operand.name) if isinstance(operand, Symbol) else None


def count_words(e: Emitter, operands: list[Operand]) -> int:
    sizes = (words_in(v) if (v := _passed(e, o)) else -(-getattr(o, "bits", 32) // 32) for o in operands)
    return sum(sizes)


def to_words(e: Emitter, operands: list[Operand]) -> list[ir.Value]:
    words = []
    for operand in operands:
        if variable := _passed(e, operand):
            words += [e.source(_word(variable, index), 32) for index in range(words_in(variable))]
        else:
            words += _split(e, e.source(operand, 32 * count_words(e, [operand])))
    return words


def from_rows(e: Emitter, operands: list[Operand], rows: ir.Value) -> None:
    start = 0
    for operand in operands:
        count = count_words(e, [operand])
        words = [Held(32, pointer=byte_offset(e.builder, rows, ROW * (start + n))) for n in range(count)]
        start += count
        if variable := _passed(e, operand):
            for index, word in enumerate(words):
                e.assign(_word(variable, index), word)
        else:
            e.assign(operand, _join(e, [word.read(e.builder) for word in words]))
