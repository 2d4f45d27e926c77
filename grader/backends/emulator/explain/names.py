"""Arrays and their elements, as the source calls them."""

import re
from math import prod
from typing import NamedTuple


def source_name(symbol: str) -> str:
    """A variable's own name, without the function or namespace that its mangled symbol holds."""
    symbol = symbol.partition("#")[0].partition("$")[0] or symbol
    if symbol.startswith("_ZZ"):  # After the function's own symbol come an E, the name, and maybe a number.
        for length in re.finditer(r"(?<=E)\d+", symbol):
            end = length.end() + int(length[0])
            if end <= len(symbol) and re.fullmatch(r"|_\d|__\d+_", symbol[end:]):
                return symbol[length.end() : end]
        return symbol
    name, rest = symbol, symbol.removeprefix("_Z") if symbol.startswith("_Z") else ""
    while part := re.match(r"[NL]*(\d+)", rest):
        end = part.end() + int(part[1])
        name, rest = rest[part.end() : end], rest[end:]
    return name


class Array(NamedTuple):
    name: str
    """Empty if it is not known; `phrase` then stands in."""
    phrase: str
    start: int
    """Within its region."""
    size: int
    element_size: int
    shape: tuple[int, ...] | None = None
    """Empty for a scalar."""
    is_nested: bool = False
    """Whether the source has one index for each dimension."""

    @property
    def title(self) -> str:
        return self.name or self.phrase

    def element(self, offset: int) -> str:
        index = (offset - self.start) // self.element_size
        if not self.name:
            return f"element {index} of {self.phrase}"
        if self.shape == () and index == 0:
            return self.name
        indices = []
        for extent in reversed(self.shape[1:] if self.shape and self.is_nested else ()):
            index, inner = divmod(index, extent)
            indices.append(inner)
        return self.name + "".join(f"[{each}]" for each in (index, *reversed(indices)))

    def extent(self) -> str:
        count, spare = divmod(self.size, self.element_size)
        if spare:
            return f"{self.size} bytes, and an element takes {self.element_size}"
        is_matrix = self.shape and len(self.shape) > 1 and prod(self.shape) == count
        dimensions = f" ({' x '.join(map(str, self.shape or ()))})" if is_matrix else ""
        return f"{count} element{'s' * (count != 1)}{dimensions}"
