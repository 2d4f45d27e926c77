"""Takes one submission through the whole rubric."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader import cache
from grader.backends.records import Execution
from grader.cases.plan import Case, case_at
from grader.findings import Finding
from grader.intake import ChosenFiles, Submission
from grader.judge.causes import Causes, Key
from grader.judge.code import Code, choose
from grader.judge.explain import explain, profile
from grader.judge.options import DEFAULT_SEED
from grader.judge.precedent import is_fit_for_sweeps, settled_by, with_known_hang
from grader.judge.questions import ANSWERS_FILE, Answers, work_out
from grader.judge.stopwatch import race_baseline
from grader.judge.sweeps import run_sweep
from grader.judge.trial import Outcome, Trial
from grader.result.model import (
    WHY_UNCHECKED,
    Answer,
    CaseResult,
    GroupResult,
    Profile,
    Provenance,
    Result,
)
from grader.spec.expressions import ExpressionError
from grader.spec.models import Group, Question
from grader.spec.rubric_rules import is_measured

if TYPE_CHECKING:
    from grader.judge.grading import Judge

PRINTED_CHARACTERS = 600


class Entry(Struct, frozen=True):
    """A case's outcome, with the keys of its causes."""

    label: str
    outcome: Outcome
    keys: list[Key]
    obstacle: str = ""
    """What kept it from being checked, if anybody may be told."""


