"""Writes files that others may be reading."""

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
