"""Memory instructions. Each becomes a `Site`, and one call for the whole warp."""

from llvmlite import ir

from grader.backends.emulator import addresses, isa
from grader.backends.emulator.checks import signals
from grader.backends.emulator.lowering import parameters
from grader.backends.emulator.lowering.emitter import Emitter
from grader.backends.emulator.lowering.layout import Unsupported
from grader.backends.emulator.lowering.registers import Held, origin
from grader.backends.emulator.native import LANES
from grader.backends.emulator.native.operations import I64, byte_offset, resize
from grader.backends.emulator.places import is_students
from grader.backends.emulator.ptx import (
    TYPE_BITS,
    Address,
    Immediate,
    Instruction,
    Operand,
    Symbol,
    Variable,
    flatten,
)
from grader.backends.emulator.runtime import access, async_copy
from grader.backends.emulator.runtime.library import library
from grader.backends.emulator.runtime.state import ROW, Operation, Site, Strength

_SPACES = ("global", "shared", "shared::cta", "local", "const", "param", "param::entry", "param::func")
_SEMANTICS = ("weak", "volatile", "relaxed", "acquire", "release", "cta", "cluster", "gpu", "sys", "mmio")
_CACHING = ("nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt")
_VECTORS = {"v2": 2, "v4": 4, "v8": 8}
_KNOWN = {*_SPACES, *_SEMANTICS, *_CACHING, *_VECTORS, *TYPE_BITS} - {"pred", "b128"}
_PAST_THE_CACHE = {"volatile", "cv", "cg", "wt"}
_SETTLING = {"min", "max", "cas", "and", "or"}
_WINDOWS = {
    "shared": (addresses.SHARED_WINDOW, 1 << 32),
    "local": (addresses.LOCAL_WINDOW, addresses.LOCAL_VARIABLES << addresses.LOCAL_VARIABLE_SHIFT),
    "param": (addresses.PARAMETERS, 1 << 32),
    "global": (addresses.GLOBAL_BASE, addresses.GLOBAL_SLOTS << addresses.GLOBAL_SLOT_BITS),
}


def space_of(instruction: Instruction) -> str:
    return next((m.partition("::")[0] for m in instruction.modifiers if m in _SPACES), "generic")


def describe(site: Site, e: Emitter, operation: Operation, width: int, components: int, **more: int) -> Site:
    site.pattern, site.place, site.operation = library().patterns, e.place, operation
    site.width, site.components, site.size = width, components, width * components
    for name, value in more.items():
        setattr(site, name, value)
    return site


def new_site(e: Emitter, operation: Operation, width: int, components: int = 1, **more: int) -> Site:
    return describe(e.layout.keep(Site.new()), e, operation, width, components, **more)


def locate(e: Emitter, address: Operand, space: str) -> tuple[Operand, int, int]:
    """The base of an address, its bits, and the constant to add."""
    if not isinstance(address, Address):
        raise Unsupported
    base = address.base or Immediate(0)
    is_shared = isinstance(base, Symbol) and e.layout.shared_slot(e.function, base.name) is not None
    bits = 32 if is_shared or space == "shared" else 64
    if getattr(base, "bits", bits) < bits:
        raise Unsupported(f"a 32-bit address of {space} memory")
    return base, bits, address.offset


def request(e: Emitter, site: Site, bases: ir.Value, bits: int, data: ir.Value) -> None:
    e.run(access.access_shared if bits == 32 else access.access_generic, site, bases, e.active, data)


def _access(e: Emitter, instruction: Instruction, address: Operand, site: Site, data: ir.Value) -> None:
    base, bits, site.offset = locate(e, address, space_of(instruction))
    site.strength = _strength(e, instruction, Operation(site.operation))
    if site.strength >= Strength.VOLATILE:
        site.number = next(e.strong_sites)
    if instruction.opcode not in ("st", "red"):
        site.compared, site.returned = e.uses.is_compared(instruction), e.uses.is_returned(instruction)
        site.only_moved = e.uses.is_only_moved(instruction) or not is_students(instruction.location)
    if {"release", "acq_rel"} & set(instruction.modifiers):
        fence(e, instruction)
    if site.strength <= Strength.PEEK and site.operation == Operation.LOAD and not instruction.guard:
        _chain_load(e, site, base, bits, data)
    else:
        request(e, site, e.in_memory(base, bits), bits, data)
    if {"acquire", "acq_rel"} & set(instruction.modifiers) and site.operation == Operation.ATOMIC:
        fence(e, instruction)


