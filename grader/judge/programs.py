"""Gives a whole program its input, and judges what it printed and wrote."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader import cache
from grader.backends.records import Execution, ProgramCall, Values
from grader.cases.plan import Case
from grader.findings import Finding, Kind
from grader.judge.compare import Comparison, compare_array, compare_elements
from grader.judge.printed import digits_shown, readings, rounding_of
from grader.judge.samples import Sample
from grader.judge.tolerance import Allowance, allowance_for
from grader.spec.assignment import Assignment
from grader.spec.base import Expression
from grader.spec.expressions import ExpressionError, evaluate, fill, names_in
from grader.spec.models import Arg, Expect, Program
from grader.spec.part_rules import ANY_TIME
from grader.spec.parts import arrays

BYTES_PER_NUMBER = 64
WATCHED_DIGITS = 3
"""A value that the program computed itself only has to be recognisable."""
CONVINCING_COUNT = 4
"""So many whole numbers in a row are not found among other output by chance."""
MAX_STRAY_NUMBERS = 10_000
NUMBERS_AT_ONCE = 1 << 16


def program_call(program: Program, case: Case, sample: Sample) -> ProgramCall:
    numbers = sum(array.size for array in [*sample.start.values(), *sample.expected.values()])
    return ProgramCall(
        argv=tuple(fill(str(argument), case.values) for argument in program.argv),
        stdin=_text_file(program.stdin, case, sample) if program.stdin else None,
        files={name: _text_file(items, case, sample) for name, items in program.inputs.items()},
        collect=tuple(dict.fromkeys(expect.file for expect in program.expect if expect.file)),
        output_bytes=(16 << 20 if program.watch else 1 << 20) + numbers * BYTES_PER_NUMBER,
    )


def _text_file(items: Sequence[Expression], case: Case, sample: Sample) -> str:
    """Each row of an array on its own line, with every digit needed to read the values back exactly."""
    folder = cache.entry("texts", sample.folder.name, items)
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


class Wanted(Struct, frozen=True):
    """One item of `numbers`."""

    name: str
    values: Values | None
    """None for any duration."""
    allowance: Allowance = Allowance()
    output: Arg | None = None

    @property
    def size(self) -> int:
        return 1 if self.values is None else self.values.size

    def accepts(self, printed: Values) -> bool:
        if self.values is None:
            return bool(0 <= printed[0] < math.inf)
        return bool((self.allowance.error(self.values.reshape(-1)[: printed.size], printed) <= 1).all())


class ProgramJudge:
    def __init__(self, assignment: Assignment, case: Case, sample: Sample, execution: Execution) -> None:
        self._assignment, self._case, self._sample, self._execution = assignment, case, sample, execution
        self._part = assignment.parts[case.part]
        assert self._part.program
        self._program = self._part.program

    def judge(self) -> Comparison:
        status, wanted_status = self._execution.exit_status, self._program.exit_status
        total = Comparison()
        if wanted_status is not None and status != wanted_status:
            total += _failure(
                "crash", f"the program ended with status {status}, not {wanted_status}", "status"
            )
        if self._program.watch and not self._execution.outputs:
            function = self._assignment.parts[self._program.watch].function
            return total + _failure("requirement", f"the program never called {function}", "not called")
        for expect in self._program.expect:
            total += self._check(expect)
        return total

    def _check(self, expect: Expect) -> Comparison:
        where = expect.file or "the output"
        text = self._execution.files.get(expect.file) if expect.file else self._execution.stdout
        if text is None:
            return _failure("output-format", f"the program did not write the file {where}", where)
        if expect.text and not re.search(
            r"\s*".join(map(re.escape, expect.text.split())).encode(), text, re.I
        ):
            return _failure("wrong-output", f'{where} does not say "{expect.text}"', expect.text)
        try:
            wanted = [self._wanted(item, expect) for item in expect.numbers]
        except ExpressionError as error:
            if not self._program.watch:
                raise
            return _failure("wrong-output", f"the program's own call left nothing to print: {error}", where)
        return self._check_numbers(wanted, text, expect, where) if wanted else Comparison()

    def _wanted(self, item: Expression, expect: Expect) -> Wanted:
        if item == ANY_TIME:
            return Wanted("a time", None)
        watched = self._program.watch is not None
        known: Mapping[str, Values] = (
            self._execution.outputs if watched else {**self._sample.start, **self._sample.expected}
        )
        flat: dict[str, Any] = {name: it.reshape(-1) if it.ndim else it for name, it in known.items()}
        values = known[item] if item in known else np.asarray(evaluate(item, {**self._case.values, **flat}))
        used = [item] if item in known else names_in(item)
        output = next(
            (it for it in arrays(self._part) if it.name in used and it.name in self._sample.expected), None
        )
        allowance = (
            allowance_for(output, self._part, self._case, self._sample.measures) if output else Allowance()
        )
        digits = expect.digits or (WATCHED_DIGITS if watched else None if output else 15)
        if digits and values.dtype.kind == "f":
            allowance = _widened(allowance, digits)
        return Wanted(str(item), values, allowance, output if item in known else None)

    def _check_numbers(self, wanted: list[Wanted], text: bytes, expect: Expect, where: str) -> Comparison:
        count = sum(item.size for item in wanted)
        everything: Values | None = None
        first_verdict: Comparison | None = None
        for numbers in readings(text, expect.comment):
            everything = numbers if everything is None else everything
            if numbers.size == count:
                verdict = self._compare(wanted, numbers, where)
                if not verdict.findings or numbers is everything:
                    return verdict
                first_verdict = first_verdict or verdict
            if everything.size < count:
                break
        assert everything is not None
        return self._search(wanted, everything, first_verdict, where)

    def _search(
        self, wanted: list[Wanted], numbers: Values, verdict: Comparison | None, where: str
    ) -> Comparison:
        """For output with too many numbers or too few."""
        count = sum(item.size for item in wanted)
        asked = ", then ".join(item.name for item in wanted)
        message = f"{where} holds {numbers.size:,} numbers, but should hold {count:,}: {asked}"
        if not count < numbers.size <= count + MAX_STRAY_NUMBERS:
            return verdict or _failure("output-format", message, where)
        if (found := _find_in_order(wanted, numbers)) is None:
            missing = f"{where} does not hold {_summary(wanted)}"
            return verdict or _failure("wrong-output", missing, where)
        fixed = [item.values for item in wanted if item.values is not None]
        strays = np.delete(numbers, found)
        convincing = (
            self._program.watch is not None
            or sum(values.size for values in fixed) >= CONVINCING_COUNT
            or any((values != np.rint(values)).any() for values in fixed)
            or np.isin(strays, [*self._case.values.values(), *numbers[found]]).all()
        )
        if convincing:
            return Comparison()
        return _failure("output-format", f"{message}. It is not clear which of them is the answer", where)

    def _compare(self, wanted: list[Wanted], numbers: Values, where: str) -> Comparison:
        total, start = Comparison(), 0
        for item in wanted:
            printed, start = numbers[start : start + item.size], start + item.size
            if item.values is None:
                total += (
                    Comparison()
                    if item.accepts(printed)
                    else _failure("wrong-output", f"{printed[0]} is not a time", "time")
                )
                continue
            printed = printed.reshape(item.values.shape)
            if item.output:
                verdict = compare_array(self._assignment, item.output, self._sample, printed, item.allowance)
            else:
                verdict = compare_elements(item.name, item.values, printed, item.allowance)
            total += _too_few_digits(item, printed, where) or verdict if verdict.findings else verdict
        return total


def _failure(kind: Kind, message: str, topic: str) -> Comparison:
    return Comparison((Finding(kind, message, topic=topic),))


def _widened(allowance: Allowance, digits: int) -> Allowance:
    absolute, relative = rounding_of(digits)
    return replace(
        allowance,
        absolute=allowance.absolute + absolute,
        relative=allowance.relative + relative,
        exact_sums=False,
    )


def _too_few_digits(item: Wanted, printed: Values, where: str) -> Comparison | None:
    digits = digits_shown(printed)
    if digits is None or not replace(item, allowance=_widened(item.allowance, digits)).accepts(
        printed.reshape(-1)
    ):
        return None
    message = (
        f"{where} gives {item.name} with {digits} digits. It is right that far, but that is too few to check"
    )
    hint = "Print every digit that the type holds: %.9g for a float, %.17g for a double."
    return Comparison((Finding("output-format", message, hint=hint, topic="digits"),))


def _find_in_order(wanted: list[Wanted], numbers: Values) -> list[int] | None:
    """The positions of the items, each array in one unbroken run, with anything between them."""
    positions: list[int] = []
    start = 0
    for item in wanted:
        for at in range(start, numbers.size - item.size + 1):
            run = numbers[at : at + item.size]
            if item.accepts(run[:8]) and item.accepts(run):
                break
        else:
            return None
        positions += range(at, at + item.size)
        start = at + item.size
    return positions


def _summary(wanted: list[Wanted]) -> str:
    def describe(item: Wanted) -> str:
        if item.values is None or not item.size:
            return item.name
        return f"{item.name} ({item.values.flat[0]!s}{', ...' * (item.size > 1)})"

    return ", then ".join(map(describe, wanted))
