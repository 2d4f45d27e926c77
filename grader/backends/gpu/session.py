"""Inside the GPU worker: one context, in which each job gets fresh, guarded arrays."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import numpy as np
import pycuda.driver as cuda

from grader.backends.arguments import missing_constant, pack, starting_values
from grader.backends.gpu.memory import ARENA_BYTES, Allocation, Arena, GuardedArray, footprint
from grader.backends.gpu.probe import FIX_DRIVER
from grader.backends.records import FLUSH_BYTES, Array, Execution, Job, KernelCall, arrays_of
from grader.backends.wire import raw
from grader.backends.worker import Handler, Reply, Request
from grader.errors import MachineError
from grader.findings import Finding, Kind

FLUSHES = 4
REPEAT_FOR_SECONDS = 0.05

FAULTS: dict[str, tuple[Kind, str]] = {
    "illegal memory access": ("out-of-bounds", "the GPU stopped the kernel at an illegal memory access"),
    "address space": ("out-of-bounds", "the GPU stopped the kernel at an access in the wrong memory space"),
    "misaligned address": ("misaligned", "the GPU stopped the kernel at a misaligned access"),
    "assert": ("crash", "an assert failed in the kernel"),
    "illegal instruction": ("crash", "the GPU stopped the kernel at an illegal instruction"),
    "program counter": ("crash", "the GPU stopped the kernel at a jump to nowhere"),
    "stack error": ("crash", "the kernel overflowed its stack"),
    "launch failure": ("crash", "the kernel failed on the GPU"),
    "timed out": ("timeout", "the GPU's watchdog stopped the kernel"),
}
REFUSALS = ("invalid argument", "too many resources")


class _Refused(Exception):
    """The driver would not start the kernel."""


def start_session(gpu: int) -> Handler:
    try:
        cuda.init()
        # Waiting by spinning would take the cores from the compilers.
        cuda.Device(gpu).make_context(cuda.ctx_flags.SCHED_BLOCKING_SYNC)
        return _Session().handle
    except cuda.Error as error:
        raise MachineError(f"the GPU cannot be used: {error}. {FIX_DRIVER}") from error


class _Session:
    def __init__(self) -> None:
        self._arena = Arena()
        self._kept: tuple[bytes, cuda.Module] | None = None

    def handle(self, request: Request) -> Reply:
        try:
            return Reply(self._run(request.job, self._module(request)))
        except cuda.Error as error:
            for words, (kind, message) in FAULTS.items():
                if words in str(error):
                    return Reply(Execution(False, (Finding(kind, message, topic=words),)), ruined=True)
            raise MachineError(f"the GPU failed: {error}. {FIX_DRIVER}") from error

    def _module(self, request: Request) -> cuda.Module:
        """Loading it again resets its own variables, as a new program would."""
        if not (request.stateless and self._kept and self._kept[0] == request.code):
            self._kept = (request.code, cuda.module_from_buffer(request.code))
        return self._kept[1]

    def _run(self, job: Job, module: cuda.Module) -> Execution:
        call = job.call
        assert isinstance(call, KernelCall)
        for array in arrays_of(call.arguments):
            if array.memory == "constant" and not _fill_constant(module, array):
                return Execution(False, (missing_constant(array),))
        arrays = [array for array in arrays_of(call.arguments) if array.memory != "constant"]
        is_small = not job.timed_calls and 0 < sum(map(footprint, arrays)) <= ARENA_BYTES
        with ExitStack() as cleanup:
            placed = self._arena.place(arrays) if is_small else [_alone(array, cleanup) for array in arrays]
            parameters = pack(call.arguments, {it.array.name: it.address for it in placed})
            kernel = module.get_function(call.symbol).prepare(f"{len(parameters)}s")
            launch = partial(_launch, kernel, call, parameters)
            try:
                if job.timed_calls:
                    milliseconds = _time(launch, placed, job.timed_calls, cleanup)
                else:
                    milliseconds = ()
                    launch()
            except _Refused as refusal:
                cuda.Context.synchronize()  # The copy in is still under way.
                return Execution(False, (Finding("launch-error", str(refusal)),))
            if is_small:
                self._arena.fetch()
            cuda.Context.synchronize()
            findings = [found for it in placed for found in (it.overrun(), it.modification()) if found]
            outputs = {it.array.name: it.download() for it in placed if it.array.role != "input"}
            return Execution(True, tuple(findings), outputs, milliseconds=milliseconds)


def _alone(array: Array, cleanup: ExitStack) -> GuardedArray:
    memory = Allocation(footprint(array))
    cleanup.callback(memory.free)
    return GuardedArray(array, memory)


def _time(
    launch: Callable[[], None], placed: list[GuardedArray], most_calls: int, cleanup: ExitStack
) -> tuple[float, ...]:
    """Repeats a short call here, since sending its arrays again would take far longer than the call."""
    filler = cuda.mem_alloc(FLUSH_BYTES)
    cleanup.callback(filler.free)
    began, ended, deadline = cuda.Event(), cuda.Event(), time.perf_counter() + REPEAT_FOR_SECONDS
    times: list[float] = []
    while True:
        # The GPU is still busy with these when the launch is queued, so Python's own delay is not timed.
        for _ in range(FLUSHES):
            cuda.memset_d8_async(filler, 0, FLUSH_BYTES)
        began.record()
        launch()
        ended.record().synchronize()
        times.append(ended.time_since(began))
        if len(times) == most_calls or time.perf_counter() > deadline:
            return tuple(times)
        for it in placed:
            if it.array.role != "input":
                it.fill()


def _fill_constant(module: cuda.Module, array: Array) -> bool:
    values = np.ascontiguousarray(starting_values(array))
    try:
        address, size = module.get_global(array.name)
    except cuda.LogicError:
        return False
    if size >= values.nbytes:
        cuda.memcpy_htod(address, raw(values))
    return bool(size >= values.nbytes)


def _launch(kernel: cuda.Function, call: KernelCall, parameters: bytes) -> None:
    try:
        kernel.prepared_call(call.grid, call.block, parameters, shared_size=call.shared_bytes)
    except cuda.Error as error:
        if not any(words in str(error) for words in REFUSALS):
            raise
        reason = str(error).rpartition(": ")[2]
        raise _Refused(
            f"the GPU refused a grid of {call.grid} blocks of {call.block} threads, with {kernel.num_regs} "
            f"registers each and {kernel.shared_size_bytes + call.shared_bytes} shared bytes: {reason}"
        ) from error
