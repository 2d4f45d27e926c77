"""Follows #include lines to the student's own headers."""

import posixpath
import re
from collections.abc import Collection, Mapping
from functools import partial

from grader.intake import names
from grader.intake.texts import Texts, clean, nearest

# Comments and strings are matched too, so that what they hold is passed over.
INCLUDE = re.compile(
    rb'^(?P<directive>[ \t]*#[ \t]*include[ \t]*)(?:"(?P<quoted>[^"\n]{1,255})"|<(?P<angled>[^>\n]{1,255})>)'
    rb'|//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?',
    re.MULTILINE | re.DOTALL,
)
COMPUTED_INCLUDE = re.compile(rb"^[ \t]*#[ \t]*include[ \t]+\w", re.MULTILINE)
MACRO_LINE = re.compile(rb"^[ \t]*#[ \t]*(?:define|include[ \t]+(?=\w))(?:\\\n|.)*", re.MULTILINE)
ANY_INCLUDE = re.compile(rb'include[ \t]*+(?:["<]([^">\n]{1,255})|(?<=[ \t])\w)')
PATH = re.compile(rb"[\w./-]+")
# A student's file of such a name, say a stub for an editor, must not replace the toolchain's.
TOOLCHAIN_HEADER = re.compile(
    r"(sys|thrust|cub|cuda)/.*|(assert|ctype|errno|float|limits|malloc|math|memory|omp|signal|std[a-z]+|strings?"
    r"|time|unistd|mma|cooperative_groups|device_launch_parameters|device_functions|vector_types"
    r"|cuda|cuda_(runtime|runtime_api|fp16|bf16))\.h"
)
# For one submission. Further includes are left for the compiler to miss.
MAX_INCLUDES = 1000
MAX_FILES_CONSIDERED = 20_000
MAX_MACRO_DEPTH = 3


def included_names(text: bytes) -> list[str]:
    """As they are written between quotes or brackets."""
    lines = INCLUDE.finditer(text)
    return [
        (line["quoted"] or line["angled"]).decode(errors="replace") for line in lines if line["directive"]
    ]


def names_in_macros(texts: Collection[bytes]) -> list[str]:
    """Whatever an #include of a macro could name. Only the compiler knows which it does."""
    if not any(map(COMPUTED_INCLUDE.search, texts)):
        return []
    words = (word for text in texts for line in MACRO_LINE.findall(text) for word in PATH.findall(line))
    return [word.decode() for word in dict.fromkeys(words) if b"." in word][:MAX_INCLUDES]


def possibly_included(files: Collection[bytes]) -> list[str]:
    """From files as handed in. It errs towards too many, and is quick enough for each rerun of a class."""
    texts = [clean(data) if b"\0" in data else data for data in files]
    written = [name.decode(errors="replace") for text in texts for name in ANY_INCLUDE.findall(text)]
    return written if all(written) else written + names_in_macros(list(map(clean, texts)))


class Closure:
    """The chosen files and all that they include, laid out for a compiler on a case-sensitive disk.

    An #include that would miss its file in that layout is respelled, on its own line.
    """

    def __init__(
        self, texts: Texts, chosen: Mapping[str, str], wanted: Collection[str], provided: Collection[str]
    ):
        self.origins = dict(chosen)
        self.sources: dict[str, bytes] = {}
        self.rivals: dict[str, list[str]] = {}
        self._texts = texts
        self._fixed = {names.plain(name): name for name in (*wanted, *provided)}
        self._keys = {path: key for key, path in chosen.items()}
        self._looked_up: dict[tuple[str, str, bool], str | None] = {}
        self._considered = 0
        self._pending = list(chosen)
        for _ in range(MAX_MACRO_DEPTH):
            self._follow_includes()
            computing = [key for key, text in self.sources.items() if COMPUTED_INCLUDE.search(text)]
            for written in names_in_macros(self.sources.values()):
                for key in computing:
                    self._target(key, written, quoted=True)
        self._follow_includes()

    def _follow_includes(self) -> None:
        while self._pending:
            key = self._pending.pop(0)
            self.sources[key] = INCLUDE.sub(partial(self._respell, key), self._texts[self.origins[key]])

    def _target(self, key: str, written: str, quoted: bool) -> str | None:
        request = (posixpath.dirname(self.origins[key]), written, quoted)
        if request not in self._looked_up and len(self._looked_up) < MAX_INCLUDES:
            self._looked_up[request] = self._look_up(key, written.replace("\\", "/"), quoted)
        return self._looked_up.get(request)

    def _respell(self, key: str, line: re.Match[bytes]) -> bytes:
        if not line["directive"]:
            return line[0]
        quoted = bool(line["quoted"])
        written = (line["quoted"] or line["angled"]).decode()
        target = self._target(key, written, quoted)
        folder = posixpath.dirname(key)
        if target is None:
            return line[0]
        spelling = posixpath.relpath(f"/{target}", f"/{folder}")
        if written == (spelling if quoted else target):
            return line[0]
        return line["directive"] + b'"%s"' % spelling.encode()

    def _look_up(self, key: str, written: str, quoted: bool) -> str | None:
        if fixed := self._fixed.get(names.plain(written)):
            return fixed
        folder = posixpath.dirname(self.origins[key])
        beside = posixpath.normpath(posixpath.join(folder, written))
        if TOOLCHAIN_HEADER.fullmatch(written) and not (quoted and beside in self._texts.raw):
            return None
        found = [beside] if beside in self._texts.raw else self._search(written, beside, folder)
        if len(found) > 1:
            self.rivals[written] = found
        if len(found) != 1:
            return None
        if found[0] not in self._keys:
            self._adopt(found[0], posixpath.join(posixpath.dirname(key) if quoted else "", written))
        return self._keys[found[0]]

    def _search(self, written: str, beside: str, folder: str) -> list[str]:
        """Stands in for the -I options of the student's own build, and for a disk that ignores case."""
        called = self._texts.called(written)
        self._considered += len(called)
        if self._considered > MAX_FILES_CONSIDERED:
            return []
        tail = "/" + posixpath.dirname(posixpath.normpath(f"/{written}")).lower().strip("/")
        meant = posixpath.dirname(beside).lower()
        found = (
            [path for path in called if posixpath.dirname(path).lower() == meant]
            or [path for path in called if f"/{posixpath.dirname(path)}".lower().endswith(tail)]
            or called
        )
        return self._texts.distinct(nearest(found, folder))

    def _adopt(self, path: str, preferred: str) -> None:
        key = names.printable(posixpath.normpath(f"/{preferred}").lstrip("/"))
        if TOOLCHAIN_HEADER.fullmatch(key) or any(
            _collide(key, other) for other in (*self.origins, *self._fixed.values())
        ):
            key = f"included-{len(self.origins)}/{posixpath.basename(key)}"
        self._keys[path], self.origins[key] = key, path
        self._pending.append(key)


def _collide(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or f"{other}/".startswith(f"{one}/")
