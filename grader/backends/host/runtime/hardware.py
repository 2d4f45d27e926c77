"""The emulated device as the runtime uses it, with a journal from which its work can be done again."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from grader.backends.emulator import Allocation, Device, Outcome, Program
from grader.backends.emulator.backend import program_of
from grader.backends.emulator.confirm import wants_confirming
from grader.backends.emulator.ptx import Function
from grader.backends.host.watch import size_of
from grader.backends.records import Array, Execution, Job, Values
from grader.counters import Dim3
from grader.findings import Finding

JOURNAL_BYTES = 1 << 30
ENTRY_BYTES = 500

Entry = Callable[["Hardware"], Outcome | None]


class Hardware:
    def __init__(self, ptx: Sequence[str], job: Job, keeps_journal: bool) -> None:
        self._ptx, self._job = ptx, job
        self._device = Device(lucky=job.lucky, profile=job.profile, instructions=job.instructions)
        self._programs: dict[int, Program] = {}
        self._allocations: dict[int, Allocation] = {}
        """By the address that each had in the first run."""
        self._shared: set[int] = set()
        self._journal: list[Entry] = []
        self._room = JOURNAL_BYTES if keeps_journal else -1
        self._worth_repeating = 0
        self._missed_some = False
        self.modules = len(ptx)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._allocations.clear()
        self._device.close()

    def kernels(self, module: int) -> dict[str, Function]:
        return self._program(module).module.kernels

    def static_shared_bytes(self, module: int, symbol: str) -> int:
        return self._program(module).static_shared_bytes(symbol)

    def allocate(self, size: int, name: str, shared: Values | None) -> Allocation:
        allocation = self._device.allocate(size, name, buffer=shared)
        self._allocations[address := allocation.address] = allocation
        if shared is not None:
            allocation.mark_set(0, size)
            self._shared.add(address)
        self._note(lambda again: again._adopt(address, again._device.allocate(size, name, address=address)))
        return allocation

    def variable(self, module: int, symbol: str) -> Allocation | None:
        try:
            allocation = self._device.variable(self._program(module), symbol)
        except KeyError:
            return None
        self._allocations[address := allocation.address] = allocation
        self._note(lambda again: again._adopt(address, again.variable(module, symbol)))
        return allocation

    def describe(self, allocation: Allocation, array: Array) -> None:
        allocation.dtype = array.dtype
        if allocation.size == size_of(array):
            allocation.shape = array.shape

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

    def launch(
        self, module: int, symbol: str, grid: Dim3, block: Dim3, shared: int, parameters: bytes
    ) -> Outcome:
        for address in self._shared:  # The host changes these unseen.
            self._note_write(address, 0, self._allocations[address].bytes)
        self._note(lambda again: again.launch(module, symbol, grid, block, shared, parameters))
        outcome = self._device.launch(self._program(module), symbol, grid, block, shared, parameters)
        if wants_confirming(outcome.findings):
            self._worth_repeating, self._missed_some = len(self._journal), self._room < 0
        return outcome

    def was_progressing(self, outcome: Outcome) -> bool:
        return outcome.finished_blocks > 0

    def repeat(self, ptx: Sequence[str]) -> Execution:
        """Up to the last launch that had something to confirm."""
        findings: dict[object, Finding] = {}
        finished = not self._missed_some
        with Hardware(ptx, self._job, keeps_journal=False) as again:
            for outcome in filter(None, (entry(again) for entry in self._journal[: self._worth_repeating])):
                findings = {found.cause: found for found in outcome.findings} | findings
                if not outcome.finished:
                    return Execution(False, tuple(findings.values()))
        return Execution(finished, tuple(findings.values()))

    def _program(self, module: int) -> Program:
        if module not in self._programs:
            self._programs[module] = program_of(self._ptx[module].encode())
        return self._programs[module]

    def _adopt(self, address: int, allocation: Allocation | None) -> None:
        assert allocation
        self._allocations[address] = allocation

    def _note_write(self, address: int, offset: int, data: Values) -> None:
        if self._room >= 0:
            kept = np.array(data)
            self._note(lambda again: again.write(address, offset, kept), kept.size)

    def _note(self, entry: Entry, size: int = 0) -> None:
        self._room -= size + ENTRY_BYTES
        if self._room >= 0:
            self._journal.append(entry)
