"""One submission's files, and its builds."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.build.diagnostics import missing_header
from grader.build.kernel import start_kernel_build
from grader.build.openmp import with_openmp
from grader.build.records import Build, Recipe
from grader.build.shortcuts import shortened
from grader.build.signature import find_kernel
from grader.build.workshop import Pending, Workshop
from grader.findings import Finding, errors
from grader.intake import ChosenFiles, Submission, select
from grader.intake.names import HEADERS, UNITS
from grader.intake.provided import replaced_by_provided
from grader.intake.unread import missed_header
from grader.judge.attribution import Attribution
from grader.judge.machine import Machine
from grader.result.model import Unchecked
from grader.spec.assignment import Assignment
from grader.spec.models import Part

type Purpose = Literal["emulator", "debug", "gpu"]


class Runnable(Struct, frozen=True):
    build: Build
    symbol: str = ""
    """A kernel's name in the module."""
    left_open: Unchecked | None = None
    """Set when there is no build, and only a person can tell whether that is the student's fault."""


def choose(
    assignment: Assignment,
    submission: Submission,
    wanted: Sequence[str],
    provided: Collection[str] = (),
    optional: Sequence[str] = (),
    entry: str | None = None,
) -> ChosenFiles:
    spec = assignment.spec
    # Every part's files are named, so that none is taken for another part's answer.
    starters = {name: b"" for part in assignment.parts.values() for name in part.files}
    starters |= assignment.files_in(spec.starter)
    folder = spec.submission_folder
    return select(submission, wanted, provided, optional, starters=starters, folder=folder, entry=entry)


def _choose_for(assignment: Assignment, submission: Submission, part: Part) -> ChosenFiles:
    provided = assignment.files_in(part.provided)
    chosen = choose(assignment, submission, part.files, provided, entry=_entry_point(part))
    return replace(chosen, findings=(*chosen.findings, *replaced_by_provided(submission, chosen, provided)))


def _entry_point(part: Part) -> str | None:
    """Its bare name. Where provided code calls the student's, the spec does not give it."""
    if part.adapter or (part.program and part.link):
        return None
    name = "main" if part.program else part.kernel or part.function or ""
    return re.sub(r"<.*", "", name).rpartition("::")[2].strip() or None


class Code:
    """Builds start in the background, and each is waited for only when a case needs it."""

    def __init__(self, assignment: Assignment, machine: Machine, submission: Submission) -> None:
        self._assignment, self._machine, self._submission = assignment, machine, submission
        self.selections: dict[str, ChosenFiles] = {
            name: _choose_for(assignment, submission, part) for name, part in assignment.parts.items()
        }
        self._pending: dict[tuple[object, ...], Pending] = {}
        self._runnable: dict[tuple[object, ...], Runnable] = {}

    @property
    def sources(self) -> dict[str, str]:
        chosen = (item for selection in self.selections.values() for item in selection.sources.items())
        return {name: contents.decode(errors="replace") for name, contents in chosen}

    def start(self, part_name: str, defines: Mapping[str, int], purpose: Purpose = "emulator") -> None:
        machine, purpose = self._machine, self._served_by(purpose)
        key = (part_name, purpose, *defines.items())
        selection = self.selections[part_name]
        if key in self._pending or selection.left_open or errors(selection.findings):
            return
        part = self._assignment.parts[part_name]
        units = [name for name in part.files if name not in part.included]
        recipe = Recipe(
            sources=selection.sources,
            units=tuple(name for name in units if PurePosixPath(name).suffix in UNITS) or tuple(units),
            provided=self._starters_headers(selection) | self._assignment.files_in(part.provided),
            link=tuple(part.link),
            defines=dict(defines),
            flags=tuple(part.flags),
            gpu_arch=machine.gpu.arch if machine.gpu and purpose == self._served_by("gpu") else None,
            debug=purpose == "debug",
        )
        workshop = machine.gpu_workshop if purpose == "gpu" else machine.workshop
        assert workshop
        self._pending[key] = self._start(workshop, part, recipe)

    def _starters_headers(self, selection: ChosenFiles) -> dict[str, bytes]:
        """Those that the spec does not ask for, so that students had no need to hand them in."""
        assignment = self._assignment
        asked = {name for part in assignment.parts.values() for name in part.files}
        spare = {
            name: text
            for name, text in assignment.files_in(assignment.spec.starter).items()
            if name.endswith(HEADERS) and name not in asked and name not in selection.sources
        }
        code = b"".join(selection.sources.values())
        return spare if any(PurePosixPath(name).name.encode() in code for name in spare) else {}

    def _served_by(self, purpose: Purpose) -> Purpose:
        """Where it can, the GPU runs the very build that the emulator checks."""
        return "emulator" if purpose == "gpu" and not self._machine.gpu_workshop else purpose

    def _start(self, workshop: Workshop, part: Part, recipe: Recipe) -> Pending:
        if part.kernel:
            recipe = shortened(workshop, recipe, part.kernel, part.defines)
            return start_kernel_build(workshop, recipe, part.kernel)
        from grader.build.host import HostEntry, start_host_build

        watched = self._assignment.parts[part.program.watch] if part.program and part.program.watch else None
        called = watched or part
        entry = HostEntry(
            called.function, called.args if called.function else [], called.adapter, bool(watched)
        )
        return start_host_build(workshop, with_openmp(recipe), entry)

    def runnable(self, part_name: str, defines: Mapping[str, int], purpose: Purpose = "emulator") -> Runnable:
        key = (part_name, self._served_by(purpose), *defines.items())
        if key not in self._runnable:
            self.start(part_name, defines, purpose)
            pending = self._pending.get(key)
            build = pending.result() if pending else Build()
            selection = self.selections[part_name]
            findings = (*selection.findings, *map(self._excused, build.findings))
            runnable = _with_symbol(replace(build, findings=findings), self._assignment.parts[part_name])
            left_open = replace(selection, findings=findings).left_open
            self._runnable[key] = (
                replace(runnable, left_open=left_open) if left_open else self._attributed(runnable, part_name)
            )
        return self._runnable[key]

    def _attributed(self, runnable: Runnable, part_name: str) -> Runnable:
        failures = errors(runnable.build.findings)
        if failures and self._machine.options.control:
            part, sources = self._assignment.parts[part_name], self.selections[part_name].sources
            if Attribution(self._assignment, part, sources).may_be_the_assignments(failures[0]):
                findings = (
                    replace(it, topic="provided") if it is failures[0] else it
                    for it in runnable.build.findings
                )
                return Runnable(replace(runnable.build, findings=tuple(findings)), left_open="provided")
        return runnable

    def _excused(self, found: Finding) -> Finding:
        """A header that the compiler missed may have been handed in all the same."""
        header = missing_header(found)
        return (missed_header(self._submission, header) if header else None) or found


def _with_symbol(build: Build, part: Part) -> Runnable:
    if not part.kernel or not build.ptx:
        return Runnable(build)
    kernel = find_kernel(Path(build.ptx[0]).read_text("utf-8"), part.kernel, part.args)
    if isinstance(kernel, Finding):
        return Runnable(replace(build, findings=(*build.findings, kernel)))
    return Runnable(build, kernel.symbol)
