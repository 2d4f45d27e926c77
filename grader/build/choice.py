"""Chooses the compilers: the first nvcc and g++ that are seen to work together in the sandbox."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import json

from grader import cache
from grader.build import installed
from grader.build.selftest import prove
from grader.build.toolchain import Nvcc, Toolchain, capability_of
from grader.errors import MachineError
from grader.sandbox import Sandbox

LAST_CUDA_FOR_OLD_GPUS = 12
RECORD = "toolchain.json"


def find_toolchain(sandbox: Sandbox, afresh: bool = False) -> Toolchain:
    """What was seen to work is remembered, unless `afresh`."""
    toolchain = _first_working(sandbox, lambda _: True, afresh)
    if toolchain is None:
        raise MachineError(f"nvcc was not found. Fix: {installed.INSTALL_NVCC}")
    return toolchain


def find_gpu_toolchain(sandbox: Sandbox, usual: Toolchain, arch: str, driver: int) -> Toolchain:
    """For a GPU whose driver supports CUDA up to the major version `driver`."""

    def suits(nvcc: Nvcc) -> bool:
        return arch in nvcc.architectures and nvcc.major <= driver

    if toolchain := usual if suits(usual.nvcc) else _first_working(sandbox, suits):
        return toolchain
    version, wanted = usual.nvcc.version, min(driver, LAST_CUDA_FOR_OLD_GPUS)
    other = "install the CUDA {} toolkit, and put its nvcc on PATH or set CUDA_HOME"
    other = "unset GRADER_NVCC, " * bool(os.environ.get("GRADER_NVCC")) + other
    if wanted < installed.OLDEST_CUDA:
        raise MachineError(f"its driver supports only CUDA {driver}. Fix: update the driver")
    if arch in usual.nvcc.architectures:
        raise MachineError(
            f"its driver supports CUDA {driver}, which is too old for nvcc {version}. "
            f"Fix: update the driver, or {other.format(driver)}"
        )
    is_newer = capability_of(arch) > max(map(capability_of, usual.nvcc.architectures))
    fix = other.format(driver if is_newer else wanted)
    raise MachineError(f"nvcc {version} cannot build for {arch}. Fix: {fix}")


def _first_working(sandbox: Sandbox, suits: Callable[[Nvcc], bool], afresh: bool = False) -> Toolchain | None:
    """If none works, it raises what was wrong with the first, since that is the one which the user meant."""
    problems = []
    if next(installed.gxx_candidates(), None) is None:
        raise MachineError(f"nvcc needs g++, which is not on PATH. Fix: {installed.INSTALL_GXX}")
    for nvcc in installed.nvcc_candidates():
        for gxx in installed.gxx_candidates():
            try:
                toolchain, is_known, record = _look_up(nvcc, gxx, sandbox, afresh)
                if not suits(toolchain.nvcc):
                    break
                if not is_known:
                    cache.discard(record)
                    prove(toolchain, sandbox)
                    with cache.publishing(record) as draft:
                        (draft / RECORD).write_bytes(json.encode(toolchain))
            except MachineError as problem:
                problems.append(problem)
            else:
                return toolchain
    if problems:
        raise problems[0]
    return None


def _look_up(nvcc: Path, gxx: Path, sandbox: Sandbox, afresh: bool) -> tuple[Toolchain, bool, Path]:
    """With whether it is known to work, and the place of its record."""
    gxx = installed.unwrapped_gxx(gxx)
    nvcc = installed.unwrapped_nvcc(nvcc, gxx)
    files = installed.stamps([str(nvcc), str(gxx)])
    record = cache.entry("toolchains", files, os.environ.get("LD_LIBRARY_PATH"), sandbox)
    with suppress(FileNotFoundError):
        known = json.decode((record / RECORD).read_bytes(), type=Toolchain)
        is_unchanged = installed.stamps(known.stamps) == known.stamps
        if not afresh and is_unchanged and all(path.exists() for path in known.readable):
            return known, True, record
    return installed.describe(nvcc, gxx), False, record
