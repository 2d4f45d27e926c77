"""Instructions on registers, and those among them that need several lanes at once."""

import zlib

from llvmlite import ir

from grader.backends.emulator import addresses, isa
from grader.backends.emulator.lowering.emitter import Emitter
from grader.backends.emulator.lowering.flow import is_whole_warp
from grader.backends.emulator.lowering.layout import Unsupported, local_variable_offset
from grader.backends.emulator.lowering.registers import Blender, Held
from grader.backends.emulator.native.operations import mask_to_lanes
from grader.backends.emulator.ptx import Immediate, Instruction, Register
from grader.backends.emulator.runtime import convergence
from grader.backends.emulator.runtime.state import ALL_LANES, ROW, Launch, Warp


def _signature(instruction: Instruction) -> isa.Signature:
    signature = isa.signature(instruction)
    if signature is None:
        raise Unsupported
    return signature


def _sources(e: Emitter, instruction: Instruction) -> list[ir.Value]:
    return list(map(e.source, instruction.sources, _signature(instruction).sources))


def _finish(e: Emitter, instruction: Instruction, sources: list[ir.Value], active: ir.Value) -> None:
    results = isa.lower(e.builder, instruction, sources, mask_to_lanes(e.builder, active))
    for target, result in zip(instruction.destinations, results, strict=True):
        e.assign(target, result, _signature(instruction).signed)


def compute(e: Emitter, instruction: Instruction) -> None:
    match instruction.opcode, instruction.operands:
        case "mov", (Register() as target, Register(negated=False) as source) if target.bits == source.bits:
            e.assign(target, e.registers.get(source))
        case "add", (target, base, _) if (offset := local_variable_offset(instruction)) in e.local_starts:
            tag = (1 + e.local_starts.index(offset)) << addresses.LOCAL_VARIABLE_SHIFT
            e.assign(target, e.builder.add(e.source(base, 64), e.uniform(tag + offset, 64)))
        case _:
            _finish(e, instruction, _sources(e, instruction), e.active)


def _offers(e: Emitter, bits: int) -> ir.Value:
    """Each width has its own row, so that lanes which wait at different instructions never overlap."""
    return e.field(e.warp, Warp.exchange, {1: 0, 32: ROW, 64: 2 * ROW}[bits])


def converge(e: Emitter, instruction: Instruction, resume: int) -> ir.Value:
    """Leaves the operand where lanes in other branches will find it."""
    if is_whole_warp(instruction):
        wanted, meeting = e.in_memory(Immediate(ALL_LANES), 32), str(instruction.ptx_line)
    else:
        wanted, meeting = e.in_memory(instruction.operands[-1], 32), instruction.name
    if instruction.opcode not in ("bar", "elect") and not is_whole_warp(instruction):
        offer = _sources(e, instruction)[0]
        Blender(e.builder, e.mask).store(offer, _offers(e, offer.type.element.width))
    return e.run(convergence.converge, e.mask, wanted, zlib.crc32(meeting.encode()) >> 1, e.place, resume)


def exchange(e: Emitter, instruction: Instruction) -> None:
    sources, group = _sources(e, instruction), e.load(e.warp, Warp.group)
    if instruction.opcode != "elect":
        bits = _signature(instruction).sources[0]
        sources[0] = Held(bits, pointer=_offers(e, bits)).read(e.builder)
    if instruction.opcode == "shfl":
        filler = e.builder.mul(e.load(e.warp, Warp.launch, Launch.filler), group.type(0x01010101))
        sources[0] = Blender(e.builder, group).blend(sources[0], e.uniform(filler, 32))
        read = e.rows([isa.shuffle_lanes(e.builder, instruction, sources)])
        e.run(convergence.check_shuffle, e.place, e.mask, read)
    _finish(e, instruction, sources, group)
