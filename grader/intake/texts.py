"""A submission's files as clean text, and which of them go by a given name."""

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest

import webencodings

from grader.intake import names

LINE_END = re.compile(r"\r\r?\n|\r")
# A Big5 or Shift-JIS letter can end in the byte of a backslash, and would join its comment to the next line.
HALF_A_LETTER = re.compile(r"^(?=.*\ufffd)(.*[^\x00-\x7f])\\(?=[ \t]*$)", re.MULTILINE)
DOCUMENT_STARTS = (b"%PDF", b"{\\rtf", b"PK\x03\x04")
PROGRAM_START = b"\x7fELF"
STRAY_NULS = 8
EMPTY, NOT_TEXT = "is empty", "is not plain text in UTF-8 or UTF-16"
# White space counts within a literal, between two operators, and between a macro's name and its bracket.
TOKEN = re.compile(
    rb""""(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])'|(?<=define)\s++\w++\(|[\w.]+"""
    rb"|//|/\*|\*/|->|([-+&|<>:#])\1|[-+*/%^&|<>=!]=|\S"
)


def _decoded(data: bytes) -> str:
    """As its byte order mark says, or else as UTF-8."""
    text: str = webencodings.decode(data, webencodings.UTF8)[0]
    return text


def clean(data: bytes) -> bytes:
    text = HALF_A_LETTER.sub(r"\1", LINE_END.sub("\n", _decoded(data)))
    return text.replace("\0", " ").replace("\x1a", " ").encode()


def flaw(data: bytes) -> str | None:
    if data.startswith(PROGRAM_START):
        return "is a compiled program"
    if data.startswith(DOCUMENT_STARTS) or _decoded(data).count("\0") > STRAY_NULS + len(data) // 1000:
        return NOT_TEXT
    return None if clean(data).strip() else EMPTY


def is_same(one: bytes, other: bytes) -> bool:
    """Whether two clean texts differ only in white space that means nothing."""
    return one == other or all(a == b for a, b in zip_longest(_tokens(one), _tokens(other)))


def _tokens(text: bytes) -> Iterator[bytes]:
    continued = False
    for line in text.split(b"\n"):
        tokens = [match[0].strip() for match in TOKEN.finditer(line)]
        yield from tokens
        if continued or tokens[:1] == [b"#"] or b"//" in tokens or tokens[-1:] == [b"\\"]:
            yield b"\n"
        continued = tokens[-1:] == [b"\\"]


class Texts:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.raw = files
        self._cleaned: dict[str, bytes] = {}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in files:
            for name in {names.plain(path), names.original(path)}:
                self._by_name[name].append(path)

    def __getitem__(self, path: str) -> bytes:
        if path not in self._cleaned:
            self._cleaned[path] = clean(self.raw[path])
        return self._cleaned[path]

    def called(self, name: str) -> list[str]:
        """In any folder and letter case, with or without a resubmission's number."""
        return self._by_name.get(names.plain(name), [])

    def distinct(self, paths: Iterable[str]) -> list[str]:
        """One path, the shortest, for each text that differs in more than white space."""
        by_text: dict[bytes, str] = {}
        for path in sorted(paths, key=lambda path: (len(path), path)):
            by_text.setdefault(self[path], path)
        by_tokens: dict[bytes, str] = {}
        for text, path in by_text.items():
            key = hashlib.sha256(b"\0".join(_tokens(text))).digest() if len(by_text) > 1 else b""
            by_tokens.setdefault(key, path)
        return list(by_tokens.values())


def nearest(paths: Iterable[str], folder: str) -> list[str]:
    """Those in the folder itself, or else those that share most of their way with it."""

    def closeness(path: str) -> tuple[bool, int]:
        home = posixpath.dirname(path)
        return home == folder, names.shared_start([f"{home}/", f"{folder}/"]).count("/")

    ranked = [(closeness(path), path) for path in paths]
    best = max(ranked)[0] if ranked else None
    return [path for rank, path in ranked if rank == best]
