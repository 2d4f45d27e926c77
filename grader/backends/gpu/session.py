"""Inside the GPU worker: one context, in which each job gets fresh, guarded arrays."""

import math
from contextlib import ExitStack

import numpy as np
import pycuda.driver as cuda

from grader.backends.arguments import missing_constant, modified_input, pack, starting_values
from grader.backends.gpu.probe import FIX_DRIVER
from grader.backends.records import (
    FLUSH_BYTES,
    POISON_BYTE,
    Array,
    Execution,
    Job,
    KernelCall,
    Values,
    arrays_of,
    poison,
)
from grader.backends.wire import raw
from grader.backends.worker import Handler, Reply, Request
from grader.errors import MachineError
from grader.findings import Finding, Kind

GUARD_BYTES = 64 << 10
PIECE_BYTES = 64 << 20
FLUSHES = 12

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


class GuardedArray:
    """A GPU does not notice a small overrun, so poison on both sides shows writes and spoils reads."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.size = math.prod(array.shape) * np.dtype(array.dtype).itemsize
        self._memory = cuda.mem_alloc(self.size + 2 * GUARD_BYTES)
        self.address = int(self._memory) + GUARD_BYTES
        self.scrub()
        self.reset()

    def reset(self) -> None:
        if self.array.start is not None:
            if self.size:
                cuda.memcpy_htod(self.address, raw(self.array.start))
            return
        piece = np.full(
            min(self.size, PIECE_BYTES) // np.dtype(self.array.dtype).itemsize, poison(self.array.dtype)
        )
        for start in range(0, self.size, PIECE_BYTES):
            cuda.memcpy_htod(self.address + start, raw(piece)[: self.size - start])

    def scrub(self) -> None:
        cuda.memset_d8(self._memory, POISON_BYTE, self.size + 2 * GUARD_BYTES)

    def free(self) -> None:
        self.scrub()
        self._memory.free()

    def download(self) -> Values:
        return self._read(0, self.size).view(self.array.dtype).reshape(self.array.shape)

    def _read(self, offset: int, size: int) -> Values:
        data = np.empty(size, np.uint8)
        if size:
            cuda.memcpy_dtoh(data, self.address + offset)
        return data

    def overrun(self) -> Finding | None:
        name, width = self.array.name, np.dtype(self.array.dtype).itemsize
        for offset in (self.size, -GUARD_BYTES):
            touched = self._read(offset, GUARD_BYTES) != POISON_BYTE
            if touched.any():
                index = (offset + int(touched.argmax())) // width
                message = f"{name}[{index}] was written, but {name} has {self.size // width} elements"
                return Finding("out-of-bounds", message, hint="Does each thread check its index?", topic=name)
        return None

    def modification(self) -> Finding | None:
        width = np.dtype(self.array.dtype).itemsize
        for start in range(0, self.size if self.array.role == "input" else 0, PIECE_BYTES):
            piece = self._read(start, min(PIECE_BYTES, self.size - start)).view(self.array.dtype)
            if found := modified_input(self.array, piece, start // width):
                return found
        return None


def start_session(gpu: int) -> Handler:
    try:
        cuda.init()
        cuda.Device(gpu).make_context()
    except cuda.Error as error:
        raise MachineError(f"the GPU cannot be used: {error}. {FIX_DRIVER}") from error
    return _handle


def _handle(request: Request) -> Reply:
    try:
        return Reply(_run(request.job, request.code))
    except cuda.Error as error:
        for words, (kind, message) in FAULTS.items():
            if words in str(error):
                return Reply(Execution(False, (Finding(kind, message, topic=words),)), ruined=True)
        raise MachineError(f"the GPU failed: {error}. {FIX_DRIVER}") from error


def _run(job: Job, code: bytes) -> Execution:
    call = job.call
    assert isinstance(call, KernelCall)
    # Loading it for each job resets the module's own variables, as a new program would.
    module = cuda.module_from_buffer(code)
    arrays = arrays_of(call.arguments)
    for array in arrays:
        if array.memory == "constant" and not _fill_constant(module, array):
            return Execution(False, (missing_constant(array),))
    with ExitStack() as cleanup:
        placed = [GuardedArray(array) for array in arrays if array.memory != "constant"]
        for array_on_gpu in placed:
            cleanup.callback(array_on_gpu.free)
        parameters = pack(call.arguments, {it.array.name: it.address for it in placed})
        kernel = module.get_function(call.symbol)
        kernel.prepare(f"{len(parameters)}s")
        began, ended = cuda.Event(), cuda.Event()
        if job.timed:
            _flush_cache(cleanup)
        began.record()
        if refusal := _launch(kernel, call, parameters):
            return Execution(False, (refusal,))
        ended.record()
        cuda.Context.synchronize()
        findings = [found for it in placed for found in (it.overrun(), it.modification()) if found]
        outputs = {it.array.name: it.download() for it in placed if it.array.role != "input"}
        milliseconds = ended.time_since(began) if job.timed else None
        return Execution(True, tuple(findings), outputs, milliseconds=milliseconds)


def _flush_cache(cleanup: ExitStack) -> None:
    """The GPU is still busy with this when the launch is queued, so Python's own delay is not timed."""
    filler = cuda.mem_alloc(FLUSH_BYTES)
    cleanup.callback(filler.free)
    for _ in range(FLUSHES):
        cuda.memset_d8_async(filler, 0, FLUSH_BYTES)


def _fill_constant(module: cuda.Module, array: Array) -> bool:
    values = np.ascontiguousarray(starting_values(array))
    try:
        address, size = module.get_global(array.name)
    except cuda.LogicError:
        return False
    if size >= values.nbytes:
        cuda.memcpy_htod(address, raw(values))
    return bool(size >= values.nbytes)


def _launch(kernel: cuda.Function, call: KernelCall, parameters: bytes) -> Finding | None:
    try:
        kernel.prepared_call(call.grid, call.block, parameters, shared_size=call.shared_bytes)
    except cuda.Error as error:
        if not any(words in str(error) for words in REFUSALS):
            raise
        reason = str(error).rpartition(": ")[2]
        message = (
            f"the GPU refused a grid of {call.grid} blocks of {call.block} threads, with {kernel.num_regs} "
            f"registers each and {kernel.shared_size_bytes + call.shared_bytes} shared bytes: {reason}"
        )
        return Finding("launch-error", message)
    return None
