"""Reads `answers.yaml`, and checks numeric answers against the spec's formulas."""

import fnmatch
import math
import re
from collections.abc import Mapping
from typing import Any

import yaml

from grader.errors import UsageError
from grader.findings import Finding
from grader.intake import Submission
from grader.judge.code import choose
from grader.result.model import Answer
from grader.spec.assignment import Assignment
from grader.spec.document import Document
from grader.spec.expressions import evaluate
from grader.spec.models import Question
from grader.spec.parts import listed

ANSWERS_FILE = "answers.yaml"
MAX_ANSWER_CHARACTERS = 20_000
SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanosecond", "nanoseconds"), 1e-9),
}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_ANSWER = re.compile(rf"[^\d]*?({_NUMBER})\s*(?:(?:[/:]|to)\s*({_NUMBER}))?\s*([^\W\d]*)[^\d]*")


class UnclearAnswer(ValueError):
    pass


class Answers:
    """Keys match in any letter case, and every value stays text, so that 1:1 is not read as a time of day."""

    def __init__(self, assignment: Assignment, submission: Submission) -> None:
        self._submission = submission
        self._given: dict[str, str] = {}
        self._lines: dict[str, int] = {}
        selection = choose(assignment, submission, [], optional=[ANSWERS_FILE])
        self.ambiguous = selection.ambiguous
        self.problem = selection.findings[0].message if selection.findings else f"there is no {ANSWERS_FILE}"
        self.text = selection.sources.get(ANSWERS_FILE, b"").decode(errors="replace")
        if self.text:
            self._read()

    def _read(self) -> None:
        try:
            root = Document(ANSWERS_FILE, self.text.expandtabs(2).encode()).root
        except UsageError as error:
            self.problem = str(error)
            return
        if not isinstance(root, yaml.MappingNode):
            self.problem = f"{ANSWERS_FILE} should hold lines of `name: answer`, with a space after the colon"
            return
        self.problem = ""
        for key, value in root.value:
            start, end = value.start_mark.index, value.end_mark.index
            text = value.value if isinstance(value, yaml.ScalarNode) else self.text.expandtabs(2)[start:end]
            self._lines[_folded(str(key.value))] = key.start_mark.line + 1
            self._given[_folded(str(key.value))] = text.strip()[:MAX_ANSWER_CHARACTERS]

    def answer(self, question: Question, working: dict[str, float] | None = None) -> Answer:
        names = [*self._submission.others, *self._submission.files]
        patterns = [pattern.lower() for pattern in question.document]
        documents = [name for name in names if any(fnmatch.fnmatch(name.lower(), it) for it in patterns)]
        given = self._given.get(_folded(question.name)) or None
        return Answer(question.text, given, working or {}, tuple(documents))

    def wrong(self, question: Question, message: str) -> Finding:
        line = self._lines.get(_folded(question.name))
        file = ANSWERS_FILE if line else None
        return Finding("wrong-answer", message, file=file, line=line, hint=question.text, topic=question.name)

    def check(self, question: Question, right: list[float]) -> Finding | None:
        given = self.answer(question).given
        if given is None:
            why = self.problem or f"add a line `{question.name}: ...` to {ANSWERS_FILE}"
            return self.wrong(question, f"the question `{question.name}` is unanswered: {why}")
        try:
            number = read_number(given, question.unit)
        except UnclearAnswer as error:
            return self.wrong(question, f"the answer to `{question.name}` {error}")
        if any(abs(number - value) <= question.rtol * abs(value) for value in right):
            return None
        return self.wrong(question, f"the answer to `{question.name}`, {given[:60]}, is not right")


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def read_number(text: str, unit: str) -> float:
    """One number, fraction or ratio, among any words. A unit of time is converted to the question's."""
    plain = text.casefold()
    if comma := re.search(r"([\d.]+),(\d+)", plain):
        if len(comma[2]) == 3 and comma[1] != "0":
            raise UnclearAnswer(f"has {comma[0]}, which could be thousands or decimals. Leave the comma out")
        plain = plain.replace(comma[0], f"{comma[1]}.{comma[2]}")
    match = _ANSWER.fullmatch(plain[:200])
    if not match or (match[2] and not float(match[2])) or not math.isfinite(float(match[1])):
        raise UnclearAnswer(f"should be one number, but is `{text[:60]}`. Put any working after a #")
    scale = SECONDS_IN[match[3]] / SECONDS_IN[unit] if match[3] in SECONDS_IN and unit in SECONDS_IN else 1
    return float(match[1]) / float(match[2] or 1) * scale


def work_out(question: Question, counters: Mapping[str, Any]) -> tuple[dict[str, float], list[float]]:
    """The values of the working's steps, and the right answers."""
    steps: dict[str, float] = {}
    for name, formula in question.working.items():
        steps[name] = float(evaluate(formula, {**counters, **steps}))
    formulas = [formula for formula in listed(question.answer) if formula is not None]
    return steps, [float(evaluate(formula, {**counters, **steps})) for formula in formulas]
