"""Reads `answers.yaml`, and checks numeric answers against the spec's formulas."""

import fnmatch
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import yaml

from grader.errors import UsageError
from grader.findings import Finding
from grader.intake import Submission
from grader.judge.code import choose
from grader.result.model import Answer
from grader.spec.assignment import Assignment
from grader.spec.document import Document
from grader.spec.expressions import ExpressionError, evaluate
from grader.spec.models import Question
from grader.spec.parts import listed

ANSWERS_FILE = "answers.yaml"
MAX_ANSWER_CHARACTERS = 20_000
MAX_NUMBER_CHARACTERS = 200
SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanosecond", "nanoseconds"), 1e-9),
}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_ANSWER = re.compile(rf"\D*?({_NUMBER})(?:[a-z ]*?(?:[/:]|to|per)\s*({_NUMBER}))?\s*([^\W\d]*)\D*")
_SPELLINGS = (
    (r"^(\D*)\bonce\b(\D*)$", "1"),
    (r"(?<=\d) ?[x*\N{MULTIPLICATION SIGN}] ?10 ?(?:\^|\*\*) ?\(?(-?\d+)\)?", r"e\1"),
    # A remark, a setting, and the working before the result.
    (r"(?<=\w)\s+\([^()]*\)\W*$", ""),
    (r"\b(?:at|for|with|when) \w+ ?= ?\d+", ""),
    (r"^.*[=\N{ALMOST EQUAL TO}]", ""),
)
_ENTRY = re.compile(r"^(?:- )?(?P<name>\w[\w -]{0,80}?) ?[:=](?P<answer>.*(?:\n(?: .*|$))*)", re.MULTILINE)
_COMMENT = re.compile(r"(?:^| )#.*")
_REMARK = re.compile(r" +#.*")
_BLOCK_HEADER = re.compile(r"\A *[|>][-+]?(?=\s|$)")
_SUPERSCRIPT = re.compile(r"(?<=[0-9])(?=[⁻⁰¹²³⁴⁵⁶⁷⁸⁹])")


class UnclearAnswer(ValueError):
    pass


class _Entry(NamedTuple):
    name: str
    line: int
    value: str
    with_remarks: str
    """In prose, what follows a # may be `#pragma unroll` or `thread #3`."""


class Answers:
    """Keys match in any letter case, and every value stays text, so that 1:1 is not read as a time of day."""

    def __init__(self, assignment: Assignment, submission: Submission) -> None:
        self._submission = submission
        self._given: dict[str, str] = {}
        self._prose: dict[str, str] = {}
        self._lines: dict[str, int] = {}
        self._repeated: set[str] = set()
        selection = choose(assignment, submission, [], optional=[ANSWERS_FILE])
        self.problem = selection.findings[0].message if selection.findings else f"there is no {ANSWERS_FILE}"
        self.text = selection.sources.get(ANSWERS_FILE, b"").decode(errors="replace")
        if self.text:
            self._read()

    def _read(self) -> None:
        text = self.text.expandtabs(2)
        for name, line, value, with_remarks in _yaml_entries(text) or _entries_by_line(text):
            key, value = _folded(name), value.strip()[:MAX_ANSWER_CHARACTERS]
            if value and self._given.setdefault(key, value) != value:
                self._repeated.add(key)
            if value:  # Whoever marks it sees every answer that was given.
                prose = f"{self._prose.get(key, '')}\n\n{with_remarks.strip()}"
                self._prose[key] = prose.strip()[:MAX_ANSWER_CHARACTERS]
            if value or key not in self._lines:
                self._lines[key] = line
        self.problem = "" if self._lines else f"{ANSWERS_FILE} should hold lines of `name: answer`"

    def answer(self, question: Question, working: dict[str, float] | None = None) -> Answer:
        names = [*self._submission.others, *self._submission.files]
        patterns = [pattern.lower() for pattern in question.document]
        documents = [name for name in names if any(fnmatch.fnmatch(name.lower(), it) for it in patterns)]
        given = (self._prose if question.answer is None else self._given).get(_folded(question.name))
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
        if _folded(question.name) in self._repeated:
            return self.wrong(question, f"the question `{question.name}` has two answers. Keep one")
        try:
            number = read_number(given, question.unit)
        except UnclearAnswer as error:
            return self.wrong(question, f"the answer to `{question.name}` {error}")
        if any(abs(number - value) <= question.rtol * abs(value) for value in right):
            return None
        return self.wrong(question, f"the answer to `{question.name}`, {given[:60]}, is not right")


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def _yaml_entries(text: str) -> list[_Entry]:
    """None of them if the file is not a YAML mapping."""
    try:
        root = Document(ANSWERS_FILE, text.encode()).root
    except UsageError:
        return []
    if not isinstance(root, yaml.MappingNode):
        return []

    def entry(key: yaml.Node, node: yaml.Node) -> _Entry:
        source = text[node.start_mark.index : node.end_mark.index]
        # To a student & is a character, not the start of an anchor.
        value = node.value if isinstance(node, yaml.ScalarNode) and not source.startswith("&") else source
        remark = _REMARK.match(text, node.end_mark.index) if node.end_mark.column else None
        return _Entry(str(key.value), key.start_mark.line + 1, value, value + (remark[0] if remark else ""))

    return [entry(key, node) for key, node in root.value]


