"""Tells when what seems to be missing may lie in something that the grader could not read.

Each finding from here leaves points open for a person, where a file that is really missing loses them.
"""

import posixpath
from collections.abc import Iterable, Sequence

from grader.findings import Finding
from grader.intake import names
from grader.intake.records import UNREAD, Submission
from grader.intake.texts import NOT_TEXT, flaw

PACKING_HINT = "Hand in the source files alone, or in a .zip or .tar.gz of their folder."


def containers(submission: Submission) -> list[str]:
    """The unopened things that could hold any file."""
    return sorted(path for path in submission.skipped if names.role(path) != "source")


def not_opened(submission: Submission, path: str) -> str:
    return f"{path} was not opened: {submission.skipped[path]}"


def skipped_as(submission: Submission, name: str) -> str | None:
    plain = names.plain(name)
    return next((it for it in submission.skipped if plain in (names.plain(it), names.original(it))), None)


def in_place_of(
    submission: Submission, name: str, copies: Sequence[str] = (), any_name: bool = False
) -> Finding | None:
    """For a file that has no usable copy with work in it."""
    if garbled := among(submission, copies, name):
        return garbled[0]
    if path := skipped_as(submission, name):
        message = f"{path} was refused: {submission.skipped[path]}"
        return Finding("missing-file", message, file=name, hint="Hand in the file itself.", topic=UNREAD)
    units = [path for path in submission.skipped if any_name and names.plain(path).endswith(names.UNITS)]
    if hiding := containers(submission) + units:
        message = f"{not_opened(submission, hiding[0])}. It may hold {name}"
        return Finding("missing-file", message, file=name, hint=PACKING_HINT, topic=UNREAD)
    return None


def among(submission: Submission, paths: Iterable[str], name: str | None = None) -> list[Finding]:
    hint = "Save the file as plain text in UTF-8, and hand it in again."
    return [
        Finding("missing-file", f"{path} {NOT_TEXT}", file=name or path, hint=hint, topic=UNREAD)
        for path in paths
        if flaw(submission.files[path]) == NOT_TEXT
    ]


def missed_header(submission: Submission, written: str) -> Finding | None:
    """For a header that the compiler did not find, unless the student really did not hand it in."""
    name = posixpath.basename(written.replace("\\", "/"))
    for path in (*submission.files, *submission.others):
        if names.plain(name) in (names.plain(path), names.original(path)):
            message = f"{path} was handed in, but the grader could not follow the #include that names it"
            hint = f'Write the line plainly, as #include "{name}".'
            return Finding("missing-file", message, file=name, hint=hint, topic=UNREAD)
    return in_place_of(submission, name)
