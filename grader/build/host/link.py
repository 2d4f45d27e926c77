"""Links a submission's objects with the grader's own, against the stand-in runtime or the real one."""

import shlex
import shutil
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Literal

from msgspec import Struct, json
from msgspec.structs import replace

from grader.build import libraries
from grader.build.host.function import WATCHED, Function, glue
from grader.build.host.records import MANIFEST, Manifest
from grader.build.host.units import NATIVE, OBJECT, Unit, plain_flags
from grader.build.records import Recipe
from grader.build.toolchain import PROVIDED, Toolchain, rpath_flags
from grader.build.workshop import RunningStep, Step, Workshop
from grader.errors import MachineError

Runtime = Literal["none", "standin", "gpu"]
PROGRAM = "program"

_NATIVE_UNITS: dict[Runtime, tuple[str, ...]] = {
    "none": ("channel.cpp", "clocks.cpp"),
    "standin": ("channel.cpp", "clocks.cpp", "standin.cpp"),
    "gpu": ("channel.cpp", "clocks.cpp", "gpu.cpp"),
}
_ALWAYS_WRAPPED = (
    *("exit", "time", "clock", "gettimeofday"),
    *("_ZNSt6chrono3_V212system_clock3nowEv", "_ZNSt13random_device9_M_getvalEv"),
)
_WRAPPED_ON_A_GPU = (
    *("cudaMallocManaged", "cudaFree", "cudaMemPrefetchAsync", "cudaMemAdvise", "cudaStreamAttachMemAsync"),
    *("cudaLaunchKernel", "__cudaLaunchKernel", "__cudaPushCallConfiguration", "__cudaRegisterVar"),
)
_SYSTEM_LIBRARIES = ("gomp", "z", "stdc++fs", "atomic")


class Link(Struct, frozen=True):
    units: Sequence[Unit]
    function: Function | None
    manifest: Manifest
    flags: tuple[str, ...]
    runtime: Runtime
    libraries: tuple[str, ...] = ()


def start_native(workshop: Workshop, runtime: Runtime) -> list[RunningStep]:
    return [_start_own(workshop, _native_files()[name].decode()) for name in _NATIVE_UNITS[runtime]]


def start_link(workshop: Workshop, link: Link) -> RunningStep:
    """Waits for the objects, but not for the link."""
    own = start_native(workshop, link.runtime)
    if link.function:
        own.append(_start_own(workshop, glue(link.function, link.manifest.entry)))
    for failure in filter(None, (step.product().failure for step in own)):
        raise MachineError(
            f"the grader's own host code does not compile: {failure.detail or failure.message}"
        )
    products = [*(unit.product() for unit in link.units), *(step.product() for step in own)]
    objects = [product.folder / OBJECT for product in products]
    key = (
        "link",
        [path.parent.name for path in objects],
        json.encode(link.manifest),
        link.flags,
        link.libraries,
    )
    command = partial(_command, workshop.toolchain, link, objects)
    return workshop.start(Step(key, Recipe({}, ()), command, (PROGRAM, MANIFEST)))


@cache
def _native_files() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in NATIVE.iterdir()}


def _start_own(workshop: Workshop, source: str) -> RunningStep:
    headers = {name: _native_files()[name] for name in ("channel.h", "calls.inc")}
    recipe = Recipe({}, (), provided={**headers, "own.cpp": source.encode()})
    headers_of_cuda = f"-I{workshop.toolchain.nvcc.target}/include"
    command = ["g++", "-O1", "-fPIC", headers_of_cuda, "-c", f"{PROVIDED}/own.cpp"]
    return workshop.start(Step(("own",), recipe, lambda _: [*command, "-o", OBJECT], (OBJECT,)))


def _command(toolchain: Toolchain, link: Link, objects: list[Path], scratch: Path) -> list[str]:
    names = [Path(shutil.copy(path, scratch / f"{number}.o")).name for number, path in enumerate(objects)]
    folders = _library_folders(toolchain) if link.runtime == "gpu" else []
    loaded = (*toolchain.gxx.runtime, *(map(str, folders) if link.libraries else ()))
    (scratch / MANIFEST).write_bytes(json.encode(replace(link.manifest, libraries=loaded)))
    wrapped = [*_ALWAYS_WRAPPED, *(_WRAPPED_ON_A_GPU if link.runtime == "gpu" else ())]
    steps = []
    if link.function and link.manifest.entry.watch:
        owner = names[[unit.path for unit in link.units].index(link.function.unit)]
        alias = f"--add-symbol={WATCHED}={link.function.section}:0,global,function"
        steps.append(["objcopy", f"--weaken-symbol={link.function.symbol}", alias, owner])
    elif link.function:
        wrapped.append("main")
    # At a fixed address, a call's place in the process is its place in the file.
    linker = ["g++", "-no-pie", "-pthread", "-Wl,--gc-sections", *names, "-o", PROGRAM]
    linker += rpath_flags(toolchain.gxx.runtime_folders)
    linker += [f"-Wl,--wrap={name}" for name in wrapped]
    linker += [flag for flag in plain_flags(link.flags) if flag.startswith("-f")]
    linker += [flag for flag in link.flags if flag.startswith("-l") and flag[2:] in _SYSTEM_LIBRARIES]
    if link.runtime == "gpu":
        linker += _real_runtime(folders, link.libraries)
    return ["/bin/sh", "-c", " && ".join(map(shlex.join, [*steps, linker]))]


def _library_folders(toolchain: Toolchain) -> list[Path]:
    roots = filter(None, (Path(toolchain.nvcc.target), libraries.system_toolkit(toolchain)))
    return [root / name for root in roots for name in ("lib", "lib64") if (root / name).is_dir()]


def _real_runtime(folders: list[Path], wanted: tuple[str, ...]) -> list[str]:
    return [
        *(f"-L{folder}{stubs}" for folder in folders for stubs in ("", "/stubs")),
        *rpath_flags(folders if wanted else []),
        *(f"-l{name}" for name in (*wanted, "cudart_static", "dl", "rt")),
    ]
