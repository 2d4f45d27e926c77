"""Compiles one source file to an object that every part of a submission can share."""

import re
import shlex
from functools import partial
from pathlib import Path, PurePosixPath

from grader.build.host.records import SOURCE_ROOT
from grader.build.lenient import Compilation, lenient_flags
from grader.build.records import Recipe
from grader.build.shortcuts import shortened_unit
from grader.build.toolchain import PROVIDED, Toolchain, include_flags, nvcc_flags
from grader.build.workshop import Step, Workshop

NATIVE = Path(__file__).with_name("native")
OBJECT, SYMBOLS = "unit.o", "symbols"

HOST_FLAGS = (
    # Lines for findings, also where a call is a function's last act.
    "-gdwarf-4",  # addr2line takes the wrong file from version 5.
    "-g1",
    "-fno-optimize-sibling-calls",
    # Calls within a file then go by name and are not inlined, so that the link can put a watch on them.
    "-fPIC",
    "-ffunction-sections",
)
_SEPARATE_COMPILATION = re.compile(r"-rdc(=.*)?|--relocatable-device-code(=.*)?|-dc|true|false")
_PLAIN_FLAG = re.compile(r"-(?:[ODUIWfm]|std=|include(?=\w)|pthread)(?!mad|tz|axrreg)\S*")


def is_cuda(unit: str) -> bool:
    return unit.lower().endswith(".cu")


def plain_flags(flags: tuple[str, ...]) -> list[str]:
    """Those of nvcc's flags that mean something to g++."""
    words = [word.removeprefix("-Xcompiler=").removeprefix("--compiler-options=") for word in flags]
    for_host = [word for before, word in zip(["", *words], words, strict=False) if before != "-Xptxas"]
    parts = (part for word in for_host for part in re.split(",(?=-)", word))
    parts = (part.replace("--std=", "-std=").replace("-include=", "-include") for part in parts)
    return [part for part in parts if _PLAIN_FLAG.fullmatch(part)]


class Unit(Compilation):
    def __init__(self, workshop: Workshop, recipe: Recipe, path: str, with_cuda: bool) -> None:
        """`path` is relative to the scratch folder, so a provided source's starts with `PROVIDED`."""
        self.path = path

        def step_for(recipe: Recipe) -> Step:
            command = partial(_command, workshop.toolchain, recipe, with_cuda)
            return Step(("unit", with_cuda, HOST_FLAGS), recipe, command, (OBJECT, SYMBOLS, "*.ptx"))

        super().__init__(workshop, shortened_unit(_narrowed(recipe, path)), step_for)

    def functions(self) -> dict[str, str]:
        """The functions that it offers to other units: each one's symbol and section."""
        lines = (self.product().folder / SYMBOLS).read_text("utf-8", errors="replace").splitlines()
        rows = ([field.strip() for field in line.split("|")] for line in lines)
        return {row[0]: row[6] for row in rows if len(row) == 7 and row[2] in "TW" and row[3] == "FUNC"}


def _narrowed(recipe: Recipe, path: str) -> Recipe:
    """Leaves out the files and macros that the unit never mentions, so that they do not cause a new build."""
    unseen = {**recipe.sources, **{f"{PROVIDED}/{name}": text for name, text in recipe.provided.items()}}
    reached, waiting = set(), [path]
    code = " ".join(recipe.flags).encode() + unseen.pop(path)
    while waiting:
        reached.update(waiting)
        waiting = [name for name in unseen if PurePosixPath(name).name.encode() in code]
        code += b"".join(unseen.pop(name) for name in waiting)
    provided = {name: text for name, text in recipe.provided.items() if f"{PROVIDED}/{name}" in reached}
    return Recipe(
        sources={name: text for name, text in recipe.sources.items() if name in reached},
        units=(path,),
        provided=provided,
        defines={name: value for name, value in recipe.defines.items() if name.encode() in code},
        flags=tuple(flag for flag in recipe.flags if not _SEPARATE_COMPILATION.fullmatch(flag)),
        gpu_arch=recipe.gpu_arch if is_cuda(path) else None,
        debug=recipe.debug and is_cuda(path),
    )


def _command(toolchain: Toolchain, recipe: Recipe, with_cuda: bool, scratch: Path) -> list[str]:
    (path,) = recipe.units
    host_flags = [*HOST_FLAGS, f"-fdebug-prefix-map={scratch}={SOURCE_ROOT}"]
    if with_cuda:
        compiler = [*toolchain.nvcc_command(scratch), *nvcc_flags(recipe)]
        compiler += (f"-Xcompiler={flag}" for flag in host_flags)
        if is_cuda(path):
            compiler += [*lenient_flags(scratch), "-x=cu", "--keep", f"--keep-dir={scratch}"]
    else:
        defines = (f"-D{name}={value}" for name, value in recipe.defines.items())
        language = ["-xc"] if path.endswith(".c") else []
        compiler = ["g++", *language, *host_flags, *defines, *plain_flags(recipe.flags)]
    # nvcc hands file names to a shell, so only one that is harmless there is passed as it is.
    if not re.fullmatch(r"[\w.][\w./+-]*", path, re.ASCII):
        harmless = f"{PROVIDED}/grader-unit{'.cu' if is_cuda(path) else '.cpp'}"
        (scratch / harmless).write_text(f'#include "{scratch / path}"\n', "utf-8")
        path = harmless
    compiler += [*include_flags(scratch), "-c", path, "-o", OBJECT]
    return ["/bin/sh", "-c", f"{shlex.join(compiler)} && nm -g --defined-only -f sysv {OBJECT} > {SYMBOLS}"]
