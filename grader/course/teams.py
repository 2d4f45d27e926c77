"""Who may have handed in work as part of a Canvas group.

Canvas's download has each group's work once, under the group's name and one member's id. Neither it nor
the gradebook lists the other members, and a grade that is uploaded for one goes to the whole group.
"""

from msgspec.structs import replace

from grader.course.roster import CANVAS_TEST_STUDENT
from grader.course.students import Student, name_keys, name_words


def note_possible_teams(students: list[Student]) -> list[Student]:
    """Nobody is surely absent unless the roster shows that each entry is one person's."""
    entries = [(student, student.entry.name) for student in students if student.entry]
    doubtful = [student for student, name in entries if not _is_own(student, name)]
    # In a group assignment, those without a group are named as in `annlee`, not as in `leeann`.
    if any("," in it.name and _letters(it.name) == _letters(name) for it, name in entries):
        doubtful = [it for it in doubtful if it.entry and it.name != it.entry.name]
    if not doubtful:
        return students
    return [it if it.entry else replace(it, possible_team=doubtful[0].id) for it in students]


def _is_own(student: Student, name: str) -> bool:
    """Whether the name in the download is the one that the roster has for that id."""
    if student.name == name:  # The roster gave none.
        return name in name_keys(CANVAS_TEST_STUDENT)
    if len(name_words(student.name)) == 1:  # It has only given names, which come last.
        return _letters(name).endswith(_letters(student.name))
    return _letters(name) in name_keys(student.name)


def _letters(name: str) -> str:
    return "".join(name_words(name))
