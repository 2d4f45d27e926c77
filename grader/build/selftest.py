"""Tries the compilers on known-good code, so that a broken machine is never a student's zero."""

import re
import shutil
from pathlib import Path

from grader.build.installed import INSTALL_GXX, INSTALL_NVCC
from grader.build.records import Recipe
from grader.build.toolchain import Toolchain, nvcc_flags, rpath_flags
from grader.errors import MachineError, UsageError
from grader.sandbox import Finished, Policy, Sandbox

KERNEL = b"""#include <cstdio>
#if !__has_include(<thrust/version.h>) || !__has_include(<cub/version.cuh>)
#error Thrust or CUB is missing
#endif
__global__ void probe(int* out) { *out = 1; }
"""
# sscanf and a catch need symbols that only recent C and C++ libraries have, if the headers are as recent.
PROGRAM = b"""#include <cstdio>
#include <exception>
int main(int count, char**) {
    try { throw std::exception(); } catch (const std::exception&) {}
    return std::sscanf("7", "%d", &count) != 1;
}
"""


def prove(
    toolchain: Toolchain, sandbox: Sandbox, flags: tuple[str, ...] = (), gpu_arch: str | None = None
) -> None:
    """Raises `UsageError` if the assignment's `flags` are to blame, and otherwise `MachineError`."""
    if (failure := _failure(toolchain, sandbox, flags, gpu_arch)) is None:
        return
    what, said = failure
    if flags:
        prove(toolchain, sandbox, gpu_arch=gpu_arch)
        raise UsageError(f"nvcc does not accept the assignment's flags, {' '.join(flags)}:\n{said}")
    fix = remedy(said)
    if fix is None and sandbox != Sandbox(False) and not _failure(toolchain, Sandbox(False), (), gpu_arch):
        what += " in the sandbox, though it can outside"
        fix = "let the sandbox's user read the compilers" if sandbox.user else None
        fix = fix or f"it needs files outside its own folders. Put another g++ on PATH: {INSTALL_GXX}"
    raise MachineError(
        f"{toolchain.version} ({toolchain.nvcc.path}, {toolchain.gxx.programs['g++']}) {what}:\n{said}\n"
        f"Fix: {fix or _reinstall(toolchain, what)}"
    )


def remedy(said: str) -> str | None:
    """For the faults that are known by their words."""
    newer_nvcc = f"take the latest nvcc (unset GRADER_NVCC, and {INSTALL_NVCC})"
    if newest := re.search(r"gcc versions later than (\d+)", said):
        install = f"sudo apt-get install g++-{newest[1]}, or conda install -c conda-forge gxx={newest[1]}"
        return (
            f"this g++ is too new for this nvcc. Either {newer_nvcc}, or put an older g++ on PATH ({install})"
        )
    if "exception specification is incompatible" in said:
        conda = "conda install -c conda-forge gxx, which has its own"
        return f"the C library's headers are too new for this nvcc. Either {newer_nvcc}, or {conda}"
    if re.search(r"version `GLIBC_[\d.]+' not found", said):
        return (
            "this g++ builds for a newer C library than the machine has. Use the system's own g++, "
            "or conda install -c conda-forge sysroot_linux-64=2.28"
        )
    if library := re.search(r"error while loading shared libraries: ([^:]+)", said):
        return f"load the module that provides {library[1]}, or add its folder to LD_LIBRARY_PATH"
    if re.search(r"(?:features|stdio|limits|math)\.h: No such file|cannot find \w*crt1\.o", said):
        return (
            "install the C library's headers: sudo apt-get install libc6-dev, or sudo dnf install glibc-devel"
        )
    if re.search("cuda_runtime.h: No such file|Thrust or CUB is missing", said):
        return f"this nvcc lacks some of the toolkit's headers. Install them, or {newer_nvcc}"
    return None


def _reinstall(toolchain: Toolchain, what: str) -> str:
    if "kernel" in what:
        return f"install the toolkit in {toolchain.nvcc.root} again, or unset GRADER_NVCC and {INSTALL_NVCC}"
    return f"install g++ again: {INSTALL_GXX}"


def _failure(
    toolchain: Toolchain, sandbox: Sandbox, flags: tuple[str, ...], gpu_arch: str | None
) -> tuple[str, str] | None:
    """What it cannot do, and what it printed. g++ comes first, since nvcc needs it."""
    scratch = toolchain.new_scratch()
    policy = toolchain.policy(scratch)
    (scratch / "kernel.cu").write_bytes(KERNEL)
    (scratch / "host.cpp").write_bytes(PROGRAM)
    recipe = Recipe({}, (), flags=flags, gpu_arch=gpu_arch)
    kernel = [*toolchain.nvcc_command(scratch), "-fatbin", *nvcc_flags(recipe), "kernel.cu"]
    try:
        with sandbox.start(kernel, policy) as nvcc:
            built = sandbox.run(
                ["g++", "host.cpp", "-o", "host", *rpath_flags(toolchain.gxx.runtime_folders)], policy
            )
            if built.status:
                return "cannot build a known-good program", _said(built, scratch)
            ran = sandbox.run([scratch / "host"], Policy(read=tuple(map(Path, toolchain.gxx.runtime))))
            if ran.status:
                return "cannot start a known-good program", _said(ran, scratch)
            compiled = nvcc.wait()
            return (
                ("cannot compile a known-good kernel", _said(compiled, scratch)) if compiled.status else None
            )
    finally:
        shutil.rmtree(scratch)


def _said(finished: Finished, scratch: Path) -> str:
    """From the first error on, since a chain of includes may come before it."""
    text = (finished.stderr + finished.stdout).decode(errors="replace").replace(f"{scratch}/", "").strip()
    first = re.search(r"^.*\berror\b", text, re.MULTILINE)
    return text[first.start() if first else 0 :][:1000] or f"it ended with status {finished.status}"
