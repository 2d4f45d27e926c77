"""An emulated GPU."""

from types import TracebackType
from typing import Self

from msgspec.structs import replace

from grader.backends.emulator import addresses, limits
from grader.backends.emulator.allocations import GlobalMemory
from grader.backends.emulator.launch import Outcome, Settings, carry_out
from grader.backends.emulator.program import Program
from grader.backends.records import MOST_PRINTED, Job
from grader.counters import Dim3
from grader.findings import Finding

BUDGET = 200_000_000


class Device(GlobalMemory):
    """`instructions` is what is left of the budget, which all launches share."""

    def __init__(
        self,
        lucky: bool = False,
        profile: bool = False,
        instructions: int = BUDGET,
        most_printed: int = MOST_PRINTED,
    ) -> None:
        super().__init__()
        self.lucky, self.profile, self.instructions = lucky, profile, instructions
        self._most_printed = most_printed

    @classmethod
    def for_job(cls, job: Job) -> Self:
        return cls(job.lucky, job.profile, job.instructions, job.most_printed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        for allocation in list(self.live.values()):
            self.free(allocation)

    def launch(
        self,
        program: Program,
        symbol: str,
        grid: Dim3,
        block: Dim3,
        shared_bytes: int,
        parameters: bytes,
        max_dynamic_shared: int = limits.DEFAULT_SHARED_BYTES,
    ) -> Outcome:
        if program.problem:
            return _not_run(
                Finding("unsupported", f"the emulator cannot read {program.problem}", topic="PTX")
            )
        if symbol not in program.kernels:
            return _not_run(Finding("launch-error", f"there is no kernel {symbol}", topic="no kernel"))
        kernel = program.kernel(symbol, self.lucky)
        if refused := limits.refusal(kernel.layout, grid, block, shared_bytes, max_dynamic_shared):
            start = program.places.first_in(kernel.layout.kernel)
            return _not_run(replace(refused, file=start.file, line=start.line))
        if len(kernel.layout.shared) > addresses.SHARED_SLOTS:
            message = f"the emulator does not support more than {addresses.SHARED_SLOTS} shared variables"
            return _not_run(Finding("unsupported", message, topic="shared variables"))
        try:
            for index, name in enumerate(kernel.layout.variables):
                kernel.layout.variable_addresses[index] = self.variable(program, name).address
        except MemoryError as error:
            return _not_run(Finding("unsupported", str(error), topic="limit"))
        parameters = parameters.ljust(kernel.layout.parameter_bytes, b"\0")
        settings = Settings(
            grid,
            block,
            shared_bytes,
            parameters,
            self.lucky,
            self.profile,
            self.instructions,
            self._most_printed,
        )
        outcome = carry_out(self, program, kernel, settings)
        self.instructions -= outcome.instructions
        return outcome


def _not_run(finding: Finding) -> Outcome:
    return Outcome(False, (finding,))
