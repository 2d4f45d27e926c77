"""The student's source lines, numbered so that machine code can carry them."""

from typing import NamedTuple

from grader.backends.emulator.checks.shadow import PLACES
from grader.backends.emulator.ptx import Function, Instruction, Location

_TOLD_APART_BY_COLUMN = ("bar", "barrier", "call")


class Place(NamedTuple):
    file: str | None = None
    line: int | None = None
    column: int = 0


class Places:
    """Number 0 is for code outside the student's files, which takes the place of the call that led to it."""

    def __init__(self) -> None:
        self.all = [Place()]
        self._numbers: dict[Place, int] = {}

    def of(self, function: Function) -> list[int]:
        """One for each instruction. An instruction with no line of its own belongs to the one before."""
        found = [_own_place(instruction) for instruction in function.body]
        current = next(filter(None, found), None)
        return [self._number(current := place or current) for place in found]

    def first_in(self, function: Function) -> Place:
        return next(filter(None, map(_own_place, function.body)), Place())

    def _number(self, place: Place | None) -> int:
        if place and place not in self._numbers and len(self.all) < PLACES:
            self._numbers[place] = len(self.all)
            self.all.append(place)
        return self._numbers.get(place, 0) if place else 0


def is_students(location: Location | None) -> bool:
    return location is not None and not location.file.startswith("/")


def _own_place(instruction: Instruction) -> Place | None:
    location = instruction.location
    while location and not (location.line and is_students(location)):
        location = location.inlined_at
    if location is None:
        return None
    return Place(
        location.file, location.line, location.column * (instruction.opcode in _TOLD_APART_BY_COLUMN)
    )
