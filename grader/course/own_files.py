"""The files that the grader made in a folder, which are the only ones that it replaces or deletes."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from grader.atomic import remove_drafts, write_atomically
from grader.errors import UsageError

UNKNOWN = ""
"""In place of the checksum of a file that the grader made, and may have been stopped in replacing."""
ALTERED = "altered"
"""In place of the checksum of one that is known to be no longer as it was made."""


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


class OwnFiles:
    """Names are paths inside the folder."""

    def __init__(self, folder: Path, checksums: dict[str, str], attic: Path) -> None:
        """A file that was changed since it was made may hold somebody's edits, so it goes to `attic`."""
        self._folder, self._attic = folder, attic
        self.checksums = {name: it for name, it in checksums.items() if it or self.exists(name)}
        self.set_aside: list[str] = []

    def exists(self, name: str) -> bool:
        return os.path.lexists(self._folder / name)

    def is_foreign(self, name: str) -> bool:
        return name not in self.checksums and self.exists(name)

    def check_writable(self, names: Iterable[str]) -> None:
        for name in filter(self.is_foreign, names):
            raise UsageError(
                f"{self._folder / name} would be overwritten, and the grader did not make it. "
                "Move it, or give --out another folder."
            )

    def is_intact(self, name: str) -> bool:
        try:
            return checksum((self._folder / name).read_bytes()) == self.checksums.get(name)
        except (FileNotFoundError, IsADirectoryError):
            return False

    def holds(self, name: str, content: bytes) -> bool:
        return self.checksums.get(name) == checksum(content) and self.is_intact(name)

    def write(self, name: str, content: bytes) -> None:
        self.check_writable([name])
        self._rescue(name)
        self.checksums[name] = UNKNOWN
        write_atomically(self._folder / name, content)
        self.checksums[name] = checksum(content)

    def remove(self, name: str) -> None:
        remove_drafts(self._folder / name)
        if name in self.checksums:
            self._rescue(name)
            (self._folder / name).unlink(missing_ok=True)
            del self.checksums[name]

    def _rescue(self, name: str) -> None:
        if self.checksums.get(name) and self.exists(name) and not self.is_intact(name):
            place = self._attic / os.urandom(4).hex() / name
            place.parent.mkdir(parents=True)
            (self._folder / name).rename(place)
            self.set_aside.append(name)
