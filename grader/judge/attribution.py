"""Tells when a failed build may be the assignment's doing. A person then decides, and no zero is given.

The control cannot show this, since a model solution may never use the macro or helper that is broken.
"""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from grader.build.diagnostics import missing_header
from grader.build.records import include_folders
from grader.findings import Finding
from grader.spec.assignment import Assignment
from grader.spec.models import Part

_IN_OTHER_FILE = re.compile(r"in ([^:]+): ")
_UNDECLARED = re.compile(r"""identifier "(\w+)" is undefined|'(\w+)' was not declared""")
_LINKED_WRONGLY = re.compile(r"(\w+)(?:\(.*)? is used, but no file|multiple definition of `(?:\w+::)*(\w+)")
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\\\n|.)*)", re.MULTILINE)
_NOT_CODE = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|//.*|/\*.*?\*/""")


class Attribution:
    def __init__(self, assignment: Assignment, part: Part, sources: Mapping[str, bytes]) -> None:
        spec, self._part = assignment.spec, part
        provided = assignment.files_in(part.provided)
        self._provided_names = {PurePosixPath(name).name for name in provided}
        self._own, self._provided = _text(sources), _text(provided)
        self._solution = _text(assignment.files_in(spec.solution) if spec.solution else {})
        self._starter = _text(assignment.files_in(spec.starter))

    def may_be_the_assignments(self, found: Finding) -> bool:
        if found.kind == "wrong-signature":
            return self._is_unknown_to_the_starter()
        return found.kind == "compile-error" and (
            self._lies_in_a_provided_file(found)
            or self._misses_a_name_that_only_provided_code_uses(found)
            or self._concerns_a_provided_function(found)
            or self._misses_what_the_author_counts_on(found)
            or self._uses_a_lopsided_macro()
        )

    def _is_unknown_to_the_starter(self) -> bool:
        """The spec asks for a kernel under another name than students were given."""
        name = re.sub(r"<.*|.*::", "", self._part.kernel or "")
        has_kernel = "__global__" in self._starter
        return (
            bool(name) and has_kernel and not self._solution and not _names(self._starter + self._own, name)
        )

    def _lies_in_a_provided_file(self, found: Finding) -> bool:
        """A solution that includes the file clears it, except for templates, which are compiled on use."""
        place = _IN_OTHER_FILE.match(found.message)
        if not place or place[1] not in self._provided_names:
            return False
        is_used = place[1] in self._solution or (bool(self._solution) and place[1] in self._part.link)
        return not is_used or bool(re.search("instantiat", found.detail))

    def _misses_a_name_that_only_provided_code_uses(self, found: Finding) -> bool:
        name = _name_in(_UNDECLARED, found)
        return _names(self._provided, name) and not _names(self._own + self._solution, name)

    def _concerns_a_provided_function(self, found: Finding) -> bool:
        """Unless it is one that students are meant to write."""
        name = _name_in(_LINKED_WRONGLY, found)
        written = "\n".join((self._own, self._solution, self._starter))
        is_theirs = name == self._part.function or re.search(rf"\b{name}\s*\([^;{{}}]*\)\s*\{{", written)
        return _names(self._provided, name) and not is_theirs

    def _misses_what_the_author_counts_on(self, found: Finding) -> bool:
        """A header that the starter includes too, or one in a folder that the sandbox hides."""
        if header := missing_header(found):
            return header not in self._part.files and any(
                it in self._starter for it in (f'"{header}"', f"<{header}>")
            )
        folders = include_folders(self._part.flags)
        return "Permission denied" in found.message and any(it in found.message for it in folders)

    def _uses_a_lopsided_macro(self) -> bool:
        """The compiler reports its missing bracket on the student's line."""
        bodies = ((name, _NOT_CODE.sub("", body)) for name, body in _MACRO.findall(self._provided))
        return any(body.count("(") != body.count(")") and _names(self._own, name) for name, body in bodies)


def _text(files: Mapping[str, bytes]) -> str:
    return "\n".join(text.decode(errors="replace") for text in files.values()).replace("\r", "")


def _name_in(pattern: re.Pattern[str], found: Finding) -> str:
    match = pattern.search(found.message)
    return match[1] or match[2] if match else ""


def _names(text: str, name: str) -> bool:
    return bool(name) and re.search(rf"\b{re.escape(name)}\b", text) is not None
