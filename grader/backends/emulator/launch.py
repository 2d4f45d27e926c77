"""One launch from Python's side: sets up its state, answers its events, and reads its counters."""

import ctypes
import mmap
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import prod
from typing import cast

import numpy as np
from msgspec import Struct

from grader.backends.emulator import addresses
from grader.backends.emulator.allocations import GlobalMemory
from grader.backends.emulator.calls import LibraryCalls
from grader.backends.emulator.checks.counting import COLUMNS
from grader.backends.emulator.checks.shadow import PLACES
from grader.backends.emulator.explain import accesses, conflicts, control
from grader.backends.emulator.explain.scene import Scene
from grader.backends.emulator.lowering.control import signature_of
from grader.backends.emulator.native import LANES, Bytes, Longs, count_ones, fill_bytes, invoke
from grader.backends.emulator.program import Kernel, Program
from grader.backends.emulator.runtime import scheduler
from grader.backends.emulator.runtime.events import Event
from grader.backends.emulator.runtime.library import library
from grader.backends.emulator.runtime.state import TALLIES, Access, Frame, Launch, Region, Space, Warp
from grader.backends.records import POISON_BYTE
from grader.counters import ArrayUse, Counts, Dim3, LaunchRecord, LineCounts, ThreadPeaks
from grader.findings import Finding
from grader.sandbox.linux import MADV_HUGEPAGE

_CALLBACK = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 6)
_CHUNK, _HUGE_PAGES_FROM = 1 << 20, 8 << 20
_LARGEST_BUDGET = 1 << 31
"""For one launch. The race check's clock has 32 bits, and ticks at most twice in an instruction."""
_FREE_ANSWERS, _ANSWER_COST = 1 << 18, 1000
"""An event takes as long as many instructions. If all were free, a loop of fences could run for hours."""
_PER_LAUNCH = Region.FIELDS["enlisted"].offset


class Settings(Struct, frozen=True):
    grid: Dim3
    block: Dim3
    shared_bytes: int
    parameters: bytes
    lucky: bool
    profile: bool
    instructions: int
    most_printed: int


class Outcome(Struct, frozen=True):
    finished: bool
    findings: tuple[Finding, ...] = ()
    record: LaunchRecord | None = None
    printed: bytes = b""
    blocks_finished: int = 0
    """After a time-out, it tells a launch that is too large from one that hangs."""
    instructions: int = 0
    """What the launch took from the budget."""


def carry_out(memory: GlobalMemory, program: Program, kernel: Kernel, settings: Settings) -> Outcome:
    run = _Run(memory, program, kernel, settings)
    try:
        return run.outcome()
    finally:
        run.clean_up()


