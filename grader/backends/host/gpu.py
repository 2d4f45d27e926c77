"""Host code on a real GPU: one process for a submission's function, one for each run of a program."""

import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec.structs import replace

from grader.backends.arguments import pack
from grader.backends.host import card, student
from grader.backends.host.card import CudaError, Placed, Use, use
from grader.backends.host.channel import WINDOW_BYTES, BadAddress, Call, Channel, Ended, Garbled, Order
from grader.backends.host.places import Places, mark
from grader.backends.host.student import Stop, Student
from grader.backends.host.watch import Watch
from grader.backends.records import Array, Execution, FunctionCall, Job, Values, arrays_of
from grader.backends.wire import raw
from grader.build.host.records import read_manifest
from grader.errors import MachineError
from grader.findings import Finding, Kind
from grader.sandbox import Finished, Sandbox
from grader.sandbox.linux import MACHINE_BYTES

SET_UP_SECONDS = 120
"""For making a context, and for each step of the grader's own. It is not charged to the student."""
CONTEXT_SECONDS = 5
"""A program makes its own context, which takes a while on a shared GPU."""
REUSE_BYTES = 256 << 20
"""A process is replaced once this much data has passed through it, before its leaks can add up."""
MOST_WATCHED_BYTES = 8 << 30
MOST_FINDINGS = 100

OUT_OF_MEMORY, FIRST_KERNEL_FAULT = 2, 700
_FAULTS: dict[int, Kind] = {700: "out-of-bounds", 716: "misaligned"}
_NO_GPU = frozenset((3, 34, 35, 46, 100, 101, 802, 803, 804))
"""Statuses that speak of the driver or the card."""


