"""Sends kernel jobs to a warm GPU worker, and replaces it after a fault or a hang."""

import re
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from grader.backends.arguments import PRINTED_BYTES
from grader.backends.gpu.session import start_session
from grader.backends.records import Execution, Job
from grader.backends.worker import Request, Worker
from grader.errors import MachineError
from grader.findings import Finding
from grader.sandbox import Policy, Sandbox
from grader.sandbox.linux import MACHINE_BYTES

PRINTF_BYTES = 256 << 10
"""The driver drops what does not fit in its buffer, so a flood shows as only a little more than this."""
FLOOD = Finding("limit", f"the kernel printed more than {PRINTF_BYTES >> 10} KiB", topic="printf")
VARIABLE = re.compile(rb"\s\.(global|const)\s")
"""A declaration in PTX. In an instruction, such as `ld.global`, no space comes before it."""


class GpuKernels:
    name: Literal["emulator", "gpu"] = "gpu"

    def __init__(self, sandbox: Sandbox, gpu: int) -> None:
        # The worker's memory holds only the instructor's arrays, so its limit is the machine's.
        policy = Policy(seconds=None, memory_bytes=MACHINE_BYTES, gpu=True)
        self._worker = Worker(sandbox, policy, partial(start_session, gpu))

    def run(self, job: Job) -> Execution:
        assert job.build.gpu_binary
        stateless = not VARIABLE.search(Path(job.build.ptx[0]).read_bytes())
        calls = job.timed_calls if stateless else min(job.timed_calls, 1)  # Only a reload resets variables.
        request = Request(replace(job, timed_calls=calls), Path(job.build.gpu_binary).read_bytes(), stateless)
        outcome = self._worker.ask(request, job.seconds)
        if isinstance(outcome, Execution):
            flooded = (FLOOD,) if len(self._worker.printed) > PRINTF_BYTES else ()
            return replace(
                outcome, findings=outcome.findings + flooded, stdout=self._worker.printed[:PRINTED_BYTES]
            )
        if outcome is None:
            message = f"the kernel had not ended after {job.seconds:.3g} s on the GPU"
            return Execution(False, (Finding("timeout", message, hint="Does every loop reach its end?"),))
        if outcome.stopped == "output":
            return Execution(False, (FLOOD,))
        raise MachineError(f"the GPU worker failed: {outcome.stderr.decode(errors='replace')[-2000:]}")

    def release(self) -> None:
        """The worker stays warm. No job sees the arrays or variables of an earlier one."""

    def close(self) -> None:
        self._worker.stop()
