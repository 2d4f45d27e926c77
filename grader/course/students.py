"""Who is in the class, and how to find them by what other files call them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from grader.intake import Download, Entry, safe_id
from grader.intake.names import shared_start


class Student(Struct, frozen=True):
    id: str
    """Names their folder and their row of `grades.csv`."""
    name: str
    entry: Entry | None
    """None if they handed in nothing."""
    other_ids: tuple[str, ...] = ()
    platform_ids: tuple[tuple[str, str], ...] = ()
    """Such as `("canvas", "3141")`."""
    notes: tuple[str, ...] = ()
    """For the instructor."""
    possible_team: str = ""
    """For one without an entry: the id of an entry that may be their team's."""


Keys = Callable[[Student], Iterable[str]]


class Index:
    """Students by one kind of key."""

    def __init__(self, students: Iterable[Student], keys: Keys) -> None:
        self._students: dict[str, dict[str, Student]] = defaultdict(dict)
        for student in students:
            for key in filter(None, keys(student)):
                self._students[key][student.id] = student

    def find(self, keys: Iterable[str]) -> list[Student]:
        found = {student.id: student for key in keys for student in self._students.get(key, {}).values()}
        return list(found.values())


def students_of(download: Download) -> list[Student]:
    taken = {entry.id.casefold() for entry in download.entries}
    # GitHub Classroom names each clone ASSIGNMENT-USERNAME.
    shared = shared_start(entry.id for entry in download.entries)
    prefix = shared[: shared.rfind("-") + 1]
    students: list[Student] = []
    for entry in download.entries:
        if entry.members:
            students += _members(entry, taken)
        elif download.platform == "folder":
            others = (entry.name, entry.id.removeprefix(prefix))
            students.append(Student(entry.id, entry.name, entry, others, notes=entry.notes))
        else:
            own = ((download.platform, entry.platform_id),)
            students.append(Student(entry.id, entry.name, entry, (entry.platform_id,), own, entry.notes))
    return sorted(students, key=lambda student: student.id)


def _members(entry: Entry, taken: set[str]) -> Iterator[Student]:
    """Each member of a group has a row and a report of their own. The entry is named after one of them."""
    namesake = min(entry.members, key=lambda person: person.sid or person.email or "\U0010ffff")
    for person in entry.members:
        own = entry.id if person is namesake else new_id(person.sid or person.email or person.name, taken)
        yield Student(own, person.name, entry, (person.sid, person.email), notes=entry.notes)


def new_id(text: str, taken: set[str]) -> str:
    chosen = safe_id(text)
    while chosen.casefold() in taken:
        chosen += "~"
    taken.add(chosen.casefold())
    return chosen


def id_key(text: str) -> str:
    """The same after a program has taken it for a number, and dropped its zeros or added `.0`."""
    key = unicodedata.normalize("NFC", text).strip().casefold()
    number = key.removesuffix(".0")
    return (number.lstrip("0") or "0") if number.isdecimal() else key


def id_keys(student: Student) -> Iterator[str]:
    return map(id_key, (student.id, *student.other_ids))


def name_words(name: str) -> list[str]:
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c)
    )
    return re.findall(r"[^\W_]+", letters)[:12]


def name_keys(name: str) -> set[str]:
    """The same for `Ann Lee`, `Lee, Ann` and Canvas's `leeann`."""
    words = name_words(name)
    return {"".join(words[start:] + words[:start]) for start in range(len(words))}
