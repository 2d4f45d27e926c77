"""Builds and runs a user's own program, which belongs to no assignment."""

import math
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.backends.emulator.confirm import confirm, wants_confirming
from grader.backends.host.emulated import EmulatedHost
from grader.backends.host.runtime.state import HOST_TOPIC
from grader.backends.records import Execution, Job, ProgramCall
from grader.build.choice import find_toolchain
from grader.build.host import HostEntry, start_host_build
from grader.build.openmp import with_openmp
from grader.build.records import Recipe
from grader.build.workshop import Workshop
from grader.errors import UsageError
from grader.findings import Finding
from grader.intake.includes import names_in_macros
from grader.intake.names import UNITS
from grader.intake.texts import clean
from grader.sandbox import Policy, Sandbox
from grader.sandbox.linux import MACHINE_BYTES

MOST_SOURCE_BYTES = 64 << 20
ENDLESS_INSTRUCTIONS = 1 << 60
FILE_BYTES = 1 << 40

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]+)', re.M)
_TARGET = re.compile(r"(?:-arch|-code|-gencode|--gpu-architecture|--gpu-code|--generate-code|-o)(=.*)?")


class Project(Struct, frozen=True):
    recipe: Recipe
    root: Path
    """The folder that the recipe's paths start from."""

    def shown(self, file: str) -> str:
        return os.path.relpath(self.root / file)

    def shown_sources(self) -> dict[str, str]:
        return {self.shown(file): text.decode(errors="replace") for file, text in self.recipe.sources.items()}

    def relocated(self, found: Finding) -> Finding:
        sites = tuple(replace(site, file=self.shown(site.file)) for site in found.sites)
        return replace(found, file=found.file and self.shown(found.file), sites=sites)


def gather(
    paths: Sequence[Path], folders: Sequence[Path], macros: Sequence[str], flags: Sequence[str]
) -> Project:
    """Collects the files and the headers that they include, since the compiler is confined to a copy."""
    if not paths:
        raise UsageError("name at least one source file before the --")
    for path in paths:
        if not path.is_file():
            raise UsageError(f"{path} is not a file. The program's own arguments go after --")
        if path.suffix.lower() not in UNITS:
            raise UsageError(f"{path} is not a source file ({', '.join(UNITS)}). Its arguments go after --")
    words = list(_without_targets(flags))
    folders = [
        _absolute(it) for it in (*folders, *(Path(word[2:]) for word in words if word.startswith("-I")))
    ]
    units = list(dict.fromkeys(map(_absolute, paths)))
    texts = _with_headers(units, folders)
    root = Path(os.path.commonpath([*(path.parent for path in texts), *folders]))
    recipe = Recipe(
        sources={str(path.relative_to(root)): text for path, text in texts.items()},
        units=tuple(str(path.relative_to(root)) for path in units),
        flags=(
            *(f"-I{folder.relative_to(root)}" for folder in folders),
            *(f"-D{macro}" for macro in macros),
            *(word for word in words if not word.startswith("-I")),
        ),
    )
    return Project(with_openmp(recipe), root)


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _without_targets(flags: Sequence[str]) -> Iterator[str]:
    """A Makefile's flags name a GPU and an output, and here neither is the user's to choose."""
    try:
        words = iter([word for flag in flags for word in shlex.split(flag)])
    except ValueError as error:
        raise UsageError(f"--nvcc cannot be split into words: {error}") from error
    for word in words:
        if word == "-I":
            yield word + next(words, ".")
        elif not (target := _TARGET.fullmatch(word)):
            yield word
        elif not target[1]:
            next(words, None)


def _with_headers(units: Sequence[Path], folders: Sequence[Path]) -> dict[Path, bytes]:
    texts: dict[Path, bytes] = {}
    waiting, room = list(units), MOST_SOURCE_BYTES
    while waiting:
        if (path := waiting.pop()) in texts:
            continue
        if (room := room - path.stat().st_size) < 0:
            raise UsageError(f"with {path}, the sources have more than {MOST_SOURCE_BYTES >> 20} MiB")
        data = path.read_bytes()
        # No compiler here reads UTF-16. Other bytes stay as they are, since the program may print them.
        texts[path] = clean(data) if b"\0" in data else data
        for name in (*map(os.fsdecode, _INCLUDE.findall(texts[path])), *names_in_macros(texts.values())):
            candidates = (_absolute(folder / name) for folder in (path.parent, *folders))
            waiting += [found for found in candidates if os.path.isfile(found)][:1]  # noqa: PTH113 (never raises)
    return texts


def run_program(
    project: Project, arguments: Sequence[str], sandbox: Sandbox
) -> tuple[list[Finding], int | None]:
    """The findings, and the program's exit status if it ran to its end."""
    workshop = Workshop(find_toolchain(sandbox), sandbox)
    pending = start_host_build(workshop, project.recipe, HostEntry())
    host = EmulatedHost(sandbox)
    try:
        build = pending.result()
        findings, status = build.findings, None
        if build.program:
            job = Job(build, ProgramCall(tuple(arguments)), ENDLESS_INSTRUCTIONS, math.inf)
            execution = host.run_for_user(job, _policy(arguments))
            findings += _confirmed(execution, host, job, workshop, project.recipe)
            status = execution.exit_status if execution.finished else None
        return [project.relocated(found) for found in findings], status
    finally:
        host.close()
        workshop.clear()


def _policy(arguments: Sequence[str]) -> Policy:
    named = tuple(Path(word).absolute() for word in arguments if os.path.exists(word))  # noqa: PTH110 (never raises)
    return Policy(
        read=named, scratch=Path.cwd(), seconds=None, memory_bytes=MACHINE_BYTES // 2, file_bytes=FILE_BYTES
    )


def _confirmed(
    execution: Execution, host: EmulatedHost, job: Job, workshop: Workshop, recipe: Recipe
) -> tuple[Finding, ...]:
    """Only the launches are repeated, so that the program prints and writes everything once."""
    hosts = [found for found in execution.findings if found.topic.startswith(HOST_TOPIC)]
    kernels = [found for found in execution.findings if not found.topic.startswith(HOST_TOPIC)]
    if not wants_confirming(kernels):
        return execution.findings
    debug = start_host_build(workshop, replace(recipe, debug=True), HostEntry()).result()
    again = host.repeat_launches(job, debug) if debug.ptx else Execution(False)
    return (*confirm(kernels, again.findings, again.finished), *hosts)
