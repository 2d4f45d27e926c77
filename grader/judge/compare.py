"""Judges output arrays against the expected ones."""

from collections.abc import Iterator, Mapping

import numpy as np
from msgspec import Struct

from grader.backends.arguments import element_name
from grader.backends.records import Values, poison
from grader.cases.plan import Case
from grader.findings import Finding
from grader.judge.custom import custom_verdict
from grader.judge.samples import Sample
from grader.judge.tolerance import Allowance, allowance_for
from grader.sandbox import Sandbox
from grader.spec.assignment import Assignment
from grader.spec.models import Arg
from grader.spec.parts import arrays

PIECE_ELEMENTS = 1 << 18


class Mismatch(Struct, frozen=True):
    """A wrong array, kept for the report's picture."""

    name: str
    expected: Values
    actual: Values
    allowance: Allowance


class Comparison(Struct, frozen=True):
    findings: tuple[Finding, ...] = ()
    error: float | None = None
    """The largest finite one, as a multiple of the tolerance."""
    mismatches: tuple[Mismatch, ...] = ()

    def __add__(self, other: "Comparison") -> "Comparison":
        measured = [error for error in (self.error, other.error) if error is not None]
        return Comparison(
            self.findings + other.findings, max(measured, default=None), self.mismatches + other.mismatches
        )


def compare_outputs(
    assignment: Assignment,
    case: Case,
    sample: Sample,
    outputs: Mapping[str, Values],
    sandbox: Sandbox,
) -> Comparison:
    total = Comparison()
    for output in arrays(assignment.parts[case.part]):
        if (expected := sample.expected.get(output.name)) is None:
            continue
        actual = outputs.get(output.name)
        if actual is None or actual.shape != expected.shape or actual.dtype != expected.dtype:
            total += Comparison((Finding("crash", f"the code ended without handing back {output.name}"),))
        else:
            allowance = allowance_for(output, assignment.parts[case.part], case, sample.measures)
            total += compare_array(assignment, output, sample, actual, allowance, sandbox)
    return total


def compare_array(
    assignment: Assignment,
    output: Arg,
    sample: Sample,
    actual: Values,
    allowance: Allowance,
    sandbox: Sandbox,
) -> Comparison:
    expected = sample.expected[output.name]
    if output.compare == "elements":
        return compare_elements(output.name, expected, actual, allowance)
    if output.compare == "unordered":
        wanted, got = (np.sort(values, axis=None) for values in (expected, actual))
        return compare_elements(f"sorted({output.name})", wanted, got, allowance)
    message = custom_verdict(assignment, output.compare, expected, actual, sample.start, sandbox)
    return Comparison(() if message is None else (Finding("wrong-output", message, topic=output.name),))


def unwritten(actual: Values) -> Values:
    bits = f"u{actual.itemsize}"
    found: Values = actual.view(bits) == poison(actual.dtype.name).view(bits)
    return found


def differing_pieces(expected: Values, actual: Values) -> Iterator[tuple[int, Values, Values]]:
    """Piece by piece, so that gigabytes need no temporary arrays of their size."""
    flat_expected, flat_actual = expected.reshape(-1), actual.reshape(-1)
    for start in range(0, expected.size, PIECE_ELEMENTS):
        wanted, got = (
            flat_expected[start : start + PIECE_ELEMENTS],
            flat_actual[start : start + PIECE_ELEMENTS],
        )
        if not np.array_equal(wanted, got):
            yield start, wanted, got


def compare_elements(name: str, expected: Values, actual: Values, allowance: Allowance) -> Comparison:
    worst = 0.0
    counts = {True: 0, False: 0}
    first: dict[bool, int] = {}
    for start, wanted, got in differing_pieces(expected, actual):
        error = allowance.error(wanted, got)
        worst = max(worst, float(error.max(initial=0, where=np.isfinite(error))))
        if (wrong := error > 1).any():
            untouched = unwritten(got)
            for is_untouched, which in ((True, wrong & untouched), (False, wrong & ~untouched)):
                if count := int(which.sum()):
                    counts[is_untouched] += count
                    first.setdefault(is_untouched, start + int(which.argmax()))
    findings = [
        (_never_written if is_untouched else _wrong)(name, expected, actual, index, counts[is_untouched])
        for is_untouched, index in first.items()
    ]
    mismatches = (Mismatch(name, expected, actual, allowance),) if findings else ()
    return Comparison(tuple(findings), worst, mismatches)


def _wrong(name: str, expected: Values, actual: Values, index: int, count: int) -> Finding:
    got = actual.flat[index]
    message = (
        f"{element_name(name, expected.shape, index)} is {got!s}, but should be {expected.flat[index]!s}"
    )
    if expected.size > 1:
        message += f"; {count:,} of {expected.size:,} elements {'is' if count == 1 else 'are'} wrong"
    hint = "Here an unset variable or element, or a read outside an array, gives NaN." if got != got else ""
    return Finding("wrong-output", message, hint=hint, topic=name)


def _never_written(name: str, expected: Values, _: Values, index: int, count: int) -> Finding:
    message = f"{element_name(name, expected.shape, index)} was never written"
    if count > 1:
        message += f", like {count - 1:,} more of the {expected.size:,} elements"
    hint = "Which thread should store it, and does that thread get that far?"
    return Finding("unwritten-output", message, hint=hint, topic=name)
