"""Runs compilers in the sandbox, several at a time, and keeps what they made."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from grader import cache
from grader.build import selftest
from grader.build.diagnostics import compile_error
from grader.build.records import Build, Recipe
from grader.build.toolchain import PROVIDED, Toolchain
from grader.errors import MachineError
from grader.findings import Finding
from grader.sandbox import Finished, Process, Sandbox

Command = Sequence[str] | Callable[[], None]

# nvcc and g++ start the real compilers, and end with an ordinary status when the machine ends one of those.
_CUT_SHORT = re.compile(
    r"No space left on device|Disk quota exceeded|^Killed$|^\S+: fatal error: Killed signal|"
    r"^nvcc error +: .* signal 9\b|^collect2: fatal error: .* signal 9\b|"
    r"^\S+: .*(?:Cannot fork|fork: Resource temporarily unavailable)",
    re.MULTILINE,
)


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
        return min(self.folder.glob("*.ptx"))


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
        folder = cache.entry("builds", self.toolchain, step.recipe, step.key)
        if folder not in self._running:
            self._running[folder] = RunningStep(self, step, folder)
        return self._running[folder]

    def clear(self) -> None:
        """Ends the steps that nobody waited for."""
        while self._running:
            self._running.popitem()[1].abandon()

    def spawn(self, step: Step) -> tuple[Path, Process]:
        scratch = self.toolchain.new_scratch()
        _lay_out(scratch, step.recipe.sources)
        _lay_out(scratch / PROVIDED, step.recipe.provided)
        return scratch, self.sandbox.start(step.command(scratch), self.toolchain.policy(scratch, step.read))

    def prove(self, flags: tuple[str, ...] = (), gpu_arch: str | None = None) -> None:
        selftest.prove(self.toolchain, self.sandbox, flags, gpu_arch)


class RunningStep:
    def __init__(self, workshop: Workshop, step: Step, folder: Path) -> None:
        self._workshop, self._step, self._folder = workshop, step, folder
        self._spawned = None if folder.is_dir() else workshop.spawn(step)
        self._product: Product | None = None

    def product(self) -> Product:
        if self._product is None:
            product = self._wait()
            if (failure := product.failure) and failure.kind == "compile-error" and not failure.file:
                # Nothing ties it to the student's lines, so it counts only if it happens twice.
                self._spawned = self._workshop.spawn(self._step)
                product = self._wait()
            self._product = product
        return self._product

    def _wait(self) -> Product:
        if not self._spawned:
            return Product(self._folder, (self._folder / "output").read_text("utf-8"), None)
        scratch, process = self._spawned
        try:
            return self._collect(scratch, process.wait())
        finally:
            self.abandon()

    def abandon(self) -> None:
        if self._spawned:
            scratch, process = self._spawned
            self._spawned = None
            process.kill()
            shutil.rmtree(scratch, ignore_errors=True)

    def _collect(self, scratch: Path, finished: Finished) -> Product:
        """A failure is never stored, since a repair of the machine would not clear it."""
        recipe = self._step.recipe
        output = _own_names((finished.stderr + finished.stdout).decode(errors="replace"), scratch)
        if finished.status != 0:
            failure = compile_error(output, recipe.sources)
            if failure.file is None or "No such file" in failure.message:
                self._workshop.prove(recipe.flags, recipe.gpu_arch)
            if finished.stopped:
                message = f"the compiler was stopped at its {finished.stopped} limit"
                return Product(self._folder, output, Finding("limit", message))
            if finished.status < 0 or _CUT_SHORT.search(output):
                raise MachineError(f"the compiler was cut short (status {finished.status}): {output[-300:]}")
            return Product(self._folder, output, failure)
        with cache.publishing(self._folder) as draft:
            (draft / "output").write_text(output, "utf-8")
            for path in (path for pattern in self._step.keep for path in scratch.glob(pattern)):
                if path.suffix == ".ptx":
                    (draft / path.name).write_text(
                        _own_names(path.read_text("utf-8", "replace"), scratch), "utf-8"
                    )
                else:
                    shutil.copy(path, draft)
        return Product(self._folder, output, None)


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
