"""The compiler and the backends that one process grades with."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from grader.backends.gpu.probe import FIX_DRIVER, INSTALL_PYCUDA, Gpu, find_gpus, pycuda_present
from grader.backends.gpu.turns import Turns
from grader.build.toolchain import find_toolchain
from grader.build.workshop import Workshop
from grader.errors import MachineError
from grader.judge.options import Options
from grader.result.timing import Series

if TYPE_CHECKING:  # They bring NumPy, which should load only once the compilers are running.
    from grader.backends.records import Backend, Execution, Job

ALONE_FROM_ELEMENTS = 1 << 28
"""Several cases this large at once would exhaust the GPU's memory."""


class Machine:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.notices: list[str] = []
        """What the user should hear about this machine."""
        self.gpus = [] if options.backend == "emulator" else self._usable_gpus()
        self.gpu = self.gpus[options.gpu % len(self.gpus)] if self.gpus else None
        self.workshop = Workshop(find_toolchain(self.gpu.driver if self.gpu else None), options.sandbox)
        self.baseline_lines: dict[str, Series] = {}
        self._turns = Turns(self.gpu.bus) if self.gpu else None
        self._backends: dict[tuple[bool, bool], Backend] = {}

    def _usable_gpus(self) -> list[Gpu]:
        gpus = find_gpus(self.options.sandbox)
        problem = ""
        if gpus and not pycuda_present():
            problem = f"there is a GPU ({gpus[0].name}), but PyCUDA is not installed. Fix, {INSTALL_PYCUDA}"
        if self.options.backend == "gpu" and (problem or not gpus):
            raise MachineError(problem or f"no NVIDIA GPU was found. {FIX_DRIVER}")
        if problem:
            self.notices.append(f"Using the emulator alone: {problem}")
        return [] if problem else gpus

    @property
    def backend_names(self) -> tuple[str, ...]:
        if self.options.backend == "gpu":
            return ("gpu",)
        return ("emulator", "gpu") if self.gpu else ("emulator",)

    def run(self, job: Job, on_gpu: bool) -> Execution:
        backend = self.backend(job.is_kernel, on_gpu)
        if not on_gpu:
            return backend.run(job)
        with self.turn(alone=job.elements > ALONE_FROM_ELEMENTS):
            return backend.run(job)

    def turn(self, alone: bool = False) -> AbstractContextManager[None]:
        return self._turns.take(alone) if self._turns else nullcontext()

    def backend(self, for_kernels: bool, on_gpu: bool) -> Backend:
        if (for_kernels, on_gpu) not in self._backends:
            self._backends[for_kernels, on_gpu] = self._create(for_kernels, on_gpu)
        return self._backends[for_kernels, on_gpu]

    def _create(self, for_kernels: bool, on_gpu: bool) -> Backend:
        """Each is imported on first use, while the compilers are still running."""
        sandbox, index = self.options.sandbox, self.options.gpu % max(len(self.gpus), 1)
        if for_kernels and on_gpu:
            from grader.backends.gpu.backend import GpuKernels

            return GpuKernels(sandbox, index)
        if for_kernels:
            from grader.backends.emulator.backend import EmulatedKernels

            return EmulatedKernels(sandbox)
        from grader.backends.host import EmulatedHost, GpuHost

        return GpuHost(sandbox, index, self.options.pinned_managed) if on_gpu else EmulatedHost(sandbox)

    def release(self) -> None:
        """Leaves nothing of the code that has run so far."""
        for (for_kernels, on_gpu), backend in self._backends.items():
            # Ending a process with a context is work for the GPU, which must not fall into a timing.
            with self.turn() if on_gpu and not for_kernels else nullcontext():
                backend.release()

    def close(self) -> None:
        self.workshop.clear()
        while self._backends:
            self._backends.popitem()[1].close()
