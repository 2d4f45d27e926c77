"""Points are lost only where known-good code passes: the same cases, compilers, sandbox and backends."""

import os
import resource
from collections.abc import Callable, Sequence
from functools import cached_property, partial

from msgspec.structs import replace

from grader import cache
from grader.cases.plan import Case
from grader.errors import ControlError
from grader.findings import Finding, errors
from grader.intake import Submission
from grader.judge import known_good
from grader.judge.code import Code
from grader.judge.machine import Machine
from grader.judge.samples import Samples
from grader.judge.trial import Trial
from grader.spec.assignment import Assignment

_LIMITS = (resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_CPU, resource.RLIMIT_NPROC)


class Control:
    """Raises `MachineError` if the grader's own code fails, and `ControlError` if only the author's does."""

    def __init__(self, assignment: Assignment, machine: Machine, samples: Samples) -> None:
        self._assignment, self._machine, self._samples = assignment, machine, samples
        spec = assignment.spec
        self._solution = assignment.files_in(spec.solution) if spec.solution else {}
        self._starter = assignment.files_in(spec.starter)

    def vouch_for(self, groups: Sequence[Sequence[Case]], failed: Code | None = None) -> None:
        """`failed` is the code that lost points in these groups. Before there is any, it is the starter."""
        solution, starter = (
            Code(self._assignment, self._machine, Submission(files=it))
            for it in (self._solution, self._starter)
        )
        self._machine.release()
        for cases in filter(None, groups):
            self._once(partial(self._run, solution, cases), self._fingerprint, cases)
        for case in {case.part: case for cases in groups for case in reversed(cases)}.values():
            self._vouch_for_provided(case, failed or starter, (solution, starter))

    def _once(self, experiment: Callable[[], None], *key: object) -> None:
        folder = cache.entry("controls", self._environment, *key)
        if not folder.is_dir():
            experiment()
            with cache.publishing(folder):
                pass

    @cached_property
    def _fingerprint(self) -> str:
        return self._assignment.fingerprint

    @cached_property
    def _environment(self) -> str:
        machine, options = self._machine, self._machine.options
        return cache.digest(
            [it.toolchain for it in (machine.workshop, machine.gpu_workshop) if it],
            (machine.backend_names, machine.gpu, options.sandbox, options.pinned_managed),
            (tuple(os.uname()), [str(resource.getrlimit(kind)[1]) for kind in _LIMITS]),
        )

    def _run(self, solution: Code, cases: Sequence[Case]) -> None:
        for case in cases:
            solution.start(case.part, case.defines)
        trial = Trial(self._assignment, self._machine, self._samples, solution)
        untested: set[str] = set()
        for case in sorted(cases, key=lambda it: it.size):
            if case.part in untested or not _covers(solution, case):
                untested.add(case.part)
                continue
            outcome = trial.run(replace(case, require=()) if case.gpu_only else case)
            if outcome.verdict == "unchecked":
                untested.add(case.part)
            elif outcome.verdict != "passed":
                self._blame(case, f"the model solution fails at {case.label}", errors(outcome.findings)[0])
        for part_name in untested:
            part = self._assignment.parts[part_name]
            self._once(partial(known_good.run, self._machine, part), bool(part.kernel), part.flags)

    def _vouch_for_provided(self, case: Case, failed: Code, authors: Sequence[Code]) -> None:
        part = self._assignment.parts[case.part]
        provided = self._assignment.files_in(part.provided)

        def used_by(code: Code) -> set[str]:
            return known_good.provided_in_use(part, provided, code.selections[case.part].sources)

        if not (suspects := used_by(failed)) or not (error := _compile_error(failed, case)):
            return
        for code in authors:
            if suspects & used_by(code) and _covers(code, case) and not _compile_error(code, case):
                suspects -= used_by(code)
        for name in sorted(suspects):
            found = known_good.error_in(self._machine, part, case, provided, self._starter, name)
            # An error in the student's file can only come of a slip at a header's end, such as a missing `;`.
            if found and (error.file is None or found.file == known_good.UNIT):
                why = f"the provided file {name} does not compile, and no model solution shows that it can"
                self._blame(case, why, replace(found, file=None, line=None))

    def _blame(self, case: Case, what: str, found: Finding) -> None:
        known_good.run(self._machine, self._assignment.parts[case.part])
        place = f"{found.file}:{found.line}: " if found.line else ""
        fix = "Tell your instructor" if self._assignment.pack else "Mend it; `grader validate` says more"
        detail = f"\n{found.detail[:1000]}" if found.detail else ""
        raise ControlError(
            f"nobody can be graded on this assignment, since {what}: "
            f"{place}{found.kind}: {found.message}. {fix}{detail}"
        )


def _covers(code: Code, case: Case) -> bool:
    """A model solution may leave out a part."""
    selection = code.selections[case.part]
    return bool(selection.sources) and not selection.left_open and not errors(selection.findings)


def _compile_error(code: Code, case: Case) -> Finding | None:
    findings = code.runnable(case.part, case.defines).build.findings
    return next((found for found in errors(findings) if found.kind == "compile-error"), None)
