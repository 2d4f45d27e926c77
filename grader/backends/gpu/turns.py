"""Lets all the graders on a machine share a GPU, and gives it to one alone for a timing."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class Turns:
    def __init__(self, bus: str) -> None:
        self._stem = Path(tempfile.gettempdir(), f"cuda-grader-gpu-{bus.replace(':', '-')}")
        self._held = False

    @contextmanager
    def take(self, alone: bool = False) -> Iterator[None]:
        """Inside another turn it does nothing."""
        if self._held:
            yield
            return
        with self._opened("gate") as gate, self._opened("lock") as lock:
            # Waiting in the gate keeps newcomers out, or a busy class would never leave the GPU empty.
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
            fcntl.flock(gate, fcntl.LOCK_UN)
            self._held = True
            try:
                yield
            finally:
                self._held = False

    @contextmanager
    def _opened(self, role: str) -> Iterator[int]:
        path = Path(f"{self._stem}.{role}")
        # Linux refuses O_CREAT on another user's file in a shared folder.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | (0 if path.exists() else os.O_CREAT), 0o444)
        try:
            if os.fstat(descriptor).st_uid == os.geteuid():
                os.fchmod(descriptor, 0o444)  # A strict umask would lock every other user's grader out.
            yield descriptor
        finally:
            # A fork may hold a copy, so closing alone would not unlock it.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)
