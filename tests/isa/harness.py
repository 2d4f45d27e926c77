"""Runs single instructions through `isa`, without the rest of the emulator."""

import ctypes

import numpy as np
from llvmlite import binding, ir

from grader.backends.emulator import isa
from grader.backends.emulator.isa.forms import BITS
from grader.backends.emulator.isa.helpers import loop
from grader.backends.emulator.isa.values import Value
from grader.backends.emulator.native import jit
from grader.backends.emulator.native.operations import I32

SLOTS = ir.VectorType(ir.IntType(64), 32)
EVERY_LANE = ir.VectorType(ir.IntType(1), 32)([1] * 32)


def _machine(cpu):
    name, features, triple, _ = jit.host()
    processor = () if cpu == "baseline" else (name, features)
    return binding.Target.from_triple(triple).create_target_machine(
        *processor, opt=jit.KERNEL_EFFORT, jit=True
    )


def _add_function(module, case, warps):
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [SLOTS.as_pointer()] * 2), case.key)
    builder, instruction = ir.IRBuilder(function.append_basic_block()), case.parsed()
    with loop(builder, warps) as warp:

        def slot(argument, row):
            return builder.gep(function.args[argument], [builder.add(warp.raw, I32(row * warps))])

        sources = [
            Value(builder, builder.load(slot(0, row), align=8)).to(BITS[kind]).raw
            for row, kind in enumerate(case.sources)
        ]
        if case.opcode == "atom":
            results = [isa.combine(builder, instruction, sources[0], sources[1:])]
        else:
            results = isa.lower(builder, instruction, sources, EVERY_LANE)
        for row, (result, kind) in enumerate(zip(results, case.destinations, strict=True)):
            assert result.type.element.width == BITS[kind]
            builder.store(Value(builder, result).to(64).raw, slot(1, row), align=8)
    builder.ret_void()


def run(cases, sources, cpus):
    """For each CPU, the results of each case. "baseline" is the oldest CPU: on x86-64, no FMA and no AVX."""
    module = ir.Module()
    for case, rows in zip(cases, sources, strict=True):
        _add_function(module, case, rows.shape[1] // 32)
    return [_execute(str(module), cases, sources, cpu) for cpu in cpus]


def _execute(text, cases, sources, cpu):
    module = binding.parse_assembly(text)
    module.verify()
    answers = []
    with binding.create_mcjit_compiler(module, _machine(cpu)) as engine:
        engine.finalize_object()
        for case, rows in zip(cases, sources, strict=True):
            answers.append(np.zeros((len(case.destinations), rows.shape[1]), np.uint64))
            function = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(
                engine.get_function_address(case.key)
            )
            function(rows.ctypes.data, answers[-1].ctypes.data)
    return answers
