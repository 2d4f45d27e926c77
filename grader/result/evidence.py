"""What a wrong output looked like, small enough to keep in the result."""

from msgspec import Struct


class Evidence(Struct, frozen=True):
    array: str
    shape: tuple[int, ...]
    diagnosis: str = ""
