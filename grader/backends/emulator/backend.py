"""Runs kernel jobs on the emulator, in a sandboxed worker."""

import signal
from functools import lru_cache
from pathlib import Path
from typing import Literal

from grader.backends.arguments import PRINTED_BYTES, missing_constant, modified_input, pack, starting_values
from grader.backends.emulator import Allocation, Device, Program, prepare
from grader.backends.records import Array, Execution, Job, KernelCall, Values, arrays_of
from grader.backends.worker import Reply, Request, Worker
from grader.errors import MachineError
from grader.findings import Finding
from grader.sandbox import Finished, Policy, Sandbox

MEMORY_BYTES = 4 << 30
WALL_SECONDS = 120
SLOWEST_INSTRUCTIONS_PER_SECOND = 200_000


class EmulatedKernels:
    name: Literal["emulator", "gpu"] = "emulator"

    def __init__(self, sandbox: Sandbox) -> None:
        prepare()
        self._worker = Worker(sandbox, Policy(seconds=None, memory_bytes=MEMORY_BYTES), lambda: _handle)

    def run(self, job: Job) -> Execution:
        seconds = emulation_seconds(job)
        request = Request(job, Path(job.build.ptx[0]).read_bytes())
        return execution_of(self._worker.ask(request, seconds), seconds)

    def release(self) -> None:
        self._worker.stop()

    close = release


def emulation_seconds(job: Job) -> float:
    """The budget of instructions decides time-outs. The clock only stands behind it."""
    return WALL_SECONDS + job.instructions / SLOWEST_INSTRUCTIONS_PER_SECOND


def execution_of(outcome: Execution | Finished | None, seconds: float) -> Execution:
    if isinstance(outcome, Execution):
        return outcome
    if outcome is None:
        return Execution(False, (Finding("timeout", f"the emulation had not ended after {seconds:.0f} s"),))
    if outcome.stopped:
        message = f"emulating this code passed the emulator's {outcome.stopped} limit"
        return Execution(False, (Finding("unsupported", message, topic="limit"),))
    how = signal.strsignal(-outcome.status) if outcome.status < 0 else f"status {outcome.status}"
    raise MachineError(f"the emulator failed ({how}): {outcome.stderr.decode(errors='replace')[-2000:]}")


@lru_cache(maxsize=16)
def program_of(ptx: bytes) -> Program:
    return Program(ptx.decode())


def _handle(request: Request) -> Reply:
    return Reply(emulate(request.job, program_of(request.code)))


def emulate(job: Job, program: Program) -> Execution:
    call = job.call
    assert isinstance(call, KernelCall)
    arrays = arrays_of(call.arguments)
    with Device.for_job(job) as device:
        placed: dict[str, Allocation] = {}
        for array in arrays:
            if (allocation := _place(device, program, array)) is None:
                return Execution(False, (missing_constant(array),))
            placed[array.name] = allocation
        parameters = pack(call.arguments, {name: it.address for name, it in placed.items()})
        outcome = device.launch(program, call.symbol, call.grid, call.block, call.shared_bytes, parameters)
        after = {array.name: _view(placed[array.name], array) for array in arrays}
        changes = (modified_input(array, after[array.name]) for array in arrays if array.role == "input")
        written = [array.name for array in arrays if array.role != "input" and outcome.finished]
        return Execution(
            outcome.finished,
            (*outcome.findings, *filter(None, changes)),
            outputs={name: after[name].copy() for name in written},
            stdout=outcome.printed[:PRINTED_BYTES],
            launches=(outcome.record,) if outcome.record else (),
        )


def _place(device: Device, program: Program, array: Array) -> Allocation | None:
    values = starting_values(array)
    if array.memory != "constant":
        allocation = device.allocate(values.nbytes, array.name, array.dtype, array.shape)
    else:
        try:
            allocation = device.variable(program, array.name)
        except KeyError:
            return None
        if allocation.size < values.nbytes:
            return None
    _view(allocation, array)[...] = values
    if array.start is not None:
        allocation.mark_set(0, values.nbytes)
    return allocation


def _view(allocation: Allocation, array: Array) -> Values:
    view: Values = allocation.bytes[: array.nbytes].view(array.dtype).reshape(array.shape)
    return view
