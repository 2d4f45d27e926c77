"""Lists of students: a roster, or a platform's gradebook. Each row is matched with its student."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.course.sheets import Row, Sheet, read_sheet, read_text
from grader.course.students import Index, Keys, Student, id_key, id_keys, name_keys, new_id
from grader.errors import UsageError

Platform = Literal["canvas", "moodle", "blackboard"]

IDS = (
    *("id", "student id", "studentid", "sid", "student number", "id number", "username", "user name"),
    *("user id", "login", "login id", "netid", "sis user id", "sis login id", "identifier"),
    *("github username", "email", "e mail", "email address"),
)
NAMES = ("name", "full name", "student name", "student")
FIRST_NAMES = ("first name", "firstname", "given name")
LAST_NAMES = ("last name", "lastname", "surname", "family name")
OWN_IDS: dict[Platform, str] = {"canvas": "id", "moodle": "identifier", "blackboard": "username"}
CANVAS_TEST_STUDENT = "Student, Test"


class Listed(Struct, frozen=True):
    row: Row
    name: str
    ids: tuple[str, ...]
    platform_id: str = ""
    team: str = ""


class Matches(Struct, frozen=True):
    students: dict[int, Student]
    """By the row's line."""
    by_name: list[Student]


def platform_of(headings: set[str]) -> Platform | None:
    if {"id", "section"} <= headings and headings & {"student", "lastname"}:
        return "canvas"
    if {"identifier", "grade"} <= headings:
        return "moodle"
    if "username" in headings and any("total pts" in heading for heading in headings):
        return "blackboard"
    return None


def people_in(sheet: Sheet, platform: Platform | None) -> list[Listed]:
    own = sheet.column(OWN_IDS[platform]) if platform else None
    # Canvas's and Moodle's own numbers could equal somebody else's student number.
    ids = [column for column in sheet.columns(*IDS) if column != own or platform == "blackboard"]
    names = [*sheet.columns(*FIRST_NAMES)[:1], *sheet.columns(*LAST_NAMES)[:1]]
    names = names if len(names) == 2 else sheet.columns(*NAMES)[:1] or names
    if not platform:
        ids += sheet.columns("student")
    team = sheet.column("group") if platform == "moodle" else None
    people = []
    for row in sheet.rows:
        name = " ".join(filter(None, map(row.get, names)))
        number = re.sub(r"^\D+", "", row.get(own)) if platform == "moodle" else row.get(own)
        person = Listed(row, name, tuple(filter(None, map(row.get, ids))), number, row.get(team))
        # Canvas's rows of settings, such as Points Possible, have no id.
        if (number or person.ids or (name and not platform)) and name != CANVAS_TEST_STUDENT:
            people.append(person)
    return people


def match(sheet: Sheet, platform: Platform | None, people: list[Listed], students: list[Student]) -> Matches:
    """By the surest means that both sides have. Names count only where they leave no doubt."""
    found = _by_platform(sheet, platform, people, students) if platform else {}
    # One whose id on this very platform is known cannot be somebody with another.
    others = [student for student in students if platform not in dict(student.platform_ids)]

    def candidates(
        ours: Keys, theirs: Callable[[Listed], Iterable[str]]
    ) -> list[tuple[Listed, list[Student]]]:
        done = {student.id for student in found.values()}
        index = Index((student for student in others if student.id not in done), ours)
        return [(person, index.find(theirs(person))) for person in people if person.row.line not in found]

    claimed: dict[str, Listed] = {}
    for person, hits in candidates(id_keys, lambda person: map(id_key, person.ids)):
        if len(hits) > 1:
            raise sheet.error(person.row, f"this row fits both {hits[0].id} and {hits[1].id}.")
        for student in hits:
            first = claimed.setdefault(student.id, person)
            if (first.ids, first.platform_id) != (person.ids, person.platform_id):
                raise sheet.error(person.row, f"this row and line {first.row.line} both fit {student.id}.")
            found[person.row.line] = student
    found |= _beyond_doubt(candidates(_folder_ids, _likely_folders))
    by_name = _beyond_doubt(candidates(lambda it: name_keys(it.name), lambda it: name_keys(it.name)))
    return Matches(found | by_name, list(by_name.values()))


