"""Writes files that others may be reading."""

import glob
import os
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, or a run that was interrupted, finds the old file or the new one and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with draft.open("xb") as file:
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def update(path: Path, content: bytes) -> None:
    """Writes only what has changed, so that a run with nothing new needs no room on the disk."""
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)


def remove_drafts(path: Path) -> None:
    """Those that a killed run left. Only for a file that no other process is writing."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}"):
        draft.unlink(missing_ok=True)
