"""The experiments that `grader validate` runs. Each stands alone, so that it can have its own process."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, override

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader.backends.emulator.confirm import NEEDS_PROOF
from grader.backends.records import Values
from grader.cases.plan import Case
from grader.findings import Finding, errors
from grader.intake import Submission
from grader.judge.code import Code
from grader.judge.compare import compare_outputs
from grader.judge.grading import Judge
from grader.judge.options import Options
from grader.judge.reference import References
from grader.judge.samples import Sample, Samples
from grader.judge.trial import Trial
from grader.result.model import CaseResult, GroupResult, Provenance, Result
from grader.result.scoring import score
from grader.sandbox import Sandbox
from grader.spec.assignment import Assignment
from grader.spec.parts import arrays

Fate = Literal["caught", "survived", "does not compile", "unchecked"]
Guess = Callable[[Sample, Values], Values | None]


def grade(assignment: Assignment, options: Options, submission: Submission) -> Result:
    with Judge(assignment, options) as judge:
        return judge.grade(submission)


def _cases(judge: Judge) -> list[Case]:
    """Those with the usual defines first, and then the smallest, since each other define costs a build."""
    cases = {repr(case): case for cases in judge.plan.values() for case in cases}.values()
    parts = judge.assignment.parts
    return sorted(cases, key=lambda case: (case.defines != parts[case.part].defines, case.size))


def describe(found: Finding) -> str:
    return f"{f'{found.file}:{found.line}: ' if found.line else ''}{found.kind}: {found.message}"


class ReferenceCheck(Struct, frozen=True):
    cases: int
    problem: str = ""


class _StartingAtZero(Samples):
    """A reference may count on its outputs starting as zeros."""

    @override
    def get(self, case: Case) -> Sample:
        sample = super().get(case)
        zeros = {name: np.zeros_like(values) for name, values in sample.expected.items()}
        return replace(sample, start=zeros | sample.start)


def check_reference(assignment: Assignment, options: Options) -> ReferenceCheck:
    """Holds it to all that a student's code is held to, and runs it again with its warps in another order."""
    with Judge(assignment, options) as judge:
        references = References(assignment, judge.machine)
        samples = _StartingAtZero(assignment, references)
        cases = [case for case in _cases(judge) if samples.get(case).expected]
        for case in cases:
            part, code = references.code(case.part)
            trial = Trial(replace(assignment, parts={case.part: part}), judge.machine, samples, code)
            if problem := _reference_problem(trial, replace(case, require=(), memory=None)):
                return ReferenceCheck(len(cases), f"at {case.label}, {problem}")
    return ReferenceCheck(len(cases))


def _reference_problem(trial: Trial, case: Case) -> str:
    sample = trial.samples.get(case)
    for name, values in sample.expected.items():
        if not np.isfinite(values).all():
            return f"{name} is not finite. Narrow the inputs' `data`"
    outcome = trial.run(case)
    findings = [it for it in outcome.findings if it.severity == "error" or it.kind == "uninitialized-read"]
    if findings := [it for it in findings if it.kind != "unsupported"]:
        return describe(findings[0])
    if "emulator" in outcome.backends:
        again = trial.machine.run(replace(trial.job(case, sample), lucky=True), on_gpu=False)
        if differences := trial.compare(case, sample, again).findings:
            return f"its output depends on the order in which warps run: {differences[0].message}"
    return ""


def shortcut_scores(assignment: Assignment, options: Options) -> dict[str, float]:
    """The most that each output made without any work could earn, were it to meet every rule about method."""
    with Judge(assignment, options) as judge:
        samples = {name: [(case, judge.samples.get(case)) for case in it] for name, it in judge.plan.items()}
    everything = [pair for pairs in samples.values() for pair in pairs]
    nobody = Provenance("", "", "", "", 0, "", ())
    scores = {}
    for title, guess in _guesses(assignment, everything):
        groups = tuple(
            GroupResult(
                name, tuple(_try(assignment, case, sample, guess, options.sandbox) for case, sample in pairs)
            )
            for name, pairs in samples.items()
        )
        scores[title] = score(Result(title="", groups=groups, run=nobody), assignment.spec).score
    return scores


def _guesses(assignment: Assignment, pairs: list[tuple[Case, Sample]]) -> Iterator[tuple[str, Guess]]:
    yield "zeros", lambda _, expected: np.zeros_like(expected)
    # A value that only one shape gives could not be guessed.
    firsts = {
        (str(case.shape), it.item(0)) for case, sample in pairs for it in sample.expected.values() if it.size
    }
    counts = Counter(value for _, value in sorted(firsts))
    likeliest = next((value for value, count in counts.most_common() if value and count > 1), 1)
    yield "a constant", lambda _, expected: np.full(expected.shape, likeliest).astype(expected.dtype)
    inputs = (
        it for part in assignment.parts.values() for it in arrays(part) if it.role in ("input", "inout")
    )
    for name in dict.fromkeys(array.name for array in inputs):
        yield f"a copy of {name}", _copy_of(name)


def _copy_of(name: str) -> Guess:
    return lambda sample, expected: (
        np.resize(sample.start[name], expected.shape).astype(expected.dtype) if name in sample.start else None
    )


def _try(assignment: Assignment, case: Case, sample: Sample, guess: Guess, sandbox: Sandbox) -> CaseResult:
    with np.errstate(all="ignore"):
        guessed = {name: guess(sample, expected) for name, expected in sample.expected.items()}
    outputs = {name: values for name, values in guessed.items() if values is not None}
    passes = outputs and not compare_outputs(assignment, case, sample, outputs, sandbox).findings
    return CaseResult(case.label, "passed" if passes else "failed")


class _HastyTrial(Trial):
    """Passes over races and unset reads, whose proof costs a build that most mutants fail without."""

    passed_over = False

    @override
    def _confirmed(
        self, case: Case, sample: Sample, findings: tuple[Finding, ...], afresh: bool
    ) -> tuple[Finding, ...]:
        certain = tuple(found for found in findings if found.kind not in NEEDS_PROOF)
        self.passed_over = certain != findings
        return certain


def fate_of(assignment: Assignment, options: Options, files: Mapping[str, bytes], changed: str) -> Fate:
    """Stops at the first case that fails, and builds only what it gets to."""
    with Judge(assignment, options) as judge:
        code = Code(assignment, judge.machine, Submission(files=dict(files)))
        hasty = _HastyTrial(assignment, judge.machine, judge.samples, code)
        thorough = Trial(assignment, judge.machine, judge.samples, code)
        cases = [it for it in _cases(judge) if changed in code.selections[it.part].origins.values()]
        fate: Fate = "survived" if cases else "unchecked"
        for case in cases:
            if errors(code.runnable(case.part, case.defines).build.findings):
                return "does not compile"
            verdict = hasty.run(case).verdict
            if verdict == "passed" and hasty.passed_over:
                verdict = thorough.run(case).verdict
            if verdict in ("failed", "lucky"):
                return "caught"
            fate = "unchecked" if verdict == "unchecked" else fate
        return fate
