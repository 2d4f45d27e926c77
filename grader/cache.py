"""The folder that keeps builds, test data and machine code between runs."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import platformdirs

from grader import __version__


def cache_root() -> Path:
    """Private to the user, since it holds expected outputs."""
    root = Path(os.environ.get("GRADER_CACHE") or platformdirs.user_cache_path("cuda-grader")).absolute()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    return root


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values, order="deterministic")).hexdigest()[:32]


def entry(area: str, *key: object) -> Path:
    """Where the folder for this key is, or will be."""
    return cache_root() / area / digest(__version__, *key)


@contextmanager
def publishing(folder: Path) -> Iterator[Path]:
    """Yields an empty folder that becomes `folder` in one step, so that no reader sees half an entry."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix="draft-", dir=folder.parent))
    try:
        yield draft
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another process has just made the same entry.
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
