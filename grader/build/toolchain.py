"""Finds nvcc, and decides the flags that every build has."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from msgspec import Struct

from grader import cache
from grader.build.records import Recipe
from grader.errors import MachineError

EMULATED_CAPABILITY = 80
PROVIDED = ".provided"
"""The assignment's files lie in this folder of a build's scratch folder; the student's lie at its top."""


class Toolchain(Struct, frozen=True):
    nvcc: Path
    gxx: Path
    version: str
    """Of both compilers, as in `nvcc 13.0.88, g++ 12.2.0`."""

    @property
    def root(self) -> Path:
        return self.nvcc.parent.parent

    @property
    def cuda(self) -> tuple[int, int]:
        major, minor = re.findall(r"\d+", self.version)[:2]
        return int(major), int(minor)

    def flags(self, recipe: Recipe) -> list[str]:
        """For any CUDA source that is compiled in its scratch folder."""
        return [
            *_targets(recipe.gpu_arch),
            "-G" if recipe.debug else "-lineinfo",
            f"-ccbin={self.gxx}",
            *(f"-D{name}={value}" for name, value in recipe.defines.items()),
            *recipe.flags,
            # ptxas refuses -G together with a recipe's own -Xptxas -O3.
            *(["-Xptxas=-O0"] if recipe.debug else []),
        ]


def _targets(gpu_arch: str | None) -> list[str]:
    """ptxas always runs, because only it refuses a kernel with too much shared memory.

    The GPU runs the very PTX that the emulator does, unless it is too old for that.
    """
    gpu = int(gpu_arch.removeprefix("sm_")) if gpu_arch else EMULATED_CAPABILITY
    pairs = {EMULATED_CAPABILITY: max(gpu, EMULATED_CAPABILITY)}
    pairs.setdefault(min(gpu, EMULATED_CAPABILITY), gpu)
    return [f"-gencode=arch=compute_{virtual},code=sm_{real}" for virtual, real in pairs.items()]


def include_flags(scratch: Path) -> list[str]:
    return [f"-I{scratch / PROVIDED}", f"-I{scratch}"]


def find_toolchain(driver: tuple[int, int] | None = None) -> Toolchain:
    """The nvcc that came with the grader, so that verdicts agree between machines.

    The system's is taken when there is no such one, or when it is too new for the GPU's `driver`.
    """
    gxx = shutil.which("g++")
    if gxx is None:
        raise MachineError("nvcc needs g++, which is not installed. Fix: sudo apt-get install g++")
    rejected = ""
    for nvcc in _candidates():
        toolchain = _describe(nvcc, Path(gxx).resolve())
        if driver is None or toolchain.cuda[0] <= driver[0]:
            return toolchain
        rejected = toolchain.version
    if rejected and driver:
        raise MachineError(
            f"the GPU's driver supports CUDA {driver[0]}.{driver[1]}, which is too old for {rejected}. "
            f"Fix: put an nvcc {driver[0]} on PATH, update the driver, or use --backend emulator"
        )
    raise MachineError("nvcc was not found. Fix: pip install 'cuda-toolkit[nvcc,cudart,cccl]==13.0.*'")


def _candidates() -> list[Path]:
    if chosen := os.environ.get("GRADER_NVCC"):
        if not Path(chosen).is_file():
            raise MachineError(f"GRADER_NVCC is {chosen}, which does not exist. Fix: unset GRADER_NVCC")
        return [Path(chosen)]
    packaged = [Path(folder, "nvidia/cu13/bin/nvcc") for folder in sys.path]
    system = [Path(shutil.which("nvcc") or "/nonexistent"), Path("/usr/local/cuda/bin/nvcc")]
    return [path for path in packaged + system if path.is_file()]


def _describe(nvcc: Path, gxx: Path) -> Toolchain:
    folder = cache.entry("toolchains", *((str(path), path.stat().st_mtime_ns) for path in (nvcc, gxx)))
    if not folder.is_dir():
        # nvcc on PATH is often a wrapper script; a dry run tells where the real one is.
        here = _ask([nvcc, "--dryrun", "-ptx", "none.cu"], r"_HERE_=(.+)")
        real = Path(here, "nvcc")
        release = _ask([nvcc, "--version"], r"V(\d+\.\d+\.\d+)")
        version = f"nvcc {release}, g++ {_ask([gxx, '-dumpfullversion'], r'([0-9.]+)')}"
        with cache.publishing(folder) as draft:
            (draft / "found").write_text(f"{(real if real.is_file() else nvcc).resolve()}\n{version}")
    found, version = (folder / "found").read_text().splitlines()
    return Toolchain(Path(found), gxx, version)


def _ask(command: list[Path | str], pattern: str) -> str:
    answer = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if match := re.search(pattern, answer.stdout):
        return match[1]
    raise MachineError(f"{command[0]} does not work: {answer.stdout.strip()}. Fix: install it again")
