"""What a file's name says about it."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable
from itertools import takewhile
from typing import Literal

Role = Literal["source", "archive", "foreign-archive", "document", "other"]

UNITS = (".cu", ".cpp", ".cc", ".cxx", ".c")
HEADERS = (".h", ".cuh", ".hpp", ".hh", ".hxx")
SOURCES = (
    *UNITS,
    *HEADERS,
    ".inc",
    ".inl",
    ".tpp",
    ".ipp",
    ".def",
    ".yaml",
    ".yml",
)
DOCUMENTS = re.compile(
    r"\.(pdf|png|jpe?g|gif|svg|heic|docx?|odt|rtf|pages|md|txt|html?|xlsx?|csv|pptx?|ipynb)$"
)
# Canvas numbers a resubmission before the last dot: lab1.tar-2.gz.
ARCHIVE = re.compile(r"\.(zipx?|tar|(t|tar[^./]{0,40}\.)?(gz|zst|bz2?|xz))$", re.IGNORECASE)
FOREIGN_ARCHIVE = re.compile(
    r"\.(rar|7z|(7z|zip)\.\d{3}|z\d\d|z|t?lz|lz4|lzma|lzh|br|cab|arj|cpio|iso|dmg|sitx?|alz|egg)$",
    re.IGNORECASE,
)
SYSTEM_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "__pycache__"}
TOOL_FOLDERS = {"cmakefiles", "node_modules", "site-packages", "venv"}

# What Canvas, browsers and Finder add to a name that is taken.
RENUMBERED = re.compile(r"(?:[- ]\d{1,3}| ?\(\d{1,3}\)|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}){1,4}$")


def role(path: str) -> Role:
    name = plain(path)
    if name.endswith(SOURCES):
        return "source"
    if ARCHIVE.search(name):
        return "archive"
    if FOREIGN_ARCHIVE.search(name):
        return "foreign-archive"
    return "document" if DOCUMENTS.search(name) else "other"


def plain(path: str) -> str:
    """The last name in lower case, without the `.txt` that Notepad and upload forms make people add."""
    name = unicodedata.normalize("NFC", posixpath.basename(path)).lower().strip()
    if name.removesuffix(".txt").endswith(SOURCES):
        name = name.removesuffix(".txt")
    return name.removesuffix(".yml") + ".yaml" if name.endswith(".yml") else name


def original(path: str) -> str:
    """`plain`, and without a resubmission's number."""
    stem, suffix = posixpath.splitext(plain(path))
    return RENUMBERED.sub("", stem) + suffix


def is_hidden(name: str) -> bool:
    return (name.startswith(".") and name not in (".", "..")) or name.lower() in SYSTEM_LITTER


def is_litter(path: str) -> bool:
    return any(is_hidden(name) or name.lower() in TOOL_FOLDERS for name in path.split("/"))


def escapes(path: str) -> bool:
    return bool(re.match(r"/|[A-Za-z]:/|\.\.(/|$)", posixpath.normpath(path)))


def shared_start(texts: Iterable[str]) -> str:
    columns = zip(*texts, strict=False)
    return "".join(column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns))


def printable(name: str) -> str:
    """A name on disk may hold any bytes, which could not be stored as JSON, and control characters."""
    return name if name.isprintable() else "".join(c if c.isprintable() else "_" for c in name)
