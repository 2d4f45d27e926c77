"""An entry's seal is a checksum of its name and of all its files, so any loss, change or swap breaks it."""

import os
from pathlib import Path

import xxhash

SEAL = ".seal"
READ_BYTES = 1 << 20

type Stamp = frozenset[tuple[str, int, int, int, int]]


def files_of(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name != SEAL)


def seal(draft: Path, name: str) -> None:
    (draft / SEAL).write_bytes(_checksum(draft, name))


def is_whole(folder: Path) -> bool:
    try:
        return (folder / SEAL).read_bytes() == _checksum(folder, folder.name)
    except OSError:
        return False


def stamp(folder: Path) -> Stamp | None:
    """While it stays the same, the files need not be read again. None if the folder is gone."""
    try:
        with os.scandir(folder) as listing:
            facts = [(it.name, it.stat()) for it in listing]
    except OSError:
        return None
    return frozenset((name, it.st_ino, it.st_size, it.st_mtime_ns, it.st_ctime_ns) for name, it in facts)


def _checksum(folder: Path, name: str) -> bytes:
    """Not SHA-256, which would take seconds for each large case. Only the user can write here."""
    checksum = xxhash.xxh3_128(name.encode())
    for path in files_of(folder):
        with path.open("rb", buffering=0) as file:
            facts = os.fstat(file.fileno())
            checksum.update(repr((path.name, facts.st_size, facts.st_mode & 0o100)).encode())
            while piece := file.read(min(READ_BYTES, facts.st_size)):
                checksum.update(piece)
    return checksum.hexdigest().encode()
