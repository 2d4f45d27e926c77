"""Builds and runs the corpus as the judge does a submission. The kernels of a folder share one build."""

from functools import cache
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view

from grader.backends.emulator.confirm import confirm, wants_confirming
from grader.backends.records import Array, Job, KernelCall
from grader.build.kernel import start_kernel_build
from grader.build.records import Recipe
from grader.build.signature import kernels_in
from grader.judge.machine import Machine
from tests.corpus.kernels import HERE, Mark, sources_in

RECORDED = HERE / "gpu-outputs.npz"
INSTRUCTIONS = 500_000
GPU_SECONDS = 1


class Bench(Machine):
    def start(self, folder, debug=False, repaired=False):
        sources = sources_in(folder)
        recipe = Recipe(
            sources,
            units=tuple(name for name in sources if name.endswith(".cu")),
            defines={"REPAIRED": 1} if repaired else {},
            gpu_arch=self.gpu.arch if self.gpu and not debug else None,
            debug=debug,
        )
        return start_kernel_build(self.workshop, recipe)

    def job(self, kernel, debug=False, repaired=False):
        build = self.start(kernel.folder, debug, repaired).result()
        assert build.ptx, build.findings
        symbol = _symbols(build.ptx[0])[kernel.name]
        call = KernelCall(symbol, kernel.grid, kernel.block, kernel.shared_bytes, kernel.arguments)
        return Job(build, call, INSTRUCTIONS, GPU_SECONDS)

    def emulate(self, kernel, debug=False, repaired=False, **options):
        return self.run(replace(self.job(kernel, debug, repaired), **options), on_gpu=False)

    def examine(self, kernel, repaired=False):
        """The optimised build's execution, with the findings that the -G build confirms."""
        execution = self.emulate(kernel, repaired=repaired)
        if not wants_confirming(execution.findings):
            return execution
        debug = self.emulate(kernel, debug=True, repaired=repaired)
        return replace(execution, findings=confirm(execution.findings, debug.findings, debug.finished))

    def on_gpu(self, kernel, repaired=False):
        return self.run(self.job(kernel, repaired=repaired), on_gpu=True)


@cache
def _symbols(ptx):
    return {kernel.name: kernel.symbol for kernel in kernels_in(Path(ptx).read_text("utf-8"))}


def marks_of(kernel, findings):
    """Every line that the findings name. One in another file is line 0, which no comment marks."""
    return {
        Mark(kernel.line if line is None else line if file == kernel.file else 0, found.kind, found.severity)
        for found in findings
        for file, line in [(found.file, found.line), *((site.file, site.line) for site in found.sites)]
    }


def repeatable_outputs(kernel, execution):
    outputs = execution.outputs.items()
    return {f"{kernel.name}.{name}": values for name, values in outputs if name != kernel.notes.get("varies")}


def close(actual, expected, tolerance=1e-5):
    return np.isclose(actual, expected, rtol=tolerance, atol=tolerance)


def gives_what_it_says(kernel, execution):
    before = {it.name: it.start for it in kernel.arguments if isinstance(it, Array)}
    names = {"np": np, "close": close, "windows": sliding_window_view}
    names |= {"before": before, "printed": execution.stdout.decode()}
    return np.all(eval(kernel.notes["gives"], names | before | execution.outputs))