def _entries_by_line(text: str) -> Iterator[_Entry]:
    """A colon in an essay, or a missing space, is not valid YAML. It must not cost the other answers."""
    line, counted = 1, 0
    for entry in _ENTRY.finditer(text):
        line, counted = line + text.count("\n", counted, entry.start()), entry.start()
        answer = _BLOCK_HEADER.sub("", entry["answer"])
        yield _Entry(entry["name"], line, _tidied(_COMMENT.sub("", answer)), _tidied(answer))


def _tidied(answer: str) -> str:
    text = "\n".join(line.strip() for line in answer.splitlines()).strip()
    quoted = re.fullmatch(r"""(["'])(.*)\1""", text, re.DOTALL)
    return quoted[2] if quoted and quoted[1] not in quoted[2] else text


def read_number(text: str, unit: str) -> float:
    """One number, fraction or ratio, among any words. A unit of time is converted to the question's."""
    powers_marked = _SUPERSCRIPT.sub("^", text[:MAX_NUMBER_CHARACTERS])  # Or 2⁴ would become 24.
    plain = unicodedata.normalize("NFKC", powers_marked).casefold().replace("\N{MINUS SIGN}", "-")
    for pattern, replacement in _SPELLINGS:
        plain = re.sub(pattern, replacement, plain)
    if comma := re.search(r"([\d.]+),(\d+)", plain):
        if len(comma[2]) == 3 and comma[1] != "0":
            raise UnclearAnswer(f"has {comma[0]}, which could be thousands or decimals. Leave the comma out")
        plain = plain.replace(comma[0], f"{comma[1]}.{comma[2]}")
    match = _ANSWER.fullmatch(plain)
    if not match or (match[2] and not float(match[2])) or not math.isfinite(float(match[1])):
        raise UnclearAnswer(f"should be one number, but is `{text[:60]}`. Put any working after a #")
    scale = SECONDS_IN[match[3]] / SECONDS_IN[unit] if match[3] in SECONDS_IN and unit in SECONDS_IN else 1
    return float(match[1]) / float(match[2] or 1) * scale


def work_out(question: Question, counters: Mapping[str, Any]) -> tuple[dict[str, float], list[float]]:
    """The values of the working's steps, and the right answers."""
    if counters and not counters["launches"]:
        raise ExpressionError("no kernel ran, so there is nothing to measure")
    steps: dict[str, float] = {}
    for name, formula in question.working.items():
        steps[name] = float(evaluate(formula, {**counters, **steps}))
    formulas = [formula for formula in listed(question.answer) if formula is not None]
    return steps, [float(evaluate(formula, {**counters, **steps})) for formula in formulas]
