"""Runs one submission's cases, one at a time, and gives each its verdict."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from grader import metrics
from grader.backends.emulator.confirm import NEEDS_PROOF, confirm, wants_confirming
from grader.backends.records import Execution, Job
from grader.cases.plan import Case
from grader.findings import Finding, errors
from grader.judge.budget import Budget
from grader.judge.calls import call_of
from grader.judge.code import Code, Purpose
from grader.judge.compare import Comparison, compare_outputs
from grader.judge.machine import Machine
from grader.judge.programs import ProgramJudge, program_call
from grader.judge.samples import Sample, Samples
from grader.result.model import Unchecked, Verdict
from grader.result.timing import SpeedRatio
from grader.spec.assignment import Assignment
from grader.spec.expressions import ExpressionError, evaluate, fill, names_in
from grader.spec.parts import arrays

HAZARDS = ("race", "out-of-bounds", "misaligned", "uninitialized-read", "barrier-divergence", "api-error")
"""What a GPU may forgive on a lucky day."""
SYMPTOMS = ("wrong-output", "unwritten-output")
DEBUG_SLOWDOWN = 20


class Outcome(Struct, frozen=True):
    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    comparison: Comparison = Comparison()
    execution: Execution = Execution(False)
    """Without its outputs."""
    backends: tuple[str, ...] = ()
    unchecked: Unchecked | None = None
    speed: SpeedRatio | None = None
    speed_share: float | None = None


class Trial:
    def __init__(self, assignment: Assignment, machine: Machine, samples: Samples, code: Code) -> None:
        self.assignment, self.machine, self.samples, self.code = assignment, machine, samples, code
        self._budget = Budget()
        self.is_beyond_gpu = False
        """An old GPU, or its compiler, has failed this code where the emulator found no fault."""
        self._proven: dict[tuple[object, ...], tuple[Finding, ...]] = {}

    def run(self, case: Case, profile: bool = False, afresh: bool = False) -> Outcome:
        """`profile` always emulates. `afresh` only emulates, and reuses no earlier case's messages."""
        runnable = self.code.runnable(case.part, case.defines)
        build = runnable.build
        if runnable.left_open:
            return Outcome("unchecked", build.findings, unchecked=runnable.left_open)
        if errors(build.findings):
            return Outcome("failed", build.findings)
        # Counters exist only on the emulator, so a case that needs them is emulated whatever the backend.
        needs_counters = profile or bool(case.require)
        emulate = not case.gpu_only and (needs_counters or "emulator" in self.machine.backend_names)
        outcome = Outcome("unchecked", unchecked="unsupported")
        if emulate and not _unsupported(build.findings):
            outcome = self._emulate(case, self.samples.get(case), profile, afresh)
        # What a GPU makes of faulty code on the day must not change the grade.
        if self.machine.gpu and outcome.verdict in ("passed", "unchecked") and not afresh:
            outcome = self._with_gpu(case, outcome, needs_counters)
        lean = replace(outcome.execution, outputs={}, files={}, stdout=outcome.execution.stdout[:4096])
        return replace(outcome, findings=_joined(build.findings, outcome.findings), execution=lean)

    def job(self, case: Case, sample: Sample, purpose: Purpose = "emulator") -> Job:
        part = self.assignment.parts[case.part]
        runnable = self.code.runnable(case.part, case.defines, purpose)
        program = part.program
        call = (
            program_call(program, case, sample)
            if program
            else call_of(part, case, sample.start, runnable.symbol)
        )
        slowdown = DEBUG_SLOWDOWN if purpose == "debug" else 1
        seconds = self._budget.seconds(evaluate(part.seconds, case.values), sample)
        instructions = self._budget.instructions(sample) * slowdown
        printed, launches = self._budget.printed(), self._budget.launches()
        return Job(runnable.build, call, instructions, seconds, most_printed=printed, most_launches=launches)

    def unoptimised(self, case: Case) -> Execution | None:
        """A profile of the -G build, which makes every access that the source does."""
        job = replace(self.job(case, self.samples.get(case), "debug"), profile=True)
        execution = self._emulate_if_built(job)
        return execution if execution.finished else None

    def counters(self, case: Case, execution: Execution) -> dict[str, Any]:
        names = (array.name for array in arrays(self.assignment.parts[case.part]))
        return {**metrics.namespace(execution.launches, execution.host, names), **case.values}

    def compare(self, case: Case, sample: Sample, execution: Execution) -> Comparison:
        if not execution.finished:
            return Comparison()
        sandbox = self.machine.options.sandbox
        if self.assignment.parts[case.part].program:
            return ProgramJudge(self.assignment, case, sample, execution, sandbox).judge()
        return compare_outputs(self.assignment, case, sample, execution.outputs, sandbox)

    def gpu_may_be_at_fault(self, findings: Iterable[Finding]) -> bool:
        """For a failure that the emulator cannot settle. An older GPU is also smaller and slower."""
        is_too_much = any(found.kind in ("launch-error", "timeout") for found in findings)
        return self.is_beyond_gpu or (self.machine.gpu_is_older and is_too_much)

    def gpu_note(self, found: Finding) -> Finding:
        """Tells of a failure on the GPU without holding it against the code."""
        gpu = self.machine.gpu
        assert gpu
        return Finding(
            "unsupported",
            f"this machine's {gpu.name} ({gpu.arch}) could not run the code: {found.message}",
            "warning",
            found.file,
            found.line,
            hint="The GPU or its driver may be too old for it, so it is graded as on a machine with no GPU.",
            topic="old GPU",
        )

    def _with_gpu(self, case: Case, emulated: Outcome, needs_counters: bool) -> Outcome:
        build = self.code.runnable(case.part, case.defines, "gpu").build
        if build.gpu_binary and not errors(build.findings):
            real = self._on_gpu(case, self.samples.get(case))
            failure = (errors(real.findings) or [*real.findings]) if real.verdict == "failed" else []
            self.is_beyond_gpu |= bool(failure) and self.machine.gpu_is_older and not case.gpu_only
            if not (failure and self.gpu_may_be_at_fault(real.findings)):
                return _both(emulated, real, needs_counters)
        elif self.machine.gpu_workshop:
            failure, self.is_beyond_gpu = errors(build.findings), True
        else:
            return emulated
        findings = (*emulated.findings, *map(self.gpu_note, failure[:1]))
        return replace(
            emulated, findings=findings, unchecked="gpu-only" if case.gpu_only else emulated.unchecked
        )

    def _on_gpu(self, case: Case, sample: Sample) -> Outcome:
        execution = self.machine.run(self.job(case, sample, "gpu"), on_gpu=True)
        self._budget.record(sample, execution)
        comparison = self.compare(case, sample, execution)
        findings = self._weighed([*execution.findings, *comparison.findings])
        return _concluded(Outcome("passed", findings, comparison, execution, ("gpu",)))

    def _emulate(self, case: Case, sample: Sample, profile: bool, afresh: bool) -> Outcome:
        used = {name for rule in case.require for name in names_in(rule.that)}
        job = replace(self.job(case, sample), profile=profile or not used.isdisjoint(metrics.PER_ELEMENT))
        execution = self.machine.run(job, on_gpu=False)
        self._budget.record(sample, execution)
        comparison = self.compare(case, sample, execution)
        observed = self._confirmed(case, sample, execution.findings, afresh)
        findings = self._weighed([*observed, *comparison.findings])
        right = execution.finished and not errors(self._weighed(comparison.findings))
        counted = execution
        if not right and any(found.kind in HAZARDS for found in execution.findings):
            counted = self.machine.run(replace(job, lucky=True), on_gpu=False)
            if counted.finished:
                self._budget.record(sample, counted)
            right = counted.finished and not errors(
                self._weighed(self.compare(case, sample, counted).findings)
            )
            if right or _holds_poison(comparison):
                findings = self._blame_unset_reads(findings)
        if right:
            findings += self._weighed(self._unmet(case, counted))
        outcome = _concluded(
            Outcome("passed", findings, comparison, counted if right else execution, ("emulator",))
        )
        faults = {found.kind for found in errors(findings)}
        forgivable = faults <= {*HAZARDS, *SYMPTOMS, "crash", "timeout", "input-modified", "output-format"}
        modifies = "input-modified" in faults and any(it.kind == "input-modified" for it in counted.findings)
        is_lucky = (
            outcome.verdict == "failed" and right and forgivable and not modifies and faults & set(HAZARDS)
        )
        return replace(outcome, verdict="lucky") if is_lucky else outcome

    def _confirmed(
        self, case: Case, sample: Sample, findings: tuple[Finding, ...], afresh: bool
    ) -> tuple[Finding, ...]:
        """What a -G build has proven once on this code is not proven again on larger cases."""
        if not wants_confirming(findings):
            return findings
        suspects = {(found.cause, found.severity) for found in findings if wants_confirming([found])}
        key = (case.part, *case.defines.items(), frozenset(suspects))
        if key in self._proven and not afresh:
            return confirm(findings, self._proven[key], debug_finished=True)
        job = self.job(case, sample, "debug")
        debug = self._emulate_if_built(job)
        unproven = {(cause[0], severity) for cause, severity in suspects if cause[0] in NEEDS_PROOF}
        if unproven <= {(found.kind, found.severity) for found in debug.findings}:
            self._proven[key] = debug.findings
        return confirm(findings, debug.findings, debug.finished)

    def _emulate_if_built(self, job: Job) -> Execution:
        is_built = not errors(job.build.findings) and not _unsupported(job.build.findings)
        return self.machine.run(job, on_gpu=False) if is_built else Execution(False)

    def _weighed(self, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        chosen = self.assignment.spec.severity
        return tuple(replace(found, severity=chosen.get(found.kind, found.severity)) for found in findings)

    def _blame_unset_reads(self, findings: Sequence[Finding]) -> tuple[Finding, ...]:
        raised = (replace(it, severity="error") if it.kind == "uninitialized-read" else it for it in findings)
        return self._weighed(raised)

    def _unmet(self, case: Case, execution: Execution) -> list[Finding]:
        names = self.counters(case, execution) if case.require else {}
        unmet = []
        for rule in case.require:
            try:
                message = None if evaluate(rule.that, names) else fill(rule.message, names)
            except ExpressionError as error:
                if not isinstance(error.__cause__, ZeroDivisionError):
                    raise
                message = f"the code did none of the work that this rule measures: {rule.that}"
            if message is not None:
                unmet.append(Finding("requirement", message, hint=rule.hint, topic=rule.that))
        return unmet


def _unsupported(findings: Iterable[Finding]) -> bool:
    return any(found.kind == "unsupported" for found in findings)


def _joined(built: tuple[Finding, ...], observed: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """A line that replaces a define is the cause of an unmet rule about that define, so the two are one."""
    overrides = {found.topic: found for found in built if found.kind == "requirement"}

    def placed(found: Finding) -> Finding:
        about = re.findall(r"\w+", found.topic) if found.kind == "requirement" else []
        cause = next((overrides[name] for name in about if name in overrides), None)
        return replace(found, file=cause.file, line=cause.line, topic=cause.topic) if cause else found

    return built + tuple(map(placed, observed))


def _holds_poison(comparison: Comparison) -> bool:
    return any((it.actual != it.actual).any() or it.actual.dtype.kind != "f" for it in comparison.mismatches)


def _concluded(outcome: Outcome) -> Outcome:
    stopped_by_grader = _unsupported(outcome.findings) and not outcome.execution.finished
    if errors(outcome.findings) and not stopped_by_grader:
        return replace(outcome, verdict="failed")
    if _unsupported(outcome.findings):
        return replace(outcome, verdict="unchecked", unchecked="unsupported")
    return outcome if outcome.execution.finished else replace(outcome, verdict="failed")


def _both(emulated: Outcome, real: Outcome, needs_counters: bool) -> Outcome:
    """A case must pass on both backends. The GPU settles what was not emulated, except its method."""
    backends = emulated.backends + real.backends
    if emulated.verdict == "passed":
        if real.verdict != "failed":
            return replace(emulated, backends=backends)
        on_gpu = tuple(replace(it, message=f"on the GPU only: {it.message}") for it in real.findings)
        return replace(real, findings=emulated.findings + on_gpu, backends=backends)
    if real.verdict == "passed" and (needs_counters or errors(emulated.findings)):
        return replace(emulated, backends=backends)
    lowered = tuple(
        replace(it, severity="warning") if it.kind == "unsupported" else it for it in emulated.findings
    )
    return replace(real, findings=lowered + real.findings, backends=backends)
