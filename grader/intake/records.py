"""What intake hands on."""

import hashlib
from datetime import datetime
from typing import Literal

from msgspec import Struct, msgpack

from grader.findings import Finding

Platform = Literal["canvas", "moodle", "blackboard", "gradescope", "folder"]
UNREAD = "unread"
"""The topic of a finding about something that was handed in, and that the grader could not read or place."""


class Submission(Struct, frozen=True):
    files: dict[str, bytes]
    """Sources, headers and YAML files as handed in, by relative path. An inner archive counts as a folder."""
    others: dict[str, int] = {}
    """The sizes of documents, such as PDFs and images."""
    problem: Finding | None = None
    """Why there is nothing to grade."""
    skipped: dict[str, str] = {}
    """Why an inner archive, a link or an outsize source was left out."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(msgpack.encode(self, order="sorted")).hexdigest()


class ChosenFiles(Struct, frozen=True):
    sources: dict[str, bytes]
    """UTF-8 with LF line ends, by the path to build it under."""
    findings: tuple[Finding, ...] = ()
    """An error's `file` is the wanted name that is absent from `sources`, or None if it concerns them all."""
    ambiguous: bool = False
    """Two files could be the answer. A person must choose, so this is never a zero."""
    origins: dict[str, str] = {}
    """Where each of `sources` lies in the submission."""

    @property
    def left_open(self) -> Literal["ambiguous", "unread"] | None:
        """Why a person must look at the submission before these files can be graded."""
        if self.ambiguous:
            return "ambiguous"
        return "unread" if any(found.topic == UNREAD for found in self.findings) else None


class Person(Struct, frozen=True):
    name: str
    sid: str = ""
    email: str = ""


class Stray(Struct, frozen=True):
    """Something in a class's download that is graded for nobody."""

    name: str
    reason: str


class Upload(Struct, frozen=True):
    """A file or folder of a download that belongs to one student."""

    path: tuple[str, ...]
    name: str
    """What the student called it, without the platform's prefix. Empty for a folder."""


class Owner(Struct, frozen=True, kw_only=True):
    """Whose work it is, as far as the download tells."""

    id: str
    """Unique in the class, the same in the next download, and safe as a folder's name."""
    name: str
    platform_id: str = ""
    """Canvas's user id, Moodle's participant id, Blackboard's username or Gradescope's submission id."""
    members: tuple[Person, ...] = ()
    """Gradescope's submitters; several for a group."""
    late: bool = False
    """Only Canvas says so."""
    submitted_at: datetime | None = None
    """Blackboard's has no time zone."""
    notes: tuple[str, ...] = ()
    """For the instructor."""
    parts: tuple[Upload, ...] = ()
