"""Finds the answer to a one-file assignment when it goes by another name."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from grader.intake import names
from grader.intake.includes import included_names
from grader.intake.texts import NOT_TEXT, Texts, flaw

MAX_INCLUDE_DEPTH = 8


def under_any_name(texts: Texts, name: str, known: Sequence[str], entry: str | None) -> list[str]:
    taken = {path for other in known for path in texts.called(other)}
    free = [path for path in texts.raw if path not in taken and not names.plain(path).endswith(".yaml")]
    includes = {path: set(map(names.plain, included_names(texts[path]))) for path in free}
    if entry:
        free = _reaching(texts, entry, includes)
    alike = [path for path in free if names.plain(path).endswith(posixpath.splitext(name)[1].lower())]
    units = alike or [path for path in free if names.plain(path).endswith(names.UNITS)]
    included = {name for path in units for name in includes[path]}
    outermost = [path for path in units if names.plain(path) not in included]
    return outermost or units or (free if len(free) == 1 else [])


def _reaching(texts: Texts, entry: str, includes: Mapping[str, set[str]]) -> list[str]:
    """The files that may mention the entry point, themselves or in what they include."""
    word = re.compile(rb"\b%s\b" % re.escape(entry.encode()))
    found = {path for path in includes if word.search(texts[path]) or flaw(texts.raw[path]) == NOT_TEXT}
    for _ in range(MAX_INCLUDE_DEPTH):
        called = set(map(names.plain, found))
        found.update(path for path, included in includes.items() if not called.isdisjoint(included))
    return [path for path in includes if path in found]
