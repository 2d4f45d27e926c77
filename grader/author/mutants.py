"""Copies of the model solution with one usual mistake each."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec import Struct

from grader.author.source import Function, code_only, functions, outside_brackets, partner, split, trimmed
from grader.intake.names import role

_BARRIER = re.compile(
    r"\b(?:__sync(?:threads|warp)|cudaDeviceSynchronize|(?:\w+(?:\.|::))+sync)\s*\([^();]*\)"
)
_COMPARISON = re.compile(r"(?<![<>-])[<>]=?(?![<>=])")
_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)<[\w\s:,*]*>(?=\s*\(|::)")
_LEAVES = re.compile(r"\s*\{?\s*(?:return\s*;|continue\b|break\b)")
_FLOAT_VARIABLE = re.compile(r"\b(float|double)(?=\s+(\w+)\s*[=\[;,])")
_NARROWER = {"double": "float", "float": "GraderHalf"}
# As wide as a float and usable wherever one is, which __half is not.
_HALF = """struct GraderHalf {
  float value;
  GraderHalf() = default;
  __host__ __device__ GraderHalf(float exact) {
    unsigned bits;
    memcpy(&bits, &exact, 4);
    bits = exact == exact ? (bits + 0x1000) & ~0x1fffu : bits;
    memcpy(&value, &bits, 4);
  }
  __host__ __device__ operator float() const { return value; }
  __host__ __device__ GraderHalf& operator+=(float other) { return *this = value + other; }
  __host__ __device__ GraderHalf& operator-=(float other) { return *this = value - other; }
  __host__ __device__ GraderHalf& operator*=(float other) { return *this = value * other; }
};
#line 1
"""


class Edit(Struct, frozen=True, order=True):
    start: int
    end: int
    text: str
    change: str


class Mutant(Struct, frozen=True):
    name: str
    """The function and the change, so that it stays the same when lines move."""
    file: str
    line: int
    source: bytes


def mutants_of(files: Mapping[str, bytes]) -> list[Mutant]:
    """Of device code, and of the host functions that launch it."""
    found, seen = [], Counter[str]()
    for file, contents in files.items():
        text = contents.decode(errors="replace") if role(file) == "source" else ""
        code = _TEMPLATE_ARGUMENTS.sub(lambda it: re.sub(r"[<>]", " ", it[0]), code_only(text))
        for function in functions(code):
            if not re.search("__global__|__device__", function.before) and not _launches(code, function):
                continue
            for edit in sorted(set(_edits(code, function))):
                name = f"{function.name}: {' '.join(edit.change.split())}"
                seen[name] += 1
                source = (
                    _HALF * (edit.text == "GraderHalf") + text[: edit.start] + edit.text + text[edit.end :]
                )
                numbered = name if seen[name] == 1 else f"{name} ({seen[name]})"
                found.append(Mutant(numbered, file, text.count("\n", 0, edit.start) + 1, source.encode()))
    return found


def _launches(code: str, function: Function) -> bool:
    return "<<<" in code[function.start : function.end]


def _edits(code: str, function: Function) -> Iterator[Edit]:
    body = (function.start, function.end)
    for barrier in _BARRIER.finditer(code, *body):
        yield Edit(*barrier.span(), "(void)0", f"drop {barrier[0]}")
    for atomic in re.compile(r"\batomicAdd\s*(?=\()").finditer(code, *body):
        plain = "[](auto* sum, auto term) { auto old = *sum; *sum = old + term; return old; }"
        end = partner(code, atomic.end()) + 1
        yield Edit(*atomic.span(), f"({plain})", f"make {code[atomic.start() : end]} not atomic")
    for variable in _FLOAT_VARIABLE.finditer(code, *body):
        to = "half precision" if variable[1] == "float" else "float"
        yield Edit(*variable.span(), _NARROWER[variable[1]], f"keep {variable[2]} in {to}")
    for start, end, always in _conditions(code, *body):
        for term in _terms(code, start, end):
            if always is not None:
                yield Edit(*term, str(always).lower(), f"drop the guard {code[slice(*term)]}")
            yield from _shifted(code, *term)


def _conditions(code: str, start: int, end: int) -> Iterator[tuple[int, int, bool | None]]:
    """Each one's span, and what it would be if it did not guard anything. A loop's is no guard."""
    for found in re.compile(r"\b(if|while|for)\s*\(").finditer(code, start, end):
        closing = partner(code, found.end() - 1)
        clauses = split(code, found.end(), closing, ";")
        if found[1] == "if":
            yield *clauses[-1], not _LEAVES.match(code, closing + 1)
        elif found[1] == "while" or len(clauses) == 3:
            yield *clauses[len(clauses) // 2], None
    for found in re.compile(r"\?").finditer(code, start, end):
        rest = outside_brackets(code, found.end(), end)
        colon = next((at for at in rest if code[at] == ":"), end)
        reads_otherwise = "[" not in code[found.end() : colon] and "[" in code[colon : code.find(";", colon)]
        yield *trimmed(code, _condition_start(code, found.start()), found.start()), not reads_otherwise


def _condition_start(code: str, question_mark: int) -> int:
    at = question_mark - 1
    while at > 0 and code[at] not in "([{};,?:" and not code.endswith("return", 0, at + 1):
        if code[at] == "=" and code[at - 1] not in "<>=!" and code[at + 1] != "=":
            break
        at = (partner(code, at) if code[at] in ")]" else at) - 1
    return at + 1


def _terms(code: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for left, right in split(code, start, end, "&&", "||"):
        if code[left] == "(" and partner(code, left) == right - 1:
            yield from _terms(code, left + 1, right - 1)
        elif left < right:
            yield left, right


def _shifted(code: str, start: int, end: int) -> Iterator[Edit]:
    """One more, and one fewer. Nothing is subtracted, which would wrap around in an unsigned type."""
    matches = (_COMPARISON.match(code, at) for at in outside_brackets(code, start, end))
    if (found := next(filter(None, matches), None)) is None:
        return
    left, sign, right = code[start : found.start()].strip(), found[0], code[found.end() : end].strip()
    other_sign = sign[0] if "=" in sign else f"{sign}="
    grows_left = sign in ("<", ">=")
    further = f"{_plus_one(left)} {sign} {right}" if grows_left else f"{left} {sign} {_plus_one(right)}"
    for text in (f"{left} {other_sign} {right}", further):
        yield Edit(start, end, text, f"{code[start:end]} becomes {text}")


def _plus_one(expression: str) -> str:
    return f"({expression}) + 1" if re.search(r"<<|>>|[&|^]", expression) else f"{expression} + 1"
