"""Finds the numbers in what a program printed, among its labels and units."""

import re
from collections.abc import Iterator

import numpy as np

from grader.backends.records import Values

PIECE_BYTES = 1 << 20

_NUMBER = re.compile(
    rb"(?<![\w.])[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?:nan|inf(?:inity)?)\b)", re.IGNORECASE
)
_INDEX = re.compile(rb"(?<=[\w\]])\[[^\[\]\n]{0,30}\]")
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_LABEL = re.compile(rb"^.*[:=]", re.MULTILINE)
_WORDY_LINE = re.compile(rb"^.*[A-DF-Za-df-z].*$", re.MULTILINE)
_PLAIN = b"0123456789.+-eE \t\r\n"
_SEPARATORS = bytes.maketrans(b",;", b"  ")


def readings(text: bytes, comment: str | None = None) -> Iterator[Values]:
    """The numbers, read in ever stricter ways: all; those after a line's label; those on lines without words."""
    skipped = (
        re.compile(rb"^[ \t]*" + re.escape(comment.encode()) + rb".*$", re.MULTILINE) if comment else None
    )
    for noise in (None, _LABEL, _WORDY_LINE):
        pieces = [
            _numbers(piece, [pattern for pattern in (skipped, noise) if pattern]) for piece in _pieces(text)
        ]
        yield np.concatenate(pieces) if pieces else np.empty(0)


def _pieces(text: bytes) -> Iterator[bytes]:
    """Whole lines, so that a label in 300 MB of numbers slows down only its own piece."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + PIECE_BYTES) + 1 or len(text)
        yield text[start:end]
        start = end


def _numbers(piece: bytes, noise: list[re.Pattern[bytes]]) -> Values:
    piece = piece.translate(_SEPARATORS)
    if not piece.translate(None, _PLAIN):
        try:
            return np.array(piece.split(), np.float64)
        except ValueError:
            pass  # A rule of dashes, say.
    for pattern in (_COLOUR, _INDEX, *noise):
        piece = pattern.sub(b"", piece)
    return np.array(_NUMBER.findall(piece), np.float64)


def rounding_of(digits: int) -> tuple[float, float]:
    """The most that printing at this precision changes a value: absolutely with %f, and relatively with %g."""
    return 0.501 * 10.0**-digits, 0.501 * 10.0 ** (1 - digits)


def digits_shown(values: Values) -> int | None:
    """The precision at which all these were printed, if it is below that of a double."""
    sample = [value for value in values.reshape(-1)[:200].tolist() if np.isfinite(value)]
    if all(value.is_integer() for value in sample):
        return None
    for digits in range(1, 16):
        if any(all(float(f"{value:.{digits}{style}}") == value for value in sample) for style in "gf"):
            return digits
    return None
