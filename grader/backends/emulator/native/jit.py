"""From LLVM IR to machine code in this process."""

from functools import cache

import llvmlite
from llvmlite import binding, ir

WITHOUT_AVX512 = "-avx512f"
"""LLVM 22.1.0 gives some masked vpternlog instructions the wrong truth table, which breaks asinf."""
KERNEL_EFFORT = 0
"""A kernel's time goes into the runtime's checks. Optimising its own code costs more than it saves."""


@cache
def host() -> tuple[str, ...]:
    """All that decides whether machine code made here can run somewhere else."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    features = binding.get_host_cpu_features()
    allowed = features.flatten() + f",{WITHOUT_AVX512}" * ("avx512f" in features)
    return binding.get_host_cpu_name(), allowed, binding.get_process_triple(), llvmlite.__version__


def _machine(effort: int) -> binding.TargetMachine:
    cpu, features, triple, _ = host()
    return binding.Target.from_triple(triple).create_target_machine(cpu, features, effort, jit=True)


def _parse(module: ir.Module, machine: binding.TargetMachine) -> binding.ModuleRef:
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return binding.parse_assembly(str(module))


def optimised_object(module: ir.Module) -> bytes:
    """Slow to make and quick to run, for code that is kept on disk."""
    machine = _machine(2)
    parsed = _parse(module, machine)
    parsed.verify()
    options = binding.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(parsed, passes)
    return bytes(machine.emit_object(parsed))


class Engine:
    """Holds machine code for as long as it lives."""

    def __init__(self) -> None:
        self._machine = _machine(KERNEL_EFFORT)
        self._engine = binding.create_mcjit_compiler(_parse(ir.Module(), self._machine), self._machine)

    def add_object(self, code: bytes) -> None:
        self._engine.add_object_file(binding.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def add_module(self, module: ir.Module) -> None:
        parsed = _parse(module, self._machine)
        parsed.verify()
        self._engine.add_module(parsed)
        self._engine.finalize_object()

    def address_of(self, symbol: str) -> int:
        return int(self._engine.get_function_address(symbol))
