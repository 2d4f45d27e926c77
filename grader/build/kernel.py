"""Builds a kernel that the grader launches itself."""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.build import bare
from grader.build.lenient import Compilation, lenient_flags
from grader.build.records import Build, Recipe
from grader.build.toolchain import PROVIDED, Toolchain, include_flags, nvcc_flags
from grader.build.workshop import Command, Pending, Step, Workshop

UNIT = "grader-unit"


class _PendingKernel(Struct):
    recipe: Recipe
    compilation: Compilation
    start_in_full: Callable[[], Pending]

    def result(self) -> Build:
        product = self.compilation.product()
        if product.failure and self.recipe.bare:
            return self.start_in_full().result()
        if failure := self.compilation.failure():
            return Build((failure,))
        return Build(
            tuple(self.compilation.warnings()),
            ptx=(str(product.ptx),),
            gpu_binary=str(product.folder / f"{UNIT}.fatbin") if self.recipe.gpu_arch else None,
        )


def start_kernel_build(workshop: Workshop, recipe: Recipe, kernel: str = "") -> Pending:
    """One compilation gives both the emulator's PTX and, through PyCUDA, the GPU's module."""
    instance = kernel if "<" in kernel else ""
    keep = ("*.ptx", f"{UNIT}.fatbin") if recipe.gpu_arch else ("*.ptx",)

    def step_for(recipe: Recipe) -> Step:
        return Step(
            ("kernel", instance), recipe, partial(_command, workshop.toolchain, recipe, instance), keep
        )

    first = replace(recipe, provided=recipe.provided | bare.stand_in_headers()) if recipe.bare else recipe
    in_full = partial(start_kernel_build, workshop, replace(recipe, bare=False), kernel)
    return _PendingKernel(recipe, Compilation(workshop, first, step_for), in_full)


def _command(toolchain: Toolchain, recipe: Recipe, instance: str, scratch: Path) -> Command:
    # Including the files keeps their names and line numbers, which PyCUDA's own copy would lose.
    source = "".join(f'#include "{scratch / unit}"\n' for unit in recipe.units)
    if instance:
        source += f"void* grader_instance() {{ return (void*){instance}; }}\n"
    nvcc, host_compiler = toolchain.nvcc_command(scratch)
    flags = [
        host_compiler,
        *nvcc_flags(recipe),
        *([f"-I{scratch / PROVIDED / bare.FOLDER}"] if recipe.bare else []),
        *include_flags(scratch),
        *lenient_flags(scratch),
        "--keep",
        f"--keep-dir={scratch}",
    ]
    if recipe.gpu_arch:
        return _pycuda_compiler(source, nvcc, flags, scratch / f"{UNIT}.fatbin")
    # Beside the student's files it would count as one of them.
    unit = scratch / PROVIDED / f"{UNIT}.cu"
    unit.write_text(source, "utf-8")
    return [nvcc, "-cubin", *flags, str(unit)]


def _pycuda_compiler(source: str, nvcc: str, flags: list[str], module: Path) -> Callable[[], None]:
    from pycuda.compiler import compile as pycuda_compile
    from pycuda.driver import CompileError

    def run() -> None:
        with warnings.catch_warnings(record=True) as said:
            # PyCUDA passes on nvcc's words as a UserWarning. Other kinds are about its own code.
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", UserWarning)
            try:
                binary = pycuda_compile(
                    source, nvcc, flags, no_extern_c=True, cache_dir=False, target="fatbin"
                )
            except CompileError as error:
                print(error.stderr, error.stdout, file=sys.stderr, flush=True)
                sys.exit(1)
        print(*(warning.message for warning in said), sep="\n", file=sys.stderr, flush=True)
        module.write_bytes(binary)

    return run
