"""Gives a whole program its input, and judges what it printed and wrote."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from grader import cache
from grader.backends.records import Execution, ProgramCall, Values
from grader.cases.plan import Case
from grader.counters import LAUNCH_MILLISECONDS
from grader.findings import Finding, Kind
from grader.judge.compare import Comparison, compare_array, compare_elements, compare_outputs
from grader.judge.printed import digits_shown, readings
from grader.judge.samples import Sample
from grader.judge.tolerance import Allowance, allowance_for
from grader.judge.wanted import Wanted, locate
from grader.sandbox import Sandbox
from grader.spec.assignment import Assignment
from grader.spec.base import Expression
from grader.spec.expressions import ExpressionError, evaluate, fill, names_in
from grader.spec.models import Expect, Program
from grader.spec.part_rules import ANY_TIME, MILLISECONDS
from grader.spec.parts import arrays, scalars, value_of

BYTES_PER_NUMBER = 64
RECOGNISABLE = Allowance(0.00501, 0.00501)
"""For a value that the program computed itself: two decimals, or three digits."""
CONVINCING_COUNT = 4
"""So many whole numbers in a row are not found among other output by chance."""
MAX_STRAY_NUMBERS = 1000
"""Nor is a fraction, among this many."""
NUMBERS_AT_ONCE = 1 << 16
STDERR_BYTES = 2000
SHORTEST_MILLISECONDS = LAUNCH_MILLISECONDS / 20
"""Above a time in seconds, or of events with nothing between them. Far below any emulated launch."""


def program_call(program: Program, case: Case, sample: Sample) -> ProgramCall:
    numbers = sum(array.size for array in [*sample.start.values(), *sample.expected.values()])
    return ProgramCall(
        argv=tuple(fill(str(argument), case.values, exactly=True) for argument in program.argv),
        stdin=_text_file(program.stdin, case, sample) if program.stdin else None,
        files={name: _text_file(items, case, sample) for name, items in program.inputs.items()},
        collect=tuple(dict.fromkeys(expect.file for expect in program.expect if expect.file)),
        output_bytes=(16 << 20 if program.watch else 1 << 20) + numbers * BYTES_PER_NUMBER,
    )


def _text_file(items: Sequence[Expression], case: Case, sample: Sample) -> str:
    """Each row of an array on its own line, with every digit needed to read the values back exactly."""
    written = [item if item in sample.start else evaluate(item, case.values) for item in items]
    folder = cache.entry("texts", sample.folder.name, written)
    if not folder.is_dir():
        with cache.publishing(folder) as draft, (draft / "input").open("wb") as file:
            for item in items:
                values = np.atleast_1d(
                    sample.start[item] if item in sample.start else evaluate(item, case.values)
                )
                rows = values.reshape(-1, values.shape[-1]) if values.size else values.reshape(0, 1)
                step = max(NUMBERS_AT_ONCE // rows.shape[1], 1)
                for start in range(0, len(rows), step):
                    text = msgspec.json.encode((rows[start : start + step] + 0).tolist())
                    file.write(text[2:-2].replace(b"],[", b"\n").replace(b",", b" ") + b"\n")
    return str(Path(folder, "input"))


class ProgramJudge:
    def __init__(
        self,
        assignment: Assignment,
        case: Case,
        sample: Sample,
        execution: Execution,
        sandbox: Sandbox,
    ) -> None:
        self._assignment, self._case, self._sample, self._execution = assignment, case, sample, execution
        self._sandbox = sandbox
        self._part = assignment.parts[case.part]
        assert self._part.program
        self._program = self._part.program
        self._watched = assignment.parts[self._program.watch] if self._program.watch else None

    def judge(self) -> Comparison:
        status, wanted_status = self._execution.exit_status, self._program.exit_status
        if wanted_status is not None and status != wanted_status:
            said = self._execution.stderr[-STDERR_BYTES:].decode(errors="replace").strip()
            message = f"the program ended with status {status}, not {wanted_status}"
            return Comparison((Finding("crash", message, topic="status", detail=said),))
        total = self._check_call()
        return total if total.findings else sum(map(self._check, self._program.expect), total)

    def _check_call(self) -> Comparison:
        if not self._watched:
            return Comparison()
        function, passed = self._watched.function, self._execution.scalars
        if not self._execution.outputs and not passed:
            return _failure("requirement", f"the program never called {function}", "not called")
        for scalar in scalars(self._watched):
            asked = self._case.values.get(str(value_of(scalar)))
            if asked is not None and not np.isclose(passed.get(scalar.name, asked), asked, 1e-7, 0):
                message = (
                    f"the program called {function} with {scalar.name} = {passed[scalar.name]}, not {asked}"
                )
                return _failure("wrong-output", message, "arguments")
        return compare_outputs(
            self._assignment, self._case, self._sample, self._execution.outputs, self._sandbox
        )

    def _check(self, expect: Expect) -> Comparison:
        where = f"the file {expect.file}" if expect.file else "the output"
        text = self._execution.files.get(expect.file) if expect.file else self._execution.stdout
        if text is None:
            return _failure("output-format", f"the program did not write {where}", where)
        if expect.text and not re.search(_in_any_spacing(expect.text), text, re.IGNORECASE):
            return _failure("wrong-output", f'{where} does not say "{expect.text}"', expect.text)
        try:
            wanted = [self._wanted(item, expect) for item in expect.numbers]
        except ExpressionError as error:
            if not self._watched:
                raise
            return _failure("wrong-output", f"the program's own call left nothing to print: {error}", where)
        if not wanted:
            return Comparison()
        if expect.file and (stored := _as_in_memory(wanted, text)):
            return self._compare(wanted, stored, where)
        return self._check_numbers(wanted, text, expect, where)

    def _wanted(self, item: Expression, expect: Expect) -> Wanted:
        if item == ANY_TIME:
            return Wanted("a time", None)
        if item == MILLISECONDS:
            # Only emulated events have known times. Those of other clocks could be anything.
            is_known = self._execution.host.event_times and self._execution.launches
            shortest = SHORTEST_MILLISECONDS if is_known else 0.0
            return Wanted("a time in milliseconds", None, shortest=shortest)
        known: Mapping[Any, Values] = (
            self._execution.outputs if self._watched else {**self._sample.start, **self._sample.expected}
        )
        flat = {name: it.reshape(-1) if it.ndim else it for name, it in known.items()}
        values = known[item] if item in known else np.asarray(evaluate(item, {**self._case.values, **flat}))
        used = [item] if item in known else names_in(item)
        outputs = (it for it in arrays(self._part) if it.name in used and it.name in self._sample.expected)
        wanted = Wanted(str(item), values)
        if not self._watched and (output := next(outputs, None)):
            allowance = allowance_for(output, self._part, self._case, self._sample.measures)
            wanted = Wanted(str(item), values, allowance, output if item in known else None)
        elif values.dtype.kind == "f" and not expect.digits:
            copied = Allowance(relative=4 * float(np.finfo(values.dtype).eps))
            wanted = Wanted(str(item), values, RECOGNISABLE if self._watched else copied)
        return wanted.at_digits(expect.digits) if expect.digits and values.dtype.kind == "f" else wanted

    def _check_numbers(self, wanted: list[Wanted], text: bytes, expect: Expect, where: str) -> Comparison:
        """Any reading in which the answer stands clearly will do. Else the closest one says what is wrong."""
        count = sum(item.size for item in wanted)
        failures: list[tuple[int, Comparison]] = []
        for numbers in readings(text, expect.comment):
            if numbers.size < count and failures:
                break
            rank, verdict = self._check_reading(wanted, numbers, where)
            if not verdict.findings:
                return verdict
            failures.append((rank, verdict))
            if numbers.size <= count:
                break
        return min(failures, key=lambda failure: failure[0])[1]

    def _check_reading(self, wanted: list[Wanted], numbers: Values, where: str) -> tuple[int, Comparison]:
        """With a rank: the lower, the surer that the verdict is about the numbers that were meant."""
        ends = np.cumsum([item.size for item in wanted])
        if numbers.size == ends[-1]:
            return 1, self._compare(wanted, np.split(numbers, ends[:-1]), where)
        asked = ", then ".join(item.name for item in wanted)
        message = f"{where} holds {_counted(numbers.size)}, but should hold {ends[-1]:,}: {asked}"
        if numbers.size < ends[-1]:
            return 4, _failure("output-format", message, where)
        if locate(wanted, numbers) is not None:
            unclear = _failure("output-format", f"{message}. It is not clear which is the answer", where)
            return 2, Comparison() if self._is_convincing(wanted, numbers) else unclear
        roughly = [item.at_digits(2) if _is_float(item) else item for item in wanted]
        if runs := locate(roughly, numbers, whole=False):
            return 0, self._compare(wanted, runs, where)
        return 3, _failure("wrong-output", f"{where} does not hold {', then '.join(map(str, wanted))}", where)

    def _is_convincing(self, wanted: list[Wanted], numbers: Values) -> bool:
        """Whether finding the answer among other numbers shows that the program knew it."""
        fixed = [item.values for item in wanted if item.values is not None]
        if self._watched or not fixed or sum(values.size for values in fixed) >= CONVINCING_COUNT:
            return True
        if numbers.size > MAX_STRAY_NUMBERS:
            return False
        answers = np.concatenate([values.reshape(-1) for values in fixed])
        # Beside a whole number there may be times, which have a fraction, and what the program was told.
        rivals = numbers[
            (numbers == np.rint(numbers)) & ~np.isin(numbers, [*answers, *self._case.values.values()])
        ]
        return bool((answers != np.rint(answers)).any()) or rivals.size <= len(wanted) - len(fixed)

    def _compare(self, wanted: list[Wanted], runs: list[Values], where: str) -> Comparison:
        pairs = zip(wanted, runs, strict=True)
        return sum((self._compare_item(item, printed, where) for item, printed in pairs), Comparison())

    def _compare_item(self, item: Wanted, printed: Values, where: str) -> Comparison:
        if not item.output and item.accepts(printed):
            return Comparison()
        if item.values is None:
            message = f"{where} has {printed[0]:g} where {item.name} should be"
            hint = "Do the events enclose the launches, and is their elapsed time printed as it is?"
            return _failure("wrong-output", message, "time", hint if item.shortest else "")
        shaped = printed.reshape(item.values.shape)
        if item.output:
            verdict = compare_array(
                self._assignment, item.output, self._sample, shaped, item.allowance, self._sandbox
            )
        elif self._watched and item.size == 1:
            message = f"{where} has {printed[0]:.15g} where {self._watched.function} gave {item}"
            verdict = _failure("wrong-output", message, item.name)
        else:
            verdict = compare_elements(item.name, item.values, shaped, item.allowance)
        return (_too_few_digits(item, printed, where) or verdict) if verdict.findings else verdict


def _failure(kind: Kind, message: str, topic: str, hint: str = "") -> Comparison:
    return Comparison((Finding(kind, message, hint=hint, topic=topic),))


def _in_any_spacing(words: str) -> bytes:
    return r"\s*".join(map(re.escape, words.split())).encode()


def _counted(count: int) -> str:
    return f"{count:,} number{'s' * (count != 1)}"


def _is_float(item: Wanted) -> bool:
    return item.values is not None and item.values.dtype.kind == "f"


def _as_in_memory(wanted: list[Wanted], stored: bytes) -> list[Values] | None:
    """A file that is not text, and has just the size of the arrays, was made with fwrite."""
    parts = [item.values for item in wanted if item.values is not None]
    ends = np.cumsum([0, *(values.nbytes for values in parts)])
    if len(parts) < len(wanted) or len(stored) != ends[-1] or not re.search(rb"[^\s -~]", stored[:4096]):
        return None
    return [np.frombuffer(stored, it.dtype, it.size, start) for it, start in zip(parts, ends, strict=False)]


def _too_few_digits(item: Wanted, printed: Values, where: str) -> Comparison | None:
    digits = digits_shown(printed) if _is_float(item) else None
    if digits is None or not item.at_digits(digits).accepts(printed):
        return None
    message = (
        f"{where} gives {item.name} with {digits} digits. It is right that far, but that is too few to check"
    )
    hint = "Print every digit that the type holds: %.9g for a float, %.17g for a double."
    return Comparison((Finding("output-format", message, hint=hint, topic=f"digits in {where}"),))