def _chain_load(e: Emitter, site: Site, base: Operand, bits: int, data: ir.Value) -> None:
    """Loads from one register share a call, as long as nothing else touches memory between them."""
    chains, key, start = e.chains, (base, bits, site.size), origin(data)[1]
    if key in chains:
        last, first_start = chains[key]
        last.next, site.data_offset = site, start - first_start
    else:
        request(e, site, e.in_memory(base, bits), bits, data)
        first_start = start
    e.chains = chains | {key: (site, first_start)}


def _strength(e: Emitter, instruction: Instruction, operation: Operation) -> Strength:
    modifiers = set(instruction.modifiers)
    if operation == Operation.ATOMIC or modifiers & {"relaxed", "acquire", "release"}:
        if "cta" in modifiers:
            return Strength.BLOCK_ATOMIC
        return Strength.SETTLING if modifiers & _SETTLING else Strength.ATOMIC
    if operation == Operation.LOAD and e.uses.is_guess(instruction):
        return Strength.POLL
    if modifiers & _PAST_THE_CACHE:
        return Strength.VOLATILE
    return (
        Strength.PEEK if operation == Operation.LOAD and e.uses.is_compared(instruction) else Strength.PLAIN
    )


def _element(instruction: Instruction, values: list[Operand]) -> str:
    """The type of a load or a store."""
    modifiers = [m for m in instruction.modifiers if not m.startswith(("L1::", "L2::"))]
    types = [m for m in modifiers if m in TYPE_BITS]
    count = next((_VECTORS[m] for m in modifiers if m in _VECTORS), 1)
    if not _KNOWN.issuperset(modifiers) or len(types) != 1 or len(values) != count:
        raise Unsupported
    if count * TYPE_BITS[types[0]] > 256:
        raise Unsupported
    return types[0]


def _parameter(e: Emitter, address: Operand) -> tuple[Variable, int] | None:
    if isinstance(address, Address) and isinstance(address.base, Symbol):
        variable = parameters.variable_named(e, address.base.name)
        if variable and variable.name not in e.local_offsets:
            return variable, address.offset
    return None


