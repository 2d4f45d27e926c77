"""The results that were measured, each in a file that proves itself."""

from contextlib import suppress
from pathlib import Path

import msgspec

from grader.atomic import write_atomically
from grader.cache import digest
from grader.result.model import Result


class MeasuredResults:
    """A file is a `result.json` with one more key, a checksum of the rest and of the file's name."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str) -> Result | None:
        """None also for one that was cut, changed or swapped, which is then made again."""
        with suppress(FileNotFoundError):
            stored = self._path(key).read_bytes()
            plain = b"{" + stored.partition(b",")[2]
            if stored == _sealed(key, plain):
                return msgspec.json.decode(plain, type=Result)
        return None

    def keep(self, key: str, result: Result) -> None:
        write_atomically(self._path(key), _sealed(key, msgspec.json.encode(result)))

    def forget(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.json"


def _sealed(key: str, plain: bytes) -> bytes:
    return f'{{"seal":"{digest(key, plain)}",'.encode() + plain[1:]
