"""The compiler and the backends that one process grades with."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from grader.backends.gpu.probe import FIX_DRIVER, INSTALL_PYCUDA, Gpu, find_gpus, pycuda_present
from grader.backends.gpu.turns import Turns
from grader.build.choice import find_gpu_toolchain, find_toolchain
from grader.build.toolchain import EMULATED_CAPABILITY, capability_of
from grader.build.workshop import Workshop
from grader.errors import MachineError
from grader.judge.options import Options
from grader.result.timing import Series

if TYPE_CHECKING:  # They bring NumPy, which should load only once the compilers are running.
    from grader.backends.records import Backend, Execution, Job

LOADER_FAILED = b"error while loading shared libraries"
ALONE_FROM_ELEMENTS = 1 << 28
"""Several cases this large at once would exhaust the GPU's memory."""


class Machine:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.notices: list[str] = []
        """What the user should hear about this machine."""
        self.workshop = Workshop(find_toolchain(options.sandbox), options.sandbox)
        self.gpu: Gpu | None = None
        self.gpu_workshop: Workshop | None = None
        """Only for a GPU that cannot run what is built for the emulator."""
        self.baseline_lines: dict[str, Series] = {}
        self._gpu_index = 0
        self._turns: Turns | None = None
        self._backends: dict[tuple[bool, bool], Backend] = {}
        if options.backend != "emulator":
            self._choose_gpu(find_gpus(options.sandbox))

    def _choose_gpu(self, gpus: list[Gpu]) -> None:
        if not gpus:
            if self.options.backend == "gpu":
                raise MachineError(f"no NVIDIA GPU was found. {FIX_DRIVER}")
            return None
        # A display's old card beside the real ones must not get a share of the class.
        recent = [gpu for gpu in gpus if not _is_older(gpu)]
        fit = recent or [gpu for gpu in gpus if gpu.arch == max(it.arch for it in gpus)]
        gpu, usual = fit[self.options.gpu % len(fit)], self.workshop.toolchain
        try:
            toolchain = find_gpu_toolchain(self.options.sandbox, usual, gpu.arch, gpu.driver[0])
        except MachineError as error:
            return self.do_without(gpu, str(error))
        if not pycuda_present():
            return self.do_without(gpu, f"PyCUDA is not installed. Fix, {INSTALL_PYCUDA}")
        self.gpu, self._gpu_index, self._turns = gpu, gpus.index(gpu), Turns(gpu.bus)
        if toolchain != usual or _is_older(gpu):
            self.gpu_workshop = Workshop(toolchain, self.options.sandbox)
        if toolchain != usual:
            self.notices.append(
                f"The {gpu.name} cannot run what nvcc {usual.nvcc.version} builds, so its code comes from "
                f"nvcc {toolchain.nvcc.version} ({toolchain.nvcc.path})."
            )
        return None

    def do_without(self, gpu: Gpu, why: str) -> None:
        problem = f"there is a GPU ({gpu.name}), but {why}"
        if self.options.backend == "gpu":
            raise MachineError(f"{problem}. Or use --backend emulator")
        self.notices.append(f"Using the emulator alone: {problem}")
        self.clear_builds()
        self.gpu = self.gpu_workshop = self._turns = None

    @property
    def gpu_is_older(self) -> bool:
        """Than the one that is emulated, so that right code can fail on it."""
        return self.gpu is not None and _is_older(self.gpu)

    @property
    def backend_names(self) -> tuple[str, ...]:
        """Beside a GPU that may lack what right code needs, only the emulator can tell whose fault it is."""
        if self.options.backend == "gpu" and not self.gpu_workshop:
            return ("gpu",)
        return ("emulator", "gpu") if self.gpu else ("emulator",)

    @property
    def compilers(self) -> str:
        usual, other = self.workshop.toolchain.version, (self.gpu_workshop or self.workshop).toolchain.version
        return usual if other == usual else f"{usual}; for the GPU, {other}"

    def run(self, job: Job, on_gpu: bool) -> Execution:
        execution = self._run(job, on_gpu)
        # The backend reports a loader that keeps failing. One that failed once leaves only these words.
        return self._run(job, on_gpu) if LOADER_FAILED in execution.stderr else execution

    def _run(self, job: Job, on_gpu: bool) -> Execution:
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
        sandbox, index = self.options.sandbox, self._gpu_index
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

    def clear_builds(self) -> None:
        for workshop in filter(None, (self.workshop, self.gpu_workshop)):
            workshop.clear()

    def close(self) -> None:
        self.clear_builds()
        while self._backends:
            self._backends.popitem()[1].close()


def _is_older(gpu: Gpu) -> bool:
    return capability_of(gpu.arch) < EMULATED_CAPABILITY
