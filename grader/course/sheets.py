"""Spreadsheets as people save them, and as the grader writes them."""

__lazy_modules__ = ["chardet"]

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import chardet
from msgspec import Struct

from grader.errors import UsageError
from grader.report.terminal import inert

MAX_BYTES = 32 << 20
MAX_TITLE_ROWS = 20
SEPARATORS = ",;\t|"
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
"""Excel's plain CSV is cp1252. A few names are too little to tell other code pages from it."""
WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
NUMBER = re.compile(r"[-+]?(\d{1,9}([.,]\d*)?|[.,]\d+)([eE][-+]?\d\d?)?", re.ASCII)
FORMULA = re.compile(r"\s*[=+@-].", re.DOTALL)


class Row(Struct, frozen=True):
    line: int
    cells: list[str]
    """One for each heading."""

    def get(self, column: int | None) -> str:
        return "" if column is None else self.cells[column].strip()


class Sheet(Struct, frozen=True):
    path: Path
    header: list[str]
    rows: list[Row]
    separator: str = ","
    encoding: str = "utf-8-sig"

    @property
    def headings(self) -> set[str]:
        return set(map(heading, self.header))

    def columns(self, *names: str) -> list[int]:
        """In the order of `names`, which are spelt as `heading` spells them."""
        headings = [heading(cell) for cell in self.header]
        return [index for name in names for index, found in enumerate(headings) if found == name]

    def column(self, *names: str) -> int | None:
        found = self.columns(*names)
        if len(found) > 1:
            both = " and ".join(repr(self.header[index]) for index in found)
            raise UsageError(f"{self.path}: the columns {both} mean the same. Keep one of them.")
        return found[0] if found else None

    def error(self, row: Row, problem: str) -> UsageError:
        return UsageError(inert(f"{self.path}:{row.line}: {problem}"))

    def number(self, row: Row, text: str) -> float:
        """Takes a decimal point or a decimal comma."""
        text = text.strip().replace("\N{MINUS SIGN}", "-")
        if not NUMBER.fullmatch(text):
            raise self.error(row, f"{text!r} is not a number. Write it like 7.5.")
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
            readings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
            raise self.error(row, f"{text} could mean {readings}. Write it in one of those ways.")
        return float(text.replace(",", "."))


def heading(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", cell.casefold()))


def read_text(path: Path) -> tuple[str, str]:
    """The text and its encoding. Blackboard's own download is UTF-16, with a byte order mark."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} is larger than {MAX_BYTES >> 20} MiB, which no class's sheet is.")
    if data.startswith(WORKBOOK_MAGIC):
        raise UsageError(f"{path} is a workbook or an archive. Save the sheet as 'CSV UTF-8'.")
    found = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=MAX_BYTES)["encoding"]
    with suppress(UnicodeDecodeError):
        if found and "\0" not in (text := data.decode(found)):
            return text, codecs.lookup(found).name
    raise UsageError(f"{path} is damaged, or is not text. Save the sheet as 'CSV UTF-8'.")


def read_sheet(path: Path, is_header: Callable[[set[str]], bool]) -> Sheet | None:
    """None without a header. Finding it also tells the separator, and passes over a title above it."""
    text, encoding = read_text(path)
    csv.field_size_limit(MAX_BYTES)
    best: tuple[int, str, int] | None = None
    for separator in SEPARATORS:
        filled = ((at, cells) for at, cells in enumerate(_reader(text, separator)) if "".join(cells).strip())
        for position, cells in islice(filled, MAX_TITLE_ROWS):
            headings = set(map(heading, cells)) - {""}
            if is_header(headings) and (best is None or len(headings) > best[0]):
                best = (len(headings), separator, position)
    if best is None:
        return None
    _, separator, position = best
    header, *rows = _rows(path, text, separator, position)
    sheet = Sheet(path, header.cells, [], separator, encoding)
    width = len(header.cells)
    for row in rows:
        if "".join(row.cells[width:]).strip():
            problem = f"the row is longer than the header. Put quotes around a cell that holds {separator!r}."
            raise sheet.error(row, problem)
        if heading("".join(row.cells)) and row.cells != header.cells:
            sheet.rows.append(Row(row.line, (row.cells + [""] * width)[:width]))
    return sheet


def _reader(text: str, separator: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _rows(path: Path, text: str, separator: str, start: int) -> list[Row]:
    rows, line = [], 1
    for cells in _reader(text.rstrip("\x1a") + "\n\n", separator):
        rows.append(Row(line, cells))
        line += 1 + sum(cell.count("\n") for cell in cells)
    # An open quote swallows every row after it, and so the empty one that was added.
    if rows[-1].cells:
        raise UsageError(f'{path}:{rows[-1].line}: a quote (") is opened here and never closed.')
    return rows[start:]


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running it as a formula."""
    return f"'{cell}" if FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell


def figure(points: float | None) -> str:
    return "" if points is None else f"{points:.4f}".rstrip("0").rstrip(".")


def to_csv(rows: Iterable[Sequence[str]], separator: str = ",", encoding: str = "utf-8") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


def encoded(text: str, encoding: str) -> bytes:
    """As the sheet was saved, unless a new name or answer has a character that its code page lacks."""
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        return text.encode("utf-8-sig")
