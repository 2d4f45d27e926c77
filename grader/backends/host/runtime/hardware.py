"""The emulated device as the runtime uses it, with a journal from which its work can be done again."""

import mmap
from collections.abc import Callable, Sequence
from typing import Self, cast

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from grader.backends.emulator import Allocation, Device, Outcome, Program
from grader.backends.emulator.backend import program_of
from grader.backends.emulator.confirm import wants_confirming
from grader.backends.emulator.explain.names import source_name
from grader.backends.records import Array, Execution, Job, Values
from grader.counters import Dim3
from grader.findings import Finding

JOURNAL_BYTES = 1 << 30
ENTRY_BYTES = 500
PROGRESS_BLOCKS = 32

Entry = Callable[["Hardware"], Outcome | None]


class Launch(Struct, frozen=True):
    module: int
    symbol: str
    grid: Dim3
    block: Dim3
    shared_bytes: int
    parameters: bytes
    most_shared_bytes: int


class Hardware:
    """Allocations go by the addresses that they had in the first run."""

    def __init__(self, ptx: Sequence[str], job: Job, keeps_journal: bool) -> None:
        self._ptx, self._job = ptx, job
        self._device = Device.for_job(job)
        self._programs: dict[int, Program] = {}
        self._allocations: dict[int, Allocation] = {}
        self._shared: set[int] = set()
        self._journal: list[Entry] = []
        self._allocated: dict[int, tuple[int, str]] = {}
        self._room = JOURNAL_BYTES if keeps_journal else -1
        self._worth_repeating = 0
        self._missed_some = False
        self.modules = len(ptx)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._allocations.clear()
        self._device.__exit__(None, None, None)

    def program(self, module: int) -> Program:
        if module not in self._programs:
            # Units with the same PTX still have variables of their own.
            self._programs[module] = program_of(f"{self._ptx[module]}\n// {module}\n".encode())
        return self._programs[module]

    def allocate(self, size: int, name: str, shared: Values | None) -> Allocation:
        allocation = self._device.allocate(size, name, buffer=cast(mmap.mmap | None, shared))
        self._allocations[allocation.address] = allocation
        if shared is not None:
            shared.fill(0)
            allocation.mark_set(0, size)
            self._shared.add(allocation.address)
        self._room -= JOURNAL_BYTES if allocation.address in self._allocated else size
        if self._room >= 0:
            self._allocated[allocation.address] = size, name
        return allocation

    def variable(self, module: int, symbol: str) -> Allocation | None:
        try:
            allocation = self._device.variable(self.program(module), symbol)
        except KeyError:
            return None
        if (address := allocation.address) not in self._allocations:
            self._allocations[address] = allocation
            self._note(lambda again: again._adopt(address, module, symbol))
        return allocation

    def describe(self, allocation: Allocation, array: Array) -> None:
        allocation.describe(
            allocation.name, array.dtype, array.shape if allocation.size == array.nbytes else None
        )

    def free(self, address: int) -> None:
        self._device.free(self._allocations.pop(address))
        self._shared.discard(address)
        self._note(lambda again: again.free(address))

    def write(self, address: int, offset: int, data: Values) -> None:
        allocation = self._allocations[address]
        allocation.bytes[offset:][: data.size] = data
        allocation.mark_set(offset, data.size)
        self._note_write(address, offset, data)

    def copy(self, to: int, to_offset: int, source: int, offset: int, size: int) -> None:
        self._device.copy(self._allocations[to], to_offset, self._allocations[source], offset, size)
        self._note(lambda again: again.copy(to, to_offset, source, offset, size))

    def launch(self, launch: Launch) -> Outcome:
        for address in self._shared:  # The host changes these unseen.
            self._note_write(address, 0, self._allocations[address].bytes)
        outcome = self._device.launch(self.program(launch.module), *astuple(launch)[1:])
        if outcome.record:
            self._note(lambda again: again.launch(launch))
        if wants_confirming(outcome.findings):
            self._worth_repeating, self._missed_some = len(self._journal), self._room < 0
        return outcome

    def was_progressing(self, last: Outcome) -> bool:
        """Whether the budget went on work that ended, and not on one block that never would."""
        return last.blocks_finished >= PROGRESS_BLOCKS or self.spent_more_before(last)

    def spent_more_before(self, last: Outcome) -> bool:
        return self._job.instructions - self._device.instructions > 2 * last.instructions

    def repeat(self, ptx: Sequence[str]) -> Execution:
        """Up to the last launch that had something to confirm."""
        findings: dict[object, Finding] = {}
        with Hardware(ptx, self._job, keeps_journal=False) as again:
            # All come first, since this build may have other variables, which would take their addresses.
            for address, (size, name) in self._allocated.items():
                while again._device.next_address() != address:
                    again._device.free(again._device.allocate(0))
                again.allocate(size, name, None)
            for outcome in filter(None, (entry(again) for entry in self._journal[: self._worth_repeating])):
                findings = {found.cause: found for found in outcome.findings} | findings
                if not outcome.finished:
                    return Execution(False, tuple(findings.values()))
        return Execution(not self._missed_some, tuple(findings.values()))

    def _adopt(self, address: int, module: int, symbol: str) -> None:
        """The symbol of a static variable holds a hash, which may differ between builds."""
        program = self.program(module)
        name = symbol if symbol in program.module.variables else source_name(symbol)
        self._allocations[address] = self._device.variable(program, name)

    def _note_write(self, address: int, offset: int, data: Values) -> None:
        if self._room >= 0:
            kept = np.array(data)
            self._note(lambda again: again.write(address, offset, kept), kept.size)

    def _note(self, entry: Entry, size: int = 0) -> None:
        self._room -= size + ENTRY_BYTES
        if self._room >= 0:
            self._journal.append(entry)
