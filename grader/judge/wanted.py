"""The numbers that a program should print, and where they stand among those that it did."""

from collections.abc import Sequence
from typing import override

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader.backends.records import Values
from grader.judge.compare import differing_pieces
from grader.judge.printed import rounding_of
from grader.judge.tolerance import Allowance
from grader.spec.models import Arg

MAX_PLACES_TRIED = 1000
PLACES_AT_ONCE = 1 << 16
LEADING_VALUES = 8


class Wanted(Struct, frozen=True):
    """One item of `numbers`."""

    name: str
    values: Values | None
    """None for any duration."""
    allowance: Allowance = Allowance()
    output: Arg | None = None
    shortest: float = 0.0
    """Of a duration."""

    @property
    def size(self) -> int:
        return 1 if self.values is None else self.values.size

    def at_digits(self, digits: int) -> "Wanted":
        """Also allows for the rounding of printing so many."""
        absolute, relative = rounding_of(digits)
        own = self.allowance
        return replace(self, allowance=Allowance(own.absolute + absolute, own.relative + relative))

    def accepts(self, printed: Values) -> bool:
        if self.values is None:
            return bool(self.fits(0, printed).all())
        pieces = differing_pieces(self.values, printed)
        return all(self._close(expected, got).all() for _, expected, got in pieces)

    def fits(self, index: int, numbers: Values) -> Values:
        """Which of the numbers could be its element at this index."""
        if self.values is None:
            return (numbers >= self.shortest) & np.isfinite(numbers)
        return self._close(self.values.reshape(-1)[index : index + 1], numbers)

    def _close(self, expected: Values, got: Values) -> Values:
        """Only a program's own result can be NaN, and then it is right to print it."""
        close: Values = (self.allowance.error(expected, got) <= 1) | (np.isnan(expected) & np.isnan(got))
        return close

    @override
    def __str__(self) -> str:
        if self.values is None or not self.size:
            return self.name
        return f"{self.name} ({self.values.flat[0]!s}{', ...' * (self.size > 1)})"


def locate(wanted: Sequence[Wanted], numbers: Values, whole: bool = True) -> list[Values] | None:
    """Each item as an unbroken run, in order, with anything between. Unless `whole`, its start will do."""
    spare, start = numbers.size - sum(item.size for item in wanted), 0
    runs = []
    for item in wanted:
        skipped = _first_place(item, numbers[start:], spare, whole) if spare >= 0 else None
        if skipped is None:
            return None
        spare, start = spare - skipped, start + skipped + item.size
        runs.append(numbers[start - item.size : start])
    return runs


def _first_place(item: Wanted, numbers: Values, last: int, whole: bool) -> int | None:
    tries = 0
    for first in range(0, last + 1, PLACES_AT_ONCE):
        places = np.arange(first, min(first + PLACES_AT_ONCE, last + 1))
        for index in range(min(item.size, LEADING_VALUES)):
            places = places[item.fits(index, numbers[places + index])]
        for place in places.tolist():
            if not whole or item.accepts(numbers[place : place + item.size]):
                return int(place)
            if (tries := tries + 1) >= MAX_PLACES_TRIED:
                return None
    return None
