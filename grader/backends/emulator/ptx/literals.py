"""Numbers, and the constant expressions that inline assembly may hold. Bad text raises ValueError."""

import operator
import re
import struct
from collections.abc import Callable

from grader.backends.emulator.ptx.records import Immediate

_INTEGER = r"0[xX][0-9a-fA-F]+|0[bB][01]+|\d+"
_PLAIN_INTEGER = re.compile(rf"-?(?:{_INTEGER})U?")
_FLOAT_BITS = re.compile(r"([-+]?)0(?:[fF]([0-9a-fA-F]{8})|[dD]([0-9a-fA-F]{16}))")
_DECIMAL = re.compile(r"[-+]?(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?")
_TOKEN = re.compile(rf"(?:{_INTEGER})U?|WARP_SZ|<<|>>|\S")
_MOST_TOKENS = 200

_UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "!": lambda a: int(not a),
}


def _divide(a: int, b: int) -> int:
    if b == 0:
        raise ValueError("division by zero in a constant")
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


_BINARY: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "|": (1, operator.or_),
    "^": (2, operator.xor),
    "&": (3, operator.and_),
    "<<": (4, lambda a, b: a << (b & 63)),
    ">>": (4, lambda a, b: a >> (b & 63)),
    "+": (5, operator.add),
    "-": (5, operator.sub),
    "*": (6, operator.mul),
    "/": (6, _divide),
}


def immediate(text: str) -> Immediate:
    if match := _FLOAT_BITS.fullmatch(text):
        digits = match[2] or match[3]
        bits = 4 * len(digits)
        return Immediate(int(digits, 16) ^ ((match[1] == "-") << (bits - 1)), bits)
    if _DECIMAL.fullmatch(text):
        return Immediate(int.from_bytes(struct.pack("<d", float(text)), "little"), 64)
    return Immediate(integer(text))


def integer(text: str) -> int:
    if _PLAIN_INTEGER.fullmatch(text):
        digits = text.removesuffix("U")
        return int(digits, 8 if digits.lstrip("-0").isdigit() and digits.lstrip("-")[0] == "0" else 0)
    tokens = ["", *reversed(_TOKEN.findall(text))]
    if len(tokens) <= _MOST_TOKENS:
        value = _expression(tokens, 0)
        if tokens == [""]:
            return value
    raise ValueError(f"cannot read the number {text[:40]!r}")


def _expression(tokens: list[str], binding: int) -> int:
    value = _term(tokens)
    while tokens[-1] in _BINARY and _BINARY[tokens[-1]][0] > binding:
        strength, apply = _BINARY[tokens.pop()]
        value = apply(value, _expression(tokens, strength))
    return value


def _term(tokens: list[str]) -> int:
    token = tokens.pop()
    if token in _UNARY:
        return _UNARY[token](_term(tokens))
    if token == "(":
        value = _expression(tokens, 0)
        if tokens.pop() != ")":
            raise ValueError("a parenthesis is not closed")
        return value
    if token == "WARP_SZ":
        return 32
    if not _PLAIN_INTEGER.fullmatch(token):
        raise ValueError(f"expected a number, not {token!r}")
    return integer(token)
