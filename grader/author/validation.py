"""Proves that an assignment tells right from wrong."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.author import proofs
from grader.author.examples import examples_of, surprises
from grader.author.mutants import Mutant, mutants_of
from grader.author.packing import HANDOUT, own_folder
from grader.author.parallel import in_parallel
from grader.errors import ExitStatus, UsageError
from grader.intake import Submission, read_submission
from grader.judge.options import Options
from grader.result.model import Result
from grader.result.scoring import exit_status
from grader.spec.assignment import Assignment
from grader.spec.document import Document

HARMLESS_FILE = "harmless.yaml"
SHORTCUT_SHARE = 0.25
"""A shortcut may be right in a few tiny cases, as a copy is for the transpose of one row."""
TIGHT_MARGIN = 0.5


class Verdict(Struct, frozen=True):
    state: Literal["ok", "note", "FAIL", "open"]
    """`open` when this machine cannot tell."""
    subject: str
    text: str
    details: tuple[str, ...] = ()


class Validation:
    def __init__(self, assignment: Assignment, options: Options, workers: int) -> None:
        self._folder, self._workers = own_folder(assignment), workers
        self._options = replace(options, explain=False, timings=False, control=False)
        self._assignment, spec = assignment, assignment.spec
        self._solution = assignment.files_in(spec.solution) if spec.solution else {}
        self._harmless = _read_harmless(self._folder / HARMLESS_FILE)
        groups = [replace(group, hidden=False) for group in spec.groups]
        self._whole = replace(assignment, spec=replace(spec, groups=groups))
        quick = [group for group in groups if group.runs_anywhere]
        self._quick = replace(assignment, spec=replace(spec, groups=quick))

    def verdicts(self, seeds: int, mutate: bool) -> Iterator[Verdict]:
        yield self._handout()
        if not self._quick.spec.groups:
            yield Verdict("FAIL", "groups", "all need a GPU or --slow. Add one with small cases")
            return
        yield (reference := self._reference())
        if reference.state != "ok":
            return
        yield (solution := self._model_solution(seeds))
        yield self._starter()
        yield self._shortcuts()
        yield self._examples()
        if mutate and solution.state in ("ok", "note"):
            yield self._mutants()

    def _handout(self) -> Verdict:
        """It catches the handout of the assignment that this one was copied from."""
        if not (self._folder / HANDOUT).is_file():
            return Verdict("note", "handout", f"there is no {HANDOUT}")
        text = (self._folder / HANDOUT).read_text("utf-8", errors="replace")
        wanted = dict.fromkeys(name for part in self._assignment.parts.values() for name in part.files)
        if unnamed := [name for name in wanted if name not in text]:
            return Verdict("note", "handout", f"{HANDOUT} never names {', '.join(unnamed)}")
        return Verdict("ok", "handout", "it names the files to hand in")

    def _reference(self) -> Verdict:
        try:
            found = proofs.check_reference(self._quick, self._options)
        except UsageError as error:
            if not str(error).startswith(("the reference", "the assignment's reference")):
                raise
            advice = "The fault may also lie in the spec's shapes, data, defines or launch."
            return Verdict("FAIL", "reference", str(error), (advice,))
        if found.problem:
            return Verdict("FAIL", "reference", found.problem)
        return Verdict("ok", "reference", f"clean, finite and repeatable in {found.cases} cases")

    def _model_solution(self, seeds: int) -> Verdict:
        if not self._solution:
            return Verdict("FAIL", "solution", "there is none. Name its file or folder under `solution`")
        solution = Submission(files=self._solution)
        jobs = [
            partial(
                proofs.grade,
                self._quick if seed else self._whole,
                replace(self._options, seed=seed),
                solution,
            )
            for seed in range(seeds)
        ]
        results = []
        for result in in_parallel(jobs, self._workers):
            if (status := exit_status(result)) != ExitStatus.PASSED:
                text = f"it scores {_points(result)} with --seed {result.run.seed}"
                return Verdict(
                    "FAIL" if status == ExitStatus.FELL_SHORT else "open", "solution", text, _why(result)
                )
            results.append(result)
        worst = max(case.error or 0 for it in results for group in it.groups for case in group.cases)
        margin = f"its largest error is {worst:.1%} of the tolerance" if worst else "its values are exact"
        notes = [f"not run here: {it.name}" for it in results[0].groups if it.unchecked == "gpu-only"]
        notes += _why(results[0])
        if worst > TIGHT_MARGIN:
            notes.append(
                "a right answer that sums in another order may fail. Set `terms` or a wider `tolerance`"
            )
        text = f"full marks with {seeds} seed{'s' * (seeds > 1)}; {margin}"
        return Verdict("note" if worst > TIGHT_MARGIN else "ok", "solution", text, tuple(notes))

    def _starter(self) -> Verdict:
        files = self._assignment.files_in(self._assignment.spec.starter)
        if not files:
            return Verdict("note", "starter", "there is none")
        result = proofs.grade(self._quick, self._options, Submission(files=files))
        if exit_status(result) != ExitStatus.FELL_SHORT:
            return Verdict("FAIL", "starter", f"it does not fail: it scores {_points(result)}")
        unbuilt = ("missing-file", "compile-error", "wrong-signature")
        notes = tuple(proofs.describe(it) for it in result.findings if it.kind in unbuilt)
        return Verdict(
            "note" if notes or result.score else "ok", "starter", f"it scores {_points(result)}", notes
        )

    def _shortcuts(self) -> Verdict:
        scores = proofs.shortcut_scores(self._quick, self._options)
        allowed = SHORTCUT_SHARE * sum(group.points for group in self._quick.spec.groups)
        text = "points for " + ", ".join(f"{name}: {points:.3g}" for name, points in scores.items())
        if max(scores.values()) > allowed:
            advice = f"none may pass {allowed:g}. Use larger cases, livelier data or a tighter tolerance"
            return Verdict("FAIL", "shortcuts", text, (advice,))
        return Verdict("ok", "shortcuts", text)

    def _examples(self) -> Verdict:
        examples = examples_of(self._assignment)
        if not examples:
            named = self._assignment.spec.examples
            if named and not (self._folder / named).is_dir():
                return Verdict("FAIL", "examples", f"there is no folder {named}. Make it, or remove the key")
            return Verdict("note", "examples", "there are none. Each is a folder with an expected.yaml")
        public = {group.name for group in self._assignment.spec.groups if not group.hidden}
        groups = [group for group in self._quick.spec.groups if group.name in public]
        assignment = replace(self._quick, spec=replace(self._quick.spec, groups=groups))
        jobs = [
            partial(proofs.grade, assignment, self._options, read_submission(it.folder)) for it in examples
        ]
        wrong = tuple(
            f"{example.folder.name}: {'; '.join(found)}"
            for example, result in zip(examples, in_parallel(jobs, self._workers), strict=True)
            if (found := surprises(assignment, example.expected, result))
        )
        text = f"{len(examples) - len(wrong)} of {len(examples)} get their expected verdicts"
        return Verdict("FAIL" if wrong else "ok", "examples", text, wrong)

    def _mutants(self) -> Verdict:
        mutants = mutants_of(self._solution)
        jobs = [
            partial(
                proofs.fate_of, self._quick, self._options, self._solution | {it.file: it.source}, it.file
            )
            for it in mutants
        ]
        fates = list(zip(mutants, in_parallel(jobs, self._workers), strict=True))
        survivors = [mutant for mutant, fate in fates if fate == "survived"]
        unexplained = [mutant for mutant in survivors if mutant.name not in self._harmless]
        details = [
            self._place(it, "harmless" if it.name in self._harmless else "SURVIVES") for it in survivors
        ]
        details += [self._place(it, fate) for it, fate in fates if fate not in ("survived", "caught")]
        stale = self._harmless.keys() - {mutant.name for mutant in survivors}
        details += [
            f"no longer survives, so take it out of {HARMLESS_FILE}: {name}" for name in sorted(stale)
        ]
        if unexplained:
            details.append(
                f"Add a case that fails each survivor, or say in {HARMLESS_FILE} why it does no harm:"
            )
            details += [f'  "{mutant.name}": REASON' for mutant in unexplained]
        caught = sum(fate == "caught" for _, fate in fates)
        text = f"{caught} of {len(mutants)} caught, {len(survivors)} with full marks"
        return Verdict("FAIL" if unexplained else "note" if stale else "ok", "mutants", text, tuple(details))

    def _place(self, mutant: Mutant, fate: str) -> str:
        return f"{mutant.file}:{mutant.line}: {fate}: {mutant.name}"


def _read_harmless(path: Path) -> dict[str, str]:
    lines = path.read_bytes().splitlines() if path.is_file() else []
    if not any(line.strip() and not line.strip().startswith(b"#") for line in lines):
        return {}
    reasons = Document(str(path), path.read_bytes()).data
    if not isinstance(reasons, dict):
        raise UsageError(f'{path} should hold lines of `"mutant": reason`, as `grader validate` prints them')
    for name, reason in reasons.items():
        if not isinstance(reason, str) or reason.strip() in ("", "REASON"):
            raise UsageError(f"{path}: say why `{name}` does no harm")
    return {str(name): reason for name, reason in reasons.items()}


def _points(result: Result) -> str:
    return f"{result.score:g} of {result.max_score - result.unchecked_points:g}"


def _why(result: Result) -> tuple[str, ...]:
    return tuple(
        f"{proofs.describe(it)}{it.smallest and f' (at {it.smallest})'}" for it in result.findings[:3]
    )
