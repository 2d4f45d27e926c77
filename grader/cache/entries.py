"""An entry is a folder that appears in one step, and is never changed."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from grader.cache import seals, trimming
from grader.cache.keys import code_digest, digest
from grader.cache.location import cache_root
from grader.errors import MachineError

_checked: dict[Path, seals.Stamp] = {}
_in_use: list[set[Path]] = []
"""For each `undisturbed` block that is open."""


def entry(area: trimming.Area, *key: object) -> Path:
    """Where the folder for this key is, or will be. If it is there, it is whole."""
    folder = cache_root() / area / digest(code_digest(), *key)
    with suppress(OSError):  # First, so that no other grader drops it as unused.
        os.utime(folder)
    stamp = seals.stamp(folder)
    if stamp is not None and _is_sound(folder, stamp):
        _note_use(folder)
    elif any(folder in used for used in _in_use):
        raise _disturbed(folder)
    elif stamp is not None and seals.stamp(folder) == stamp:  # Otherwise another grader has just mended it.
        discard(folder)
    return folder


def discard(folder: Path) -> None:
    _checked.pop(folder, None)
    trimming.remove(folder)


@contextmanager
def publishing(folder: Path) -> Iterator[Path]:
    """Yields an empty folder that becomes `folder` in one step, so that no reader sees half an entry."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=trimming.DRAFT, dir=folder.parent))
    try:
        yield draft
        seals.seal(draft, folder.name)
        stamp = seals.stamp(draft) or frozenset()
        try:
            draft.rename(folder)
        except OSError:
            if not seals.is_whole(folder):  # Otherwise another grader has just made the same entry.
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    _checked[folder] = stamp
    _note_use(folder)
    trimming.trim_if_due(folder.parent.parent, sum(size for _, _, size, _, _ in stamp))


@contextmanager
def undisturbed() -> Iterator[None]:
    """Raises if an entry that the block used was changed under it, in place of whatever came of that."""
    used: set[Path] = set()
    _in_use.append(used)
    try:
        yield
    except Exception:
        _demand_sound(used)
        raise
    else:
        _demand_sound(used)
    finally:
        _in_use.pop()


def _note_use(folder: Path) -> None:
    for used in _in_use:
        used.add(folder)


def _demand_sound(used: set[Path]) -> None:
    for folder in used:
        if (stamp := seals.stamp(folder)) is None or not _is_sound(folder, stamp):
            raise _disturbed(folder)


def _disturbed(folder: Path) -> MachineError:
    return MachineError(f"{folder} was changed or deleted while it was in use. Fix: run it again")


def _is_sound(folder: Path, stamp: seals.Stamp) -> bool:
    if _checked.get(folder) != stamp:
        if not seals.is_whole(folder):
            return False
        _checked[folder] = stamp
    return True
