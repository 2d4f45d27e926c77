"""A PTX module, whose functions are compiled when they first run."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import override

from msgspec import Struct

from grader.backends.emulator import ptx
from grader.backends.emulator.lowering.function import lower
from grader.backends.emulator.lowering.layout import Layout
from grader.backends.emulator.native import Longs, jit
from grader.backends.emulator.places import Places
from grader.backends.emulator.runtime import state


class Parameter(Struct, frozen=True):
    offset: int
    size: int


class KernelInfo(Struct, frozen=True):
    parameters: tuple[Parameter, ...]
    parameter_bytes: int
    static_shared_bytes: int


class Kernel:
    """The machine code of a kernel and of what it calls."""

    def __init__(self, program: "Program", function: ptx.Function, lucky: bool) -> None:
        self.layout = Layout(program.module, function)
        self._places, self._lucky = program.places, lucky

    @cached_property
    def _engine(self) -> jit.Engine:
        return jit.Engine()

    def compiled(self, function: ptx.Function) -> state.Function:
        record = self.layout.record_of(function.name)
        if not record.code:
            lowered, record.segments = lower(self.layout, function, self._places.of(function), self._lucky)
            self._engine.add_module(lowered.builder.module)
            for site, symbol in lowered.combiners:
                site.combine = self._engine.address_of(symbol)
            record.frame_bytes, record.local_bytes = lowered.registers.size, lowered.local_bytes
            record.local_starts = self.layout.keep(
                Longs.holding([*lowered.local_starts, lowered.local_bytes])
            )
            record.local_variables = len(lowered.local_starts)
            record.code = self._engine.address_of(lowered.builder.function.name)
        return record


class Program:
    """PTX that cannot be read gives a program without kernels, and `problem` says why."""

    def __init__(self, text: str) -> None:
        self.problem = ""
        try:
            self.module = ptx.parse(text)
        except ptx.PtxError as error:
            self.module, self.problem = ptx.Module((0, 0), (), {}, {}, {}, {}), str(error)
        self.is_debug = "debug" in self.module.target
        self.places = Places()
        self.most_places = 1 + sum(len(function.body) for function in self.module.functions.values())
        self.kernels: Mapping[str, KernelInfo] = _Kernels(self)
        self._compiled: dict[tuple[str, bool], Kernel] = {}

    @cached_property
    def names(self) -> ptx.DebugNames:
        return ptx.debug_names(self.module)

    def kernel(self, symbol: str, lucky: bool = False) -> Kernel:
        if (symbol, lucky) not in self._compiled:
            self._compiled[symbol, lucky] = Kernel(self, self.module.kernels[symbol], lucky)
        return self._compiled[symbol, lucky]


class _Kernels(Mapping[str, KernelInfo]):
    """Looks into a kernel only when asked, since a library can bring hundreds that never run."""

    def __init__(self, program: Program) -> None:
        self._program, self._symbols = program, program.module.kernels

    @override
    def __getitem__(self, symbol: str) -> KernelInfo:
        layout = self._program.kernel(symbol).layout
        parameters = tuple(
            Parameter(layout.parameter_offsets[p.name], p.size) for p in layout.kernel.parameters
        )
        return KernelInfo(parameters, layout.parameter_bytes, layout.static_shared_bytes)

    @override
    def __contains__(self, symbol: object) -> bool:
        return symbol in self._symbols

    @override
    def __iter__(self) -> Iterator[str]:
        return iter(self._symbols)

    @override
    def __len__(self) -> int:
        return len(self._symbols)