class GpuHost:
    name: Literal["emulator", "gpu"] = "gpu"

    def __init__(self, sandbox: Sandbox, gpu: int = 0, pinned_managed: bool = False) -> None:
        self._sandbox, self._pinned_managed = sandbox, pinned_managed
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        self._env = {"CUDA_VISIBLE_DEVICES": visible.split(",")[gpu] if visible else str(gpu)}
        self._env |= {"GRADER_PINNED_MANAGED": "1"} if pinned_managed else {}
        self._drivers: dict[str, _Running] = {}

    def run(self, job: Job) -> Execution:
        program = job.build.gpu_binary
        assert program, "the build was not made for a GPU"
        if self._pinned_managed and any(".managed)" in Path(ptx).read_text("utf-8") for ptx in job.build.ptx):
            message = "a __managed__ variable cannot be served from pinned memory, as this GPU is set to do"
            return Execution(False, (Finding("unsupported", message, topic="__managed__"),))
        if isinstance(job.call, FunctionCall):
            return self._run_function(program, job, job.call)
        size = student.input_bytes(student.program_call(job))
        memory = max(student.BASE_MEMORY_BYTES + 8 * size, MACHINE_BYTES // 4)
        running = self._start(program, replace(job, seconds=job.seconds + CONTEXT_SECONDS), memory, 0)
        with running.student:
            return running.run(job)

    def _run_function(self, program: str, job: Job, call: FunctionCall) -> Execution:
        size = sum(map(card.room_for, arrays_of(call.arguments)))
        running = self._drivers.pop(program, None)
        if running and running.passed_bytes + size > REUSE_BYTES:
            running.student.close()
            running = None
        room = max(size, REUSE_BYTES)
        running = running or self._start(program, job, student.BASE_MEMORY_BYTES + 3 * room, room)
        running.passed_bytes += size
        try:
            return running.run(job)
        finally:
            if running.is_ready and running.passed_bytes < REUSE_BYTES:
                self._drivers[program] = running
            else:
                running.student.close()

    def release(self) -> None:
        while self._drivers:
            self._drivers.popitem()[1].student.close()

    def close(self) -> None:
        self.release()

    def _start(self, program: str, job: Job, memory_bytes: int, arena_bytes: int) -> "_Running":
        policy = replace(student.policy_for(job, memory_bytes, self._env), gpu=bool(job.build.ptx))
        if isinstance(job.call, FunctionCall):
            policy = replace(policy, seconds=None)
        process = Student(self._sandbox, program, student.program_call(job), policy, arena_bytes)
        return _Running(self._sandbox, program, process, uses_cuda=bool(job.build.ptx))


class _Running:
    def __init__(self, sandbox: Sandbox, program: str, process: Student, uses_cuda: bool) -> None:
        self.student, self._uses_cuda = process, uses_cuda
        self.passed_bytes = 0
        self.is_ready = False
        """The driver is waiting for its next case."""
        self._deadline: float | None = None
        self._channel = Channel(process.line, process.arena, self._wait)
        manifest = read_manifest(program)
        self._places = Places(sandbox, program, manifest)
        self._watch = Watch(manifest, partial(card.read_anywhere, self._channel), MOST_WATCHED_BYTES)
        self._mapped_at, self._arena_bytes = 0, self._channel.arena.size - WINDOW_BYTES
        self._findings: list[Finding] = []
        self._milliseconds = 0.0

    def run(self, job: Job) -> Execution:
        self._findings = []
        outputs = None
        is_function = isinstance(job.call, FunctionCall)
        try:
            outputs = self._call(job.call, job) if isinstance(job.call, FunctionCall) else self._follow()
        except Stop as stop:
            self._findings.append(stop.finding)
        except CudaError as error:
            self._findings.append(_fault(error.status, error.text))
        except (Garbled, BadAddress):
            self._findings.append(student.GARBLED)
        except Ended:
            self._findings.append(student.VANISHED)
        if outputs is None:
            self.is_ready = False
            self._channel.quit()
            ending = self.student.finish()
        else:
            ending = (
                Finished(0, *self.student.process.output()) if is_function else self.student.process.wait()
            )
        seen = Execution(outputs is not None, tuple(self._findings), outputs or {}, self._watch.scalars)
        execution = self.student.conclude(job, seen, ending)
        milliseconds = (self._milliseconds,) if job.timed_calls and execution.finished else ()
        return replace(
            execution, findings=self._places.fill_in(execution.findings), milliseconds=milliseconds
        )

    def _follow(self) -> dict[str, Values]:
        with suppress(Ended):
            while True:
                call = self._serve_until("graderReturned", is_function=False)
                with suppress(CudaError):  # It is reported when the program ends.
                    self._synchronize()
                self._watch.returned(*call.words[:2])
                self._channel.answer()
        return self._watch.outputs

    def _call(self, call: FunctionCall, job: Job) -> dict[str, Values]:
        arrays = arrays_of(call.arguments)
        self._allow(SET_UP_SECONDS)
        if not self.is_ready:
            self._serve_until("graderReady")
            self._mapped_at = self._channel.order(Order.MAP, 0, self._arena_bytes, WINDOW_BYTES)
        placed = self._place([array for array in arrays if array.role != "result"])
        if job.timed_calls and self._uses_cuda:
            card.flush_cache(self._channel)
            self._synchronize()
        self._channel.put(pack(student.passed(call), {one.array.name: one.address for one in placed}))

        self._allow(job.seconds)
        # By the grader's clock, which the student's process cannot set.
        began = time.perf_counter()
        self._channel.answer(1)
        returned = self._serve_until("graderReturned")
        self._synchronize()
        self._milliseconds = (time.perf_counter() - began) * 1000

        self._allow(SET_UP_SECONDS)
        outputs = {array.name: np.empty((), array.dtype) for array in arrays if array.role == "result"}
        for result in outputs.values():
            self._channel.read_into(raw(result), returned.words[1])
        for one in placed:
            if one.array.role != "input":
                outputs[one.array.name] = one.fetch()
            if one.array.memory != "constant":
                self._findings += one.damage()
                one.free()
        self._channel.answer()
        self._serve_until("graderReady")
        self.is_ready = True
        return outputs

    def _place(self, arrays: list[Array]) -> list[Placed]:
        placed: list[Placed] = []
        offset = 0
        try:
            self._synchronize()  # Makes the context, before the student's time starts.
            for array in arrays:
                if array.memory == "host":
                    placed.append(
                        card.InArena(self._channel, array, self.student.arena, self._mapped_at, offset)
                    )
                    offset += card.room_for(array)
                else:
                    find = card.find_constant if array.memory == "constant" else card.allocate
                    placed.append(find(self._channel, array))
                placed[-1].fill()
            if self._uses_cuda:
                use(self._channel, Use.FORGET_ERROR)
        except CudaError as error:
            if error.status == OUT_OF_MEMORY:
                message = "the GPU has too little free memory for this case"
                raise Stop(Finding("unsupported", message, topic="GPU memory")) from error
            raise
        return placed

    def _synchronize(self) -> None:
        if self._uses_cuda:
            use(self._channel, Use.SYNCHRONIZE)

    def _serve_until(self, event: str, is_function: bool = True) -> Call:
        while (call := self._channel.receive()).name != event:
            status = call.words[0] & 0xFFFFFFFF
            if call.name == "graderSignal":
                raise Stop(student.crash(status, call))
            if call.name == "graderExit" and is_function:
                raise Stop(student.exited(status & 0xFF, call))
            if call.name not in ("graderEntered", "graderExit"):
                self._note(call, status)
            self._channel.answer()
        return call

    def _note(self, call: Call, status: int) -> None:
        if call.name == "graderTooMuchManaged":
            message = f"{call.words[0] >> 20} MiB of managed memory was refused: the GPU has no room for it"
            found = Finding("limit", message, "warning", mark(call.frames), topic="managed")
        elif call.name not in ("graderRefused", "graderFault"):
            raise Garbled
        elif call.name == "graderFault" or status in _FAULTS or status in _NO_GPU:
            found = _fault(status, self._channel.text())
        else:
            # Whether the program dealt with it cannot be seen from here. If not, its output is wrong.
            message = f"the GPU refused this launch: {self._channel.text()}"
            found = Finding("launch-error", message, "warning", mark((call.words[1], *call.frames)))
        if len(self._findings) < MOST_FINDINGS and found not in self._findings:
            self._findings.append(found)

    def _allow(self, seconds: float) -> None:
        self._deadline = self.student.process.seconds + seconds

    def _wait(self) -> bool:
        process = self.student.process
        left = None if self._deadline is None else self._deadline - process.seconds
        if left is not None and left <= 0:
            self.student.finish(0)
            return False
        return process.wait_readable(self.student.line.fileno(), left)


def _fault(status: int, text: str) -> Finding:
    if status in _NO_GPU:
        raise MachineError(f"the GPU cannot be used: {text}. Fix: run `grader doctor`")
    if status < FIRST_KERNEL_FAULT:
        message = f"the caller's device arrays were no longer usable: {text}"
        return Finding("api-error", message, hint="Does the function free them, or reset the device?")
    return Finding(_FAULTS.get(status, "crash"), f"on the GPU, a kernel failed: {text}", topic="GPU")
