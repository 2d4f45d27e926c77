"""Keeps an eye on the scratch folder."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MAX_NEW_FILES = 4096
FULL_DISK_BYTES = 64 << 10
# A compiler that runs out of space deletes its temporary files, so the disk no longer looks quite full.
NEARLY_FULL_DISK_BYTES = 16 << 20


class Scratch:
    def __init__(self, folder: Path, limit: int) -> None:
        self.folder = folder
        self._limit = limit
        self._count_before, self._bytes_before = self._census()

    def overflows(self, unnamed_bytes: int = 0) -> bool:
        count, size = self._census()
        return (
            count - self._count_before > MAX_NEW_FILES
            or size + unnamed_bytes - self._bytes_before > self._limit
        )

    def disk_is_full(self, failed: bool) -> bool:
        disk = os.statvfs(self.folder)
        free = (disk.f_bfree if os.geteuid() == 0 else disk.f_bavail) * disk.f_frsize
        no_space = disk.f_blocks > 0 and free < (NEARLY_FULL_DISK_BYTES if failed else FULL_DISK_BYTES)
        return no_space or (disk.f_files > 0 and disk.f_favail == 0)

    def hand_to(self, user: int) -> None:
        for path in (str(self.folder), *(path for path, _ in self._entries())):
            with suppress(FileNotFoundError):
                os.chown(path, user, user, follow_symlinks=False)

    def restore_modes(self, compiled: bool) -> None:
        """Lets the grader read what was written, and run what a linker, denied chmod, left unexecutable."""
        for name, info in self._entries():
            if stat.S_ISREG(info.st_mode):
                with suppress(OSError):
                    _restore_mode(Path(name), info.st_mode, compiled)

    def _census(self) -> tuple[int, int]:
        sizes = [info.st_size if stat.S_ISREG(info.st_mode) else 0 for _, info in self._entries()]
        return len(sizes), sum(sizes)

    def _entries(self) -> Iterator[tuple[str, os.stat_result]]:
        folders = [str(self.folder)]
        while folders:
            with suppress(OSError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    with suppress(FileNotFoundError):
                        yield entry.path, entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)


def _restore_mode(path: Path, mode: int, compiled: bool) -> None:
    if not mode & stat.S_IRUSR:
        path.chmod(0o600)
    if compiled and not mode & stat.S_IXUSR:
        with path.open("rb") as file:
            if file.read(4) == b"\x7fELF":
                path.chmod(0o755)
