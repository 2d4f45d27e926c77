"""Runs compilers in the sandbox, several at a time, and keeps what they made."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from grader import cache
from grader.build.diagnostics import compile_error
from grader.build.records import Build, Recipe
from grader.build.toolchain import EMULATED_CAPABILITY, PROVIDED, Toolchain
from grader.errors import MachineError, UsageError
from grader.findings import Finding
from grader.sandbox import Finished, Policy, Process, Sandbox

COMPILE_SECONDS = 120
COMPILE_MEMORY_BYTES = 4 << 30
COMPILE_FILE_BYTES = 256 << 20
COMPILE_OUTPUT_BYTES = 8 << 20
KNOWN_GOOD = b"#include <cstdio>\n__global__ void probe(int* out) { *out = 1; }\n"

Command = Sequence[str] | Callable[[], None]


class Step(Struct, frozen=True):
    """One run of a compiler or linker, in a scratch folder that holds the recipe's files."""

    key: tuple[object, ...]
    """With the recipe and the toolchain, it decides the products."""
    recipe: Recipe
    command: Callable[[Path], Command]
    """Gets the scratch folder, and may add files to it."""
    keep: tuple[str, ...]
    """Glob patterns of the products, at the top of the scratch folder."""
    read: tuple[Path, ...] = ()


class Product(Struct, frozen=True):
    folder: Path
    output: str
    """What the compiler printed, with the student's files under their own names."""
    failure: Finding | None

    @property
    def ptx(self) -> Path:
        """The emulator's, out of those kept from one unit."""
        kept = sorted(self.folder.glob("*.ptx"))
        return next((path for path in kept if f"compute_{EMULATED_CAPABILITY}" in path.name), kept[0])


class Pending(Protocol):
    """A build that may still be running."""

    def result(self) -> Build: ...


class Workshop:
    def __init__(self, toolchain: Toolchain, sandbox: Sandbox) -> None:
        self.toolchain = toolchain
        self.sandbox = sandbox
        self._running: dict[Path, RunningStep] = {}

    def start(self, step: Step) -> "RunningStep":
        """Returns at once. A step that is cached, or running already, is not run again."""
        folder = cache.entry("builds", self.toolchain.version, step.recipe, step.key)
        if folder not in self._running:
            self._running[folder] = RunningStep(self, step, folder)
        return self._running[folder]

    def clear(self) -> None:
        """Ends the steps that nobody waited for."""
        while self._running:
            self._running.popitem()[1].abandon()

    def spawn(self, step: Step) -> tuple[Path, Process]:
        scratch = Path(tempfile.mkdtemp(prefix="grader-build-")).resolve()
        _lay_out(scratch, step.recipe.sources)
        _lay_out(scratch / PROVIDED, step.recipe.provided)
        policy = Policy(
            read=(self.toolchain.root, self.toolchain.gxx.parent.parent, *step.read),
            scratch=scratch,
            seconds=COMPILE_SECONDS,
            memory_bytes=COMPILE_MEMORY_BYTES,
            file_bytes=COMPILE_FILE_BYTES,
            output_bytes=COMPILE_OUTPUT_BYTES,
            processes=True,
        )
        return scratch, self.sandbox.start(step.command(scratch), policy)

    def prove(self, flags: tuple[str, ...] = (), gpu_arch: str | None = None) -> None:
        """Raises unless a known-good file compiles, so that a broken machine is never a student's zero."""
        recipe = Recipe({"probe.cu": KNOWN_GOOD}, ("probe.cu",), flags=flags, gpu_arch=gpu_arch)
        command = [str(self.toolchain.nvcc), "-fatbin", *self.toolchain.flags(recipe), "probe.cu"]
        scratch, process = self.spawn(Step((), recipe, lambda _: command, ()))
        finished = process.wait()
        shutil.rmtree(scratch)
        if finished.status == 0:
            return
        said = finished.stderr.decode(errors="replace").strip()[:1000]
        if flags:
            self.prove(gpu_arch=gpu_arch)
            raise UsageError(f"nvcc does not accept the assignment's flags, {' '.join(flags)}:\n{said}")
        raise MachineError(
            f"{self.toolchain.version} cannot compile a known-good file:\n{said}\n"
            "Fix: install a g++ that this nvcc supports (sudo apt-get install g++), and run `grader doctor`"
        )


class RunningStep:
    def __init__(self, workshop: Workshop, step: Step, folder: Path) -> None:
        self._workshop, self._step, self._folder = workshop, step, folder
        self._spawned = None if folder.is_dir() else workshop.spawn(step)
        self._product: Product | None = None

    def product(self) -> Product:
        if self._spawned:
            scratch, process = self._spawned
            try:
                self._product = self._collect(scratch, process.wait())
            finally:
                self.abandon()
        if self._product is None:
            output = (self._folder / "output").read_text()
            failed = (self._folder / "failed").exists()
            failure = compile_error(output, self._step.recipe.sources) if failed else None
            self._product = Product(self._folder, output, failure)
        return self._product

    def abandon(self) -> None:
        if self._spawned:
            scratch, process = self._spawned
            self._spawned = None
            process.kill()
            shutil.rmtree(scratch, ignore_errors=True)

    def _collect(self, scratch: Path, finished: Finished) -> Product | None:
        """Stores the outcome in the cache, unless another try might end differently."""
        recipe = self._step.recipe
        output = _own_names((finished.stderr + finished.stdout).decode(errors="replace"), scratch)
        if finished.status != 0:
            failure = compile_error(output, recipe.sources)
            if failure.file is None:
                self._workshop.prove(recipe.flags, recipe.gpu_arch)
            if finished.stopped:
                message = f"the compiler was stopped at its {finished.stopped} limit"
                return Product(self._folder, output, Finding("limit", message))
            if finished.status < 0 or re.search("No space left on device|Disk quota exceeded", output):
                raise MachineError(f"the compiler was cut short (status {finished.status}): {output[-300:]}")
            if failure.file is None:
                return Product(self._folder, output, failure)
        with cache.publishing(self._folder) as draft:
            (draft / "output").write_text(output)
            if finished.status != 0:
                (draft / "failed").touch()
            for path in (path for pattern in self._step.keep for path in scratch.glob(pattern)):
                if path.suffix == ".ptx":
                    (draft / path.name).write_text(_own_names(path.read_text(errors="replace"), scratch))
                else:
                    shutil.copy(path, draft)
        return None


def _lay_out(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(exist_ok=True)
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)


def _own_names(text: str, scratch: Path) -> str:
    """Makes the paths of the student's files relative, and those of provided files absolute."""

    def rename(match: re.Match[str]) -> str:
        path = os.path.normpath(match[1])
        return "/provided" + path.removeprefix(PROVIDED) if path.startswith(PROVIDED) else path

    return re.sub(re.escape(f"{scratch}/") + r'([^\s"(:]+)', rename, text)
