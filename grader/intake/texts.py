"""A submission's files as clean text, and which of them go by a given name."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from grader.intake import names

LINE_END = re.compile(r"\r\r?\n|\r")
DOCUMENT_STARTS = (b"%PDF", b"{\\rtf", b"PK\x03\x04", b"\x7fELF")
STRAY_NULS = 8


def clean(data: bytes) -> bytes:
    text = LINE_END.sub("\n", data.decode("utf-8-sig", "replace"))
    return text.replace("\0", " ").replace("\x1a", " ").encode()


def flaw(data: bytes) -> str | None:
    if data.startswith(DOCUMENT_STARTS) or data.count(0) > STRAY_NULS + len(data) // 1000:
        return "is not plain UTF-8 text"
    return None if clean(data).strip() else "is empty"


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
        """One path, the shortest, for each different text."""
        by_text: dict[bytes, str] = {}
        for path in sorted(paths, key=lambda path: (len(path), path)):
            by_text.setdefault(self[path].rstrip(), path)
        return list(by_text.values())


def nearest(paths: Iterable[str], folder: str) -> list[str]:
    """Those in the folder itself, or else those that share most of their way with it."""

    def closeness(path: str) -> tuple[bool, int]:
        home = posixpath.dirname(path)
        return home == folder, names.shared_start([f"{home}/", f"{folder}/"]).count("/")

    ranked = [(closeness(path), path) for path in paths]
    best = max(ranked)[0] if ranked else None
    return [path for rank, path in ranked if rank == best]