class _Run:
    def __init__(self, memory: GlobalMemory, program: Program, kernel: Kernel, settings: Settings) -> None:
        self.kernel, self.settings = kernel, settings
        self.counts = np.zeros((min(program.most_places, PLACES), len(COLUMNS)), np.int64)
        self.launch = _new_launch(memory, kernel, settings)
        self.launch.counts = Longs(self.counts.ctypes.data)
        self.scene = scene = Scene(memory, program, kernel.layout, self.launch, settings.parameters)
        self.calls = LibraryCalls(scene, settings.most_printed)
        self.answers = 0
        self.chunks: list[Bytes] = []
        self.failure: BaseException | None = None
        racing = conflicts.Conflicts(scene)
        self.handlers: dict[int, Callable[..., int | None]] = {
            Event.FIND_FUNCTION: self._find_function,
            Event.LIBRARY_CALL: self.calls.answer,
            Event.FENCE: racing.on_fence,
            Event.SIGNAL: racing.on_signal,
            Event.CONFLICT: racing.on_conflict,
            **{
                event: partial(explain, scene)
                for event, explain in (accesses.EVENTS | control.EVENTS).items()
            },
        }

    def outcome(self) -> Outcome:
        launch, scene = self.launch, self.scene
        callback = _CALLBACK(self._answer)
        launch.python = ctypes.c_void_p.from_buffer(callback).value or 0
        while invoke(library().addresses[scheduler.run], launch):
            pass
        if self.failure:
            raise self.failure
        if launch.fuel < 0 and not launch.stopped:
            control.timeout(scene)
        findings, spent = scene.conclusions(), launch.budget - launch.fuel
        printed = bytes(self.calls.printed)
        return Outcome(not launch.stopped, findings, self._record(), printed, launch.finished, spent)

    def _answer(self, event: int, warp: int, first: int, second: int, third: int) -> int:
        try:
            if event == Event.MORE_MEMORY:
                size = max(first, _CHUNK << min(len(self.chunks), 6))
                self.chunks.append(_chunk(size))
                self.launch.arena = self.chunks[-1].address
                self.launch.arena_end = self.chunks[-1].address + size
            elif not self.launch.stopped:
                self.answers += count_ones(second) if event == Event.LIBRARY_CALL else 1
                if self.answers > _FREE_ANSWERS:
                    self.launch.fuel -= _ANSWER_COST
                return self.handlers[event](Warp(warp), first, second, third) or 0
        except BaseException as error:  # noqa: BLE001  It cannot unwind machine code, so it is raised later.
            self.failure, self.launch.stopped = error, True
        return 0

    def _find_function(self, warp: Warp, place: int, address: int, signature: int) -> int:
        """`signature` is negative for a direct call, which has been checked already."""
        functions = list(self.kernel.layout.module.functions.values())
        index = address - addresses.FUNCTIONS
        function = functions[index] if 0 <= index < len(functions) else None
        is_callable = function and function.defined and not function.is_kernel
        if not function or not is_callable or (signature >= 0 and signature != signature_of(function)):
            control.bad_call(self.scene, place, address)
            return 0
        return self.kernel.compiled(function).address

    def _touched(self) -> list[Region]:
        regions = [self.launch.enlisted]
        while regions[-1]:
            regions.append(regions[-1].next)
        return regions[:-1]

    def _record(self) -> LaunchRecord:
        places, settings = self.scene.program.places.all, self.settings
        counts = self.counts[: len(places)]
        by_line = defaultdict(list)
        for place, row in zip(places, counts.tolist(), strict=True):
            if place.file and place.line and any(row):
                by_line[place.file, place.line].append(row)
        lines = (
            LineCounts(*line, Counts(*map(sum, zip(*rows, strict=True))))
            for line, rows in sorted(by_line.items())
        )
        arrays = (
            ArrayUse(
                self.scene.allocation_name(r.start), r.loads, r.stores, r.most_loads, r.most_loads_by_a_block
            )
            for r in sorted(self._touched(), key=lambda region: region.start)
        )
        return LaunchRecord(
            self.kernel.layout.kernel.name,
            settings.grid,
            settings.block,
            self.kernel.layout.static_shared_bytes,
            settings.shared_bytes,
            Counts(*counts.sum(axis=0).tolist()),
            tuple(lines),
            ThreadPeaks(*(self.launch.peaks[which] for which in range(TALLIES))),
            tuple(arrays),
        )

    def clean_up(self) -> None:
        """Nothing that outlives the launch may point into its memory."""
        for region in self._touched():
            fill_bytes(region.address + _PER_LAUNCH, 0, Region.SIZE - _PER_LAUNCH)
        for function in self.kernel.layout.records.values():
            function.spare = Frame(0)
        self.chunks.clear()
        self.handlers.clear()


def _chunk(size: int) -> Bytes:
    chunk = Bytes.new(size)
    if size >= _HUGE_PAGES_FROM:  # Faults on small pages would be half of a streaming kernel's time.
        with suppress(OSError):  # Not every kernel has them.
            cast(mmap.mmap, chunk.owner).madvise(MADV_HUGEPAGE)
    return chunk


def _new_launch(memory: GlobalMemory, kernel: Kernel, settings: Settings) -> Launch:
    layout, runtime, threads = kernel.layout, library(), prod(settings.block)
    budget = min(settings.instructions, _LARGEST_BUDGET)
    shared_sizes = Longs.holding([variable.size or settings.shared_bytes for variable in layout.shared])
    size, parameters = len(settings.parameters), Bytes.holding(list(settings.parameters))
    access = Access.new()
    launch = access.launch = Launch.of(
        kernel=kernel.compiled(layout.kernel),
        access=access,
        regions=memory.table,
        nowhere=Region.new(),
        parameters=Region.of(start=addresses.PARAMETERS, size=size, space=Space.PARAMETER, data=parameters),
        patterns=runtime.patterns,
        scratch=runtime.scratch,
        log=runtime.log,
        shared_sizes=shared_sizes,
        shared_arrays=len(layout.shared),
        dynamic_shared_bytes=settings.shared_bytes,
        shared_bytes=layout.static_shared_bytes + settings.shared_bytes,
        threads=threads,
        warps=-(-threads // LANES),
        blocks=prod(settings.grid),
        lucky=settings.lucky,
        filler=0 if settings.lucky else POISON_BYTE,
        profiling=settings.profile,
        has_fences=layout.has_fences,
        budget=budget,
        fuel=budget,
    )
    for axis in range(3):
        launch.grid[axis], launch.block[axis] = settings.grid[axis], settings.block[axis]
    return launch
