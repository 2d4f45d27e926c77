"""Finds the numbers in what a program printed, among its labels and units."""

import re
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from grader.backends.records import Values

PIECE_BYTES = 1 << 20

_NUMBER = re.compile(
    rb"(?<![\w.])[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?:nan|inf(?:inity)?)\b)", re.IGNORECASE
)
_INDEX = re.compile(rb"(?<=[\w\]])(?:\[[^\[\]\n.]{0,30}\]|\([\d ]{1,30}\)(?= ?[:=]))")
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_LABEL = re.compile(rb"^.*[:=]", re.MULTILINE)
_WORDY_LINE = re.compile(rb"^(?=.*[A-DF-Za-df-z]).*", re.MULTILINE)
_TO_SPACES = bytes.maketrans(b",;\t\r", b"    ")
_TO_COMMAS = bytes.maketrans(b" ;\t\r\n", b",,,,,")
_FLOATS = msgspec.json.Decoder(list[float])


def readings(text: bytes, comment: str | None = None) -> Iterator[Values]:
    """The numbers, read ever more strictly: all; those after a line's label; those on wordless lines."""
    comments = [re.compile(rb"^ *" + re.escape(comment.encode()) + rb".*", re.MULTILINE)] if comment else []
    for noise in ([], [_LABEL], [_WORDY_LINE]):
        found, all_plain = bytearray(), True
        for piece in _pieces(text):
            plain = _plain_numbers(piece)
            all_plain &= plain is not None
            found += (_numbers_among_words(piece, comments + noise) if plain is None else plain).data
        yield np.frombuffer(found, np.float64)
        if all_plain:
            return


def _pieces(text: bytes) -> Iterator[bytes]:
    """Whole lines where it can, so that a label in 300 MB of numbers slows down only its own piece."""
    start = 0
    while start < len(text):
        least, most = start + PIECE_BYTES, start + 2 * PIECE_BYTES
        ends = (text.find(gap, least, most) + 1 for gap in (b"\n", b" ", b"\t", b","))
        end = next(filter(None, ends), most) if most < len(text) else len(text)
        yield text[start:end]
        start = end


def _plain_numbers(piece: bytes) -> Values | None:
    """A JSON parser reads 17 digits several times faster than float() does."""
    listed = np.frombuffer(b"," + piece.translate(_TO_COMMAS).rstrip(b","), np.uint8)
    is_comma = listed == ord(",")
    repeats = is_comma[1:] & is_comma[:-1]
    kept = listed[1:][~repeats] if repeats.any() else listed[1:]
    try:
        numbers = _FLOATS.decode(b"".join((b"[", kept.data, b"]")))
    except msgspec.DecodeError:
        return None
    return np.fromiter(numbers, np.float64, len(numbers))


def _numbers_among_words(piece: bytes, noise: Sequence[re.Pattern[bytes]]) -> Values:
    piece = _COLOUR.sub(b"", piece).translate(_TO_SPACES)
    for pattern in (_INDEX, *noise):
        piece = pattern.sub(b" ", piece)
    return np.array(_NUMBER.findall(piece), np.float64)


def rounding_of(digits: int) -> tuple[float, float]:
    """The most that printing at this precision changes a value: absolutely with %f, relatively with %g."""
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
