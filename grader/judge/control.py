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
from grader.judge.compare import compare_outputs
from grader.judge.machine import Machine
from grader.judge.samples import Samples
from grader.judge.trial import Trial
from grader.spec.assignment import Assignment
from grader.spec.parts import arrays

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
        untested = []
        for case in sorted(cases, key=lambda it: it.size):
            outcome = trial.run(_with_checkable_rules(case)) if _covers(solution, case) else None
            if outcome and (outcome.verdict in ("failed", "lucky") or outcome.unchecked == "provided"):
                self._blame(case, f"the model solution fails at {case.label}", errors(outcome.findings)[0])
            if not outcome or outcome.verdict == "unchecked":
                untested.append(case)
        for part in (self._assignment.parts[name] for name in {case.part for case in untested}):
            self._once(partial(known_good.run, self._machine, part), bool(part.kernel), part.flags)
        for case in untested:
            self._demand_passable(case)

    def _demand_passable(self, case: Case) -> None:
        """What a solution would have shown: the launch is allowed, and the expected output is accepted."""
        assignment, part = self._assignment, self._assignment.parts[case.part]
        if part.kernel and (refusal := known_good.refusal_of_launch(part, case)):
            self._blame(case, f"no kernel can be launched at {case.label}", refusal)
        if not case.gpu_only and any(":" in array.compare for array in arrays(part)):
            sample, sandbox = self._samples.get(case), self._machine.options.sandbox
            for found in compare_outputs(assignment, case, sample, sample.expected, sandbox).findings:
                self._blame(case, f"its comparison rejects the reference's output at {case.label}", found)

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
                self._blame(
                    case, f"the provided file {name} does not compile", replace(found, file=None, line=None)
                )

    def _blame(self, case: Case, what: str, found: Finding) -> None:
        known_good.run(self._machine, self._assignment.parts[case.part])
        place = f"{found.file}:{found.line}: " if found.line else ""
        fix = "Tell your instructor" if self._assignment.pack else "Mend it; `grader validate` says more"
        detail = f"\n{found.detail[:1000]}" if found.detail else ""
        raise ControlError(
            f"nobody can be graded on this assignment, since {what}: "
            f"{place}{found.kind}: {found.message}. {fix}{detail}"
        )


def _with_checkable_rules(case: Case) -> Case:
    """Only the emulator has counters."""
    return replace(case, require=()) if case.gpu_only else case


def _covers(code: Code, case: Case) -> bool:
    """A model solution may leave out a part."""
    selection = code.selections[case.part]
    return bool(selection.sources) and not selection.left_open and not errors(selection.findings)


def _compile_error(code: Code, case: Case) -> Finding | None:
    findings = code.runnable(case.part, case.defines).build.findings
    return next((found for found in errors(findings) if found.kind == "compile-error"), None)