class Marking:
    def __init__(self, judge: "Judge", code: Code, submission: Submission) -> None:
        self._judge, self._spec, self._options = judge, judge.assignment.spec, judge.options
        self._trial = Trial(judge.assignment, judge.machine, judge.samples, code)
        self._answers = Answers(judge.assignment, submission) if self._spec.questions else None
        self._submission = submission
        self._causes = Causes()
        self._ran: list[tuple[Case, Outcome]] = []

    def result(self, run: Provenance) -> Result:
        groups = [group for group in self._spec.groups if group.name in self._judge.plan]
        entries = self._run_public([group for group in groups if not group.hidden])
        questions = self._spec.questions if self._options.only is None else []
        answered = [(question, *self._answer(question)) for question in questions]
        profiles: list[Profile] = []
        if self._options.explain:
            explain(self._trial, self._causes, self._ran, shrink=self._options.only is None)
            profiles = self._profiles()
        sweeps = self._spec.sweeps if self._options.only is None else []
        timings = [
            run_sweep(self._trial, it, is_fit_for_sweeps(self._of_the_same_code(it.part))) for it in sweeps
        ]
        # Last, so that code which remembers a hidden case has no public one left to print it in.
        entries |= {group.name: self._run_hidden(group) for group in groups if group.hidden}
        order = self._causes.ordered()
        rubric = [self._line(group.name, entries[group.name], order, group) for group in groups]
        for question, entry, answer in answered:
            rubric.append(replace(self._line(question.name, [entry], order), answer=answer))
        seed = () if self._options.seed == DEFAULT_SEED else ("--seed", str(self._options.seed))
        answers = {ANSWERS_FILE: self._answers.text} if self._answers and self._answers.text else {}
        return Result(
            title=self._spec.title,
            findings=tuple(self._causes.cause(key, seed) for key in order),
            groups=tuple(rubric),
            metrics=tuple(profiles),
            timings=tuple(timings),
            sources=self._trial.code.sources | answers,
            run=run,
        )

    def _run_public(self, groups: list[Group]) -> dict[str, list[Entry]]:
        """Smallest first, so that the first message about a cause is the simplest."""
        planned = {group.name: self._judge.plan[group.name] for group in groups}
        distinct = {_identity(case): case for cases in planned.values() for case in cases}
        done: dict[bytes, Entry] = {}
        for identity, case in sorted(distinct.items(), key=lambda item: (item[1].gpu_only, item[1].size)):
            outcome = self._run(case)
            keys = self._causes.add(outcome.findings, case, outcome)
            done[identity] = Entry(case.label, _lean(outcome), keys, _obstacle(outcome))
            self._ran.append((case, _lean(outcome)))
        entries = {name: [done[_identity(case)] for case in cases] for name, cases in planned.items()}
        for group in groups:
            for position, case in enumerate(planned[group.name] if group.speed else []):
                entry = entries[group.name][position]
                timed = self._timed(group, case, entry.outcome)
                keys = self._causes.add(timed.findings[len(entry.outcome.findings) :], case, timed)
                entries[group.name][position] = replace(entry, outcome=timed, keys=entry.keys + keys)
        return entries

    def _run(self, case: Case) -> Outcome:
        if case.gpu_only:
            settled = settled_by(self._of_the_same_code(case.part), case)
            return settled or self._trial.run(replace(case, require=()))
        outcome, program = self._trial.run(case), self._judge.assignment.parts[case.part].program
        if program and program.watch:
            return with_known_hang(self._of_the_same_code(program.watch), outcome)
        return outcome

    def _of_the_same_code(self, part_name: str | None) -> list[tuple[Case, Outcome]]:
        assignment = self._judge.assignment

        def way_in(name: str) -> object:
            part = assignment.parts[name]
            return part.files, part.kernel or part.function

        wanted = way_in(assignment.part_name(part_name))
        return [(case, outcome) for case, outcome in self._ran if way_in(case.part) == wanted]

    def _timed(self, group: Group, case: Case, outcome: Outcome) -> Outcome:
        if group.speed is None:
            return outcome
        if outcome.verdict != "passed":
            return replace(outcome, speed_share=0.0)
        if any(it.verdict in ("failed", "lucky") for _, it in self._of_the_same_code(case.part)):
            found = Finding("requirement", "speed earns points only once every case is right", topic="speed")
            return replace(outcome, verdict="failed", findings=(*outcome.findings, found))
        return race_baseline(self._trial, case, group.speed, outcome)

    def _run_hidden(self, group: Group) -> list[Entry]:
        """The entries are sorted by verdict, so that even their order says nothing of their shapes."""
        entries = []
        for case in self._judge.plan[group.name]:
            outcome = self._timed(group, case, self._run(case))
            # Findings of a build hold nothing of any case.
            is_secret = outcome.backends or case.defines != self._judge.assignment.parts[case.part].defines
            keys = (
                self._causes.add_hidden(outcome.findings)
                if is_secret
                else self._causes.add(outcome.findings, None, None)
            )
            entries.append(
                Entry(
                    "hidden case",
                    Outcome(outcome.verdict, unchecked=outcome.unchecked, speed_share=outcome.speed_share),
                    keys,
                    "" if is_secret else _obstacle(outcome),
                )
            )
        return sorted(entries, key=lambda entry: (entry.outcome.verdict, str(entry.keys)))

    @cached_property
    def _answers_file(self) -> ChosenFiles:
        return choose(self._judge.assignment, self._submission, [], optional=[ANSWERS_FILE])

    def _answer(self, question: Question) -> tuple[Entry, Answer]:
        answers = self._answers
        assert answers
        if question.answer is None:
            return Entry(question.name, Outcome("unchecked", unchecked="manual"), []), answers.answer(
                question
            )
        if why := self._answers_file.left_open:
            outcome = Outcome("unchecked", self._answers_file.findings, unchecked=why)
            return Entry(question.name, outcome, [], _obstacle(outcome)), answers.answer(question)
        if is_measured(question):
            case = case_at(self._judge.assignment, question.part, question.at, self._options.seed)
            measured = self._trial.run(case, profile=True)
            if measured.verdict == "unchecked":
                return Entry(question.name, _lean(measured), [], _obstacle(measured)), answers.answer(
                    question
                )
            working, found = self._check_measured(answers, question, case, measured)
        else:
            working, right = work_out(question, {})
            found = answers.check(question, right)
        keys = self._causes.add((found,), None, None) if found else []
        outcome = Outcome("failed" if found else "passed")
        return Entry(question.name, outcome, keys), answers.answer(question, working)

    def _check_measured(
        self, answers: Answers, question: Question, case: Case, measured: Outcome
    ) -> tuple[dict[str, float], Finding | None]:
        """A student counts what the source says, and the optimiser may have removed some of that."""

        def check(execution: Execution | None) -> tuple[dict[str, float], Finding | None]:
            if execution:
                with suppress(ExpressionError):
                    working, right = work_out(question, self._trial.counters(case, execution))
                    return working, answers.check(question, right)
            why = f"the answer to `{question.name}` is measured from the code, which must work first"
            return {}, answers.wrong(question, why)

        if measured.verdict == "failed":
            return check(None)
        working, found = check(measured.execution)
        if found and answers.answer(question).given:
            as_written = check(self._trial.unoptimised(case))
            if as_written[1] is None:
                return as_written
        return working, found

    def _profiles(self) -> list[Profile]:
        """For each part, its largest case among those that went best with the part's own settings."""
        chosen: dict[str, tuple[tuple[object, ...], Case]] = {}
        for case, outcome in self._ran:
            if outcome.execution.launches and outcome.execution.finished:
                rank = (outcome.verdict != "failed", not case.variant, case.whole_tiles, case.size)
                if case.part not in chosen or rank > chosen[case.part][0]:
                    chosen[case.part] = (rank, case)
        parts = self._judge.assignment.parts
        cases = [case for name, (_, case) in chosen.items() if not parts[name].program or len(chosen) == 1]
        measured = ((case, profile(self._trial, case)) for case in cases)
        return [replace(found, model=self._model_metrics(case)) for case, found in measured if found]

    def _model_metrics(self, case: Case) -> dict[str, float]:
        assignment, machine = self._judge.assignment, self._judge.machine
        files = assignment.files_in(self._spec.solution) if self._spec.solution else {}
        if not files:
            return {}
        folder = cache.entry("models", assignment.fingerprint, machine.workshop.toolchain, case)
        if not folder.is_dir():
            machine.release()
            code = Code(assignment, machine, Submission(files=files))
            found = profile(Trial(assignment, machine, self._judge.samples, code), case)
            machine.release()
            with cache.publishing(folder) as draft:
                (draft / "metrics.json").write_bytes(msgspec.json.encode(found.metrics if found else {}))
        return msgspec.json.decode((folder / "metrics.json").read_bytes(), type=dict[str, float])

    def _line(
        self, name: str, entries: list[Entry], order: list[Key], group: Group | None = None
    ) -> GroupResult:
        reasons = (entry.outcome.unchecked for entry in entries if entry.outcome.verdict == "unchecked")
        unchecked = (group and self._judge.left_out(group)) or next(reasons, None)
        note = WHY_UNCHECKED[unchecked] if unchecked else ""
        obstacles = (it.obstacle for it in entries if it.obstacle and it.outcome.unchecked == unchecked)
        if obstacle := next(obstacles, None):
            note = f"{note.removesuffix('.')}: {obstacle}."
        if self._judge.assignment.pack and unchecked in ("gpu-only", "opt-in"):
            note = "It runs only when the instructor grades."
        return GroupResult(
            name,
            tuple(_case_result(entry, order) for entry in entries),
            unchecked=unchecked,
            note=f"{note} {group.opt_in}" if group and unchecked == "opt-in" else note,
            hidden=bool(group and group.hidden),
        )


def _obstacle(outcome: Outcome) -> str:
    """The finding behind a reason for leaving points open has that reason as its kind or its topic."""
    return next((it.message for it in outcome.findings if outcome.unchecked in (it.kind, it.topic)), "")


def _identity(case: Case) -> bytes:
    return msgspec.msgpack.encode(case)


def _lean(outcome: Outcome) -> Outcome:
    """Without the wrong arrays, which only each cause's smallest case keeps."""
    return replace(outcome, comparison=replace(outcome.comparison, mismatches=()))


def _case_result(entry: Entry, order: list[Key]) -> CaseResult:
    outcome = entry.outcome
    printed = outcome.execution.stdout + outcome.execution.stderr if outcome.verdict != "passed" else b""
    error = outcome.comparison.error
    return CaseResult(
        entry.label,
        outcome.verdict,
        causes=tuple(sorted(map(order.index, entry.keys))),
        backends=outcome.backends,
        error=None if error is None else float(f"{error:.3g}"),
        printed=printed[:PRINTED_CHARACTERS].decode(errors="replace"),
        speed=outcome.speed,
        speed_share=outcome.speed_share,
    )
