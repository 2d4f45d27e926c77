"""The student's source, highlighted, with findings and counters on its lines."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from markupsafe import Markup, escape
from msgspec import Struct
from pygments.lexer import Lexer
from pygments.token import Token, _TokenType

from grader.counters import Counts
from grader.report import wording
from grader.result.model import Profile, Result

HIGHLIGHTED_CHARACTERS = 40_000
SHOWN_CHARACTERS, SHOWN_LINES = 100_000, 1500
"""For the whole report. Past them, only the lines around findings are shown."""
LINE_CHARACTERS, CONTEXT = 400, 3

_CLASSES = {
    Token.Comment.Preproc: "p",
    Token.Comment.PreprocFile: "s",
    Token.Comment: "c",
    Token.Keyword: "k",
    Token.Name.Builtin: "p",
    Token.String: "s",
    Token.Number: "n",
}


class Heat(Struct, frozen=True):
    text: str = ""
    share: float = 0.0
    """How much of the cell to fill."""
    poor: bool = False


class Note(Struct, frozen=True):
    finding: int
    level: str
    text: str


class Line(Struct, frozen=True):
    number: int
    code: Markup
    notes: list[Note]
    heat: tuple[Heat, ...]


class Listing(Struct, frozen=True):
    file: str
    anchor: str
    length: int
    lines: dict[int, Line]
    case: str | None
    """Where the counters were measured, if there are any."""


def listings(result: Result) -> dict[str, Listing]:
    notes = _notes(result)
    made: dict[str, Listing] = {}
    characters = count = 0
    for file in sorted(result.sources, key=lambda name: name not in notes):
        lines = [_one_line(text) for text in wording.source_lines(result.sources[file])]
        size = sum(map(len, lines)) + len(lines)
        shown: Iterable[int] = range(1, len(lines) + 1)
        if characters + size > SHOWN_CHARACTERS or count + len(lines) > SHOWN_LINES:
            near = {noted + step for noted in notes.get(file, ()) for step in range(-CONTEXT, CONTEXT + 1)}
            code = {number: escape(lines[number - 1]) for number in sorted(near) if 0 < number <= len(lines)}
        else:
            characters, count = characters + size, count + len(lines)
            marked = _highlighted(lines) if characters <= HIGHLIGHTED_CHARACTERS else map(escape, lines)
            code = dict(zip(shown, marked, strict=False))
        profile = _busiest_profile(result, file)
        heat = _heat(profile, file) if profile else {}
        rows = {n: Line(n, text, notes.get(file, {}).get(n, []), heat.get(n, ())) for n, text in code.items()}
        made[file] = Listing(file, f"s{len(made)}", len(lines), rows, profile.case if profile else None)
    return made


def _one_line(text: str) -> str:
    return wording.visible(wording.cut(text.removeprefix("\ufeff"), LINE_CHARACTERS))


def _notes(result: Result) -> dict[str, dict[int, list[Note]]]:
    notes: dict[str, dict[int, list[Note]]] = defaultdict(lambda: defaultdict(list))
    for number, cause in enumerate(result.findings[: wording.SHOWN_FINDINGS], 1):
        for file, line, note in wording.sites(cause):
            text = f"{wording.KINDS[cause.kind]}: {note or cause.message}"
            notes[file][line].append(Note(number, wording.level(cause), wording.cut(text, 300)))
    return notes


@cache
def _lexer() -> Lexer:
    from pygments.lexers.c_like import CudaLexer

    return CudaLexer(stripnl=False)  # type: ignore[no-untyped-call]


@cache
def _class(token: _TokenType) -> str | None:
    return next((name for kind, name in _CLASSES.items() if token[: len(kind)] == kind), None)


def _highlighted(lines: list[str]) -> list[Markup]:
    parts = []
    for token, text in _lexer().get_tokens("\n".join(lines) + "\n"):
        safe, name = str(escape(text)), _class(token)
        if name:  # No tag may reach across lines, which become rows of a table.
            safe = "\n".join(part and f"<i class={name}>{part}</i>" for part in safe.split("\n"))
        parts.append(safe)
    return [Markup(line) for line in "".join(parts).split("\n")]


def _busiest_profile(result: Result, file: str) -> Profile | None:
    def lines_in_file(profile: Profile) -> int:
        return sum(line.file == file for line in profile.lines)

    return max(filter(lines_in_file, result.metrics), key=lines_in_file, default=None)


def _traffic(counts: Counts) -> int:
    return counts.global_loads + counts.global_stores + counts.global_atomics


def _heat(profile: Profile, file: str) -> dict[int, tuple[Heat, ...]]:
    counted = {line.line: line.counts for line in profile.lines if line.file == file}
    most = max(map(_traffic, counted.values()))
    return {
        line: (
            Heat(f"{_traffic(counts):,}", _traffic(counts) / most) if _traffic(counts) else Heat(),
            _coalescing(counts),
            _banks(counts),
        )
        for line, counts in counted.items()
        if _traffic(counts) or counts.shared_requests
    }


def _coalescing(counts: Counts) -> Heat:
    requests, sectors = (
        counts.load_requests + counts.store_requests,
        counts.load_sectors + counts.store_sectors,
    )
    if not requests:
        return Heat()
    # Wide elements need many sectors however they lie, so only sectors that are mostly unused count as poor.
    poor = sectors > 8 * requests and sectors > 0.45 * _traffic(counts)
    return Heat(f"{sectors / requests:.1f}", sectors / requests / 32, poor)


def _banks(counts: Counts) -> Heat:
    if not counts.shared_requests:
        return Heat()
    extra = counts.bank_conflicts / counts.shared_requests
    return Heat(f"{counts.bank_conflicts:,}", min(1.0, extra / 8), extra >= 0.5)