def load(e: Emitter, instruction: Instruction) -> None:
    targets, address = instruction.destinations, instruction.operands[1]
    kind = _element(instruction, targets)
    bits = TYPE_BITS[kind]
    if found := _parameter(e, address):
        results = [parameters.read(e, found[0], found[1] + n * bits // 8, bits) for n in range(len(targets))]
    else:
        row = LANES * bits // 8
        data = e.scratch.take(row * len(targets))
        _access(e, instruction, address, new_site(e, Operation.LOAD, bits // 8, len(targets)), data)
        results = [Held(bits, pointer=byte_offset(e.builder, data, n * row)) for n in range(len(targets))]
    for target, result in zip(targets, results, strict=True):
        e.assign(target, result, signed=kind[0] == "s")


def store(e: Emitter, instruction: Instruction) -> None:
    address, values = instruction.operands[0], flatten(instruction.operands[1])
    bits = TYPE_BITS[_element(instruction, values)]
    if found := _parameter(e, address):
        for index, value in enumerate(values):
            parameters.write(e, found[0], found[1] + index * bits // 8, e.source(value, bits))
        return
    data = e.in_memory(values[0], bits) if len(values) == 1 else e.rows([e.source(v, bits) for v in values])
    _access(e, instruction, address, new_site(e, Operation.STORE, bits // 8, len(values)), data)


def atomic(e: Emitter, instruction: Instruction) -> None:
    bits = isa.atomic_bits(instruction)
    if bits is None or bits > 64 or _VECTORS.keys() & set(instruction.modifiers):
        raise Unsupported
    swaps, blind = ("cas" in instruction.modifiers, "exch" in instruction.modifiers)
    address, *operands = instruction.operands[instruction.opcode == "atom" :][: 2 + swaps]
    values = [e.source(operand, bits) for operand in operands]
    data = e.rows([values[0], values[0], values[-1]])
    site = new_site(e, Operation.ATOMIC, bits // 8, swaps=swaps, blind=blind)
    e.combiners.append((site, _combiner(e.builder.module, instruction, bits, len(values))))
    _access(e, instruction, address, site, data)
    if instruction.opcode == "atom":
        e.assign(instruction.operands[0], Held(bits, pointer=data))


def _combiner(module: ir.Module, instruction: Instruction, bits: int, operands: int) -> str:
    name = f"{module.name}.{instruction.name}"
    if name not in module.globals:
        function = ir.Function(module, ir.FunctionType(I64, [I64] * 3), name)
        builder = ir.IRBuilder(function.append_basic_block())
        old, *rest = (resize(builder, argument, bits) for argument in function.args)
        builder.ret(resize(builder, isa.combine(builder, instruction, old, rest[:operands]), 64))
    return name


def fence(e: Emitter, instruction: Instruction) -> None:
    if "proxy" not in instruction.modifiers:
        e.run(signals.fence, e.active, "cta" not in instruction.modifiers)


def convert_address(e: Emitter, instruction: Instruction) -> None:
    if "u64" not in instruction.modifiers or space_of(instruction) == "generic":
        raise Unsupported
    value = e.source(instruction.operands[1], 64)
    if space_of(instruction) == "shared":
        sign = -1 if "to" in instruction.modifiers else 1
        value = e.builder.add(value, e.uniform(sign * addresses.SHARED_WINDOW, 64))
    e.assign(instruction.operands[0], value)


def test_space(e: Emitter, instruction: Instruction) -> None:
    if space_of(instruction) not in _WINDOWS:
        raise Unsupported
    start, size = _WINDOWS[space_of(instruction)]
    offsets = e.builder.sub(e.source(instruction.operands[1], 64), e.uniform(start, 64))
    e.assign(instruction.operands[0], e.builder.icmp_unsigned("<", offsets, e.uniform(size, 64)))


def copy_async(e: Emitter, instruction: Instruction) -> None:
    match instruction.modifiers[:2], instruction.operands:
        case ("async", "commit_group"), ():
            e.run(async_copy.commit_copies, e.active)
        case ("async", "wait_all"), ():
            e.run(async_copy.commit_copies, e.active)
            e.run(async_copy.wait_for_copies, e.active, 0)
        case ("async", "wait_group"), (Immediate(pending),):
            e.run(async_copy.wait_for_copies, e.active, pending)
        case ("async", "ca" | "cg"), (target, source, Immediate(4 | 8 | 16 as size), *rest):
            limits = rest[: -1 if "L2::cache_hint" in instruction.modifiers else None]
            _start_copy(e, target, source, size, limits[0] if limits else Immediate(size))
        case _:
            raise Unsupported


def _start_copy(e: Emitter, target: Operand, source: Operand, size: int, limit: Operand) -> None:
    (to, _, to_offset), (start, _, offset) = locate(e, target, "shared"), locate(e, source, "global")
    sites, words = e.layout.keep(Site.new(4)), size // 4
    describe(sites + async_copy.LOAD, e, Operation.LOAD, 4, words, offset=offset)
    describe(sites + async_copy.LOAD_BYTE, e, Operation.LOAD, 1, 1)
    describe(
        sites + async_copy.RESERVE, e, Operation.STORE, 4, words, offset=to_offset, unsets=1, uncounted=1
    )
    describe(sites + async_copy.DELIVER, e, Operation.STORE, 4, words, offset=to_offset)
    if getattr(limit, "bits", 32) == 1:
        sizes = e.builder.select(e.source(limit, 1), e.uniform(0, 32), e.uniform(size, 32))
    else:
        sizes = e.source(limit, 32)
    pointers = e.in_memory(to, 32), e.in_memory(start, 64), e.rows([sizes])
    e.run(async_copy.start_copy, sites, *pointers, e.active, e.scratch.take(4 * ROW))