def _by_platform(
    sheet: Sheet, platform: Platform, people: list[Listed], students: list[Student]
) -> dict[int, Student]:
    """Moodle names a team's folder after the team, and with a number that is no participant's."""
    known = [student for student in students if platform in dict(student.platform_ids)]
    by_team = _teams(sheet, people, known)
    in_teams = {student.id for student in by_team.values()}
    by_id = {id_key(dict(it.platform_ids)[platform]): it for it in known if it.id not in in_teams}
    by_id.pop("", None)
    pairs = ((it, by_team.get(it.team) or by_id.get(id_key(it.platform_id))) for it in people)
    return {person.row.line: student for person, student in pairs if student}


def _teams(sheet: Sheet, people: list[Listed], students: list[Student]) -> dict[str, Student]:
    """A folder's name lacks some of the punctuation of its team's."""
    rows = {person.team: person.row for person in people if person.team}
    found: dict[str, Student] = {}
    for student in students:
        name = student.entry.name if student.entry else ""
        alike = [name] if name in rows else [team for team in rows if name and _words(team) == _words(name)]
        for team in alike:
            if len(alike) > 1 or team in found:
                problem = f"it is unclear whether {student.id} is the work of the group {team!r}."
                raise sheet.error(rows[team], f"{problem} Give the groups distinct names in Moodle.")
            found[team] = student
    return found


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", name.casefold()))


def _folder_ids(student: Student) -> Iterable[str]:
    return id_keys(student) if student.entry and not student.entry.platform_id else ()


def _likely_folders(person: Listed) -> Iterable[str]:
    return [id_key(text.partition("@")[0]) for text in (*person.ids, person.platform_id)]


def _beyond_doubt(candidates: list[tuple[Listed, list[Student]]]) -> dict[int, Student]:
    claims = Counter(student.id for _, hits in candidates for student in hits)
    return {it.row.line: hits[0] for it, hits in candidates if len(hits) == 1 and claims[hits[0].id] == 1}


def read_roster(path: Path) -> Sheet:
    known = {*IDS, *NAMES, *LAST_NAMES}
    if sheet := read_sheet(path, lambda headings: bool(headings & known)):
        return sheet
    lines = [Row(number, [line]) for number, line in enumerate(read_text(path)[0].splitlines(), 1)]
    if any(re.search(r"[,;\t|]", line.get(0)) for line in lines):
        raise UsageError(
            f"{path} has no column headed ID, Username, Email or Name. Add a header, or list one id per line."
        )
    return Sheet(path, ["Student"], lines)


def enrol(students: list[Student], sheet: Sheet) -> list[Student]:
    """Adds those who are absent, and what the roster knows of the others."""
    platform = platform_of(sheet.headings)
    # Somebody in two sections is listed twice.
    people = list({(it.name, it.ids, it.platform_id): it for it in people_in(sheet, platform)}.values())
    if not people:
        raise UsageError(f"{sheet.path} lists no students.")
    matches = match(sheet, platform, people, students)
    if not matches.students:
        raise UsageError(
            f"nobody in {sheet.path} handed anything in, so its ids must be of another kind. "
            f"It needs a column ID with ids such as {students[0].id}"
        )
    by_name = {student.id for student in matches.by_name}
    rows_of = Counter(student.id for student in matches.students.values())
    enrolled = {it.id: replace(it, notes=(*it.notes, "Not on the roster.")) for it in students}
    taken = {student.id.casefold() for student in students}
    for person in people:
        own = ((platform, person.platform_id),) if platform and person.platform_id else ()
        student = matches.students.get(person.row.line)
        if student is None:
            known = tuple(filter(None, (*person.ids, person.platform_id, person.name)))
            student = Student(new_id(known[0], taken), person.name or known[0], None, known, own)
        elif rows_of[student.id] == 1:
            doubt = ("Found on the roster by name alone.",) if student.id in by_name and person.ids else ()
            student = replace(
                student,
                name=person.name if person.name not in ("", *person.ids) else student.name,
                other_ids=student.other_ids + person.ids,
                platform_ids=student.platform_ids + own,
                notes=student.notes + doubt,
            )
        enrolled[student.id] = student
    return sorted(enrolled.values(), key=lambda student: student.id)
