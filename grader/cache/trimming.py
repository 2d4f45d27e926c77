"""Holds the cache to its size, by dropping the entries that have gone unused the longest."""

import math
import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from grader.errors import UsageError

Area = Literal[
    "builds", "controls", "models", "runtime", "samples", "templates", "texts", "toolchains", "vocabularies"
]
DRAFT = "draft-"
DEFAULT_GIB = 20
IN_USE_SECONDS = 2 * 3600
"""Longer than one submission may take, so that no entry goes from under a running grader."""
EVERY_SECONDS = 600
LARGE_SHARE = 0.01

# GRADER_CACHE may name a folder that also holds the user's own files.
_OWN_NAME = re.compile(rf"[0-9a-f]{{32}}|{DRAFT}\w{{8}}")


def trim_if_due(root: Path, added_bytes: int) -> None:
    """Listing a large cache takes a while, so one grader does it now and then, and after a large entry."""
    limit, last = limit_bytes(), root / "trimmed"
    with suppress(FileNotFoundError):
        if added_bytes < LARGE_SHARE * limit and 0 <= time.time() - last.stat().st_mtime < EVERY_SECONDS:
            return
    last.touch()
    # By the disk's clock, which on a cluster is not this machine's.
    in_use_since = last.stat().st_mtime - IN_USE_SECONDS
    listed = _listed(root)
    total = sum(size for _, size, _ in listed)
    for used, size, folder in sorted(listed):
        if used < in_use_since and (total > limit or folder.name.startswith(DRAFT)):
            with suppress(OSError):
                if folder.stat().st_mtime == used:
                    remove(folder)
                    total -= size


def limit_bytes() -> float:
    text = os.environ.get("GRADER_CACHE_GIB") or str(DEFAULT_GIB)
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text) * 2**30
    raise UsageError(f"GRADER_CACHE_GIB is {text}. Fix: set it to a number, such as {DEFAULT_GIB}")


def remove(folder: Path) -> None:
    """In one step for those who look for it. If this is cut short, a later trim takes the rest."""
    gone = folder.with_name(f"{DRAFT}{os.urandom(4).hex()}")
    with suppress(FileNotFoundError):
        folder.rename(gone)
    shutil.rmtree(gone, ignore_errors=True)


def _listed(root: Path) -> list[tuple[float, int, Path]]:
    """When each entry was last used, and its size."""
    listed = []
    for folder in (it for area in get_args(Area) for it in (root / area).glob("*/")):
        if _OWN_NAME.fullmatch(folder.name):
            with suppress(OSError):  # Another grader is at work on it.
                size = sum(file.stat().st_size for file in folder.iterdir())
                listed.append((folder.stat().st_mtime, size, folder))
    return listed
