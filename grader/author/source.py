"""Just enough reading of CUDA source to find its functions. The compiler has the last word on any guess."""

import re
from collections.abc import Iterator

from msgspec import Struct

_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|^[ \t]*\#(?:\\\n|[^\n])*""", re.S | re.M
)
_BODY_START = re.compile(r"\)\s*(?:const\s*|noexcept\s*)*\{")
_STATEMENTS = ("if", "for", "while", "switch")


class Function(Struct, frozen=True):
    name: str
    before: str
    """Its qualifiers and return type."""
    parameters: str
    start: int
    end: int
    """Of its body."""


def code_only(text: str) -> str:
    """Comments, strings and preprocessor lines become spaces, so that every position stays the same."""
    return _NOT_CODE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


def partner(code: str, at: int) -> int:
    """The position of the bracket that closes or opens this one."""
    step, depth = 1 if code[at] in "([{" else -1, 0
    for position in range(at, len(code) if step == 1 else -1, step):
        depth += (code[position] in "([{") - (code[position] in ")]}")
        if depth == 0:
            return position
    return at


def outside_brackets(code: str, start: int, end: int) -> Iterator[int]:
    while start < end:
        yield start
        start = (partner(code, start) if code[start] in "([{" else start) + 1


def split(code: str, start: int, end: int, *separators: str) -> list[tuple[int, int]]:
    """The spans between the separators that are not in brackets, without their white space."""
    spans = []
    for position in outside_brackets(code, start, end):
        if separator := next((it for it in separators if code.startswith(it, position)), None):
            spans.append((start, position))
            start = position + len(separator)
    return [trimmed(code, *span) for span in (*spans, (start, end))]


def trimmed(code: str, start: int, end: int) -> tuple[int, int]:
    text = code[start:end]
    return end - len(text.lstrip()), start + len(text.rstrip())


def functions(code: str) -> Iterator[Function]:
    position = 0
    while found := _BODY_START.search(code, position):
        opening = partner(code, found.start())
        head = code[max(code.rfind(mark, 0, opening) for mark in ";{}") + 1 : opening]
        name = re.search(r"(\w+)\s*$", head)
        position = found.end()
        if name and name[1] not in _STATEMENTS:
            position = max(partner(code, found.end() - 1), position)
            yield Function(
                name[1], head[: name.start()], code[opening + 1 : found.start()], found.end(), position
            )
