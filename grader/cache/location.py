"""Where the cache is."""

import functools
import os
import stat
from pathlib import Path

import platformdirs

from grader.errors import MachineError

NAME = "cuda-grader"
PRIVATE = stat.S_IFDIR | 0o700
SHARED_FOLDERS = ("/tmp", "/var/tmp")
ST_NOEXEC = 8


def cache_root() -> Path:
    """Private to the user, since it holds expected outputs."""
    try:
        usual = platformdirs.user_cache_path(NAME)
    except RuntimeError:  # There is no home folder, as for a container's user who has only a number.
        usual = None
    return _first_fit(os.environ.get("GRADER_CACHE"), usual, os.environ.get("TMPDIR") or "/tmp")


@functools.cache
def _first_fit(chosen: str | None, usual: Path | None, temporary: str) -> Path:
    if chosen:
        if problem := _prepare(root := Path(chosen).absolute()):
            raise MachineError(f"GRADER_CACHE is {root}, but {problem}. Fix: set it to another folder")
        return root
    if usual and not _prepare(usual):
        return usual
    for shared in (temporary, *SHARED_FOLDERS):
        spare = Path(shared, f"{NAME}-{os.geteuid()}").absolute()
        # Another user could have made it first, and filled it with programs for this one to run.
        if not _prepare(spare) and (spare.lstat().st_uid, spare.lstat().st_mode) == (os.geteuid(), PRIVATE):
            return spare
    raise MachineError(
        "neither the home folder nor the temporary one can hold the cache. "
        "Fix: set GRADER_CACHE to a folder that you can write and run programs in"
    )


def _prepare(folder: Path) -> str | None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        return f"it cannot be made ({error.strerror})"
    return unfit(folder)


def unfit(folder: Path) -> str | None:
    """Why programs cannot be built or kept there."""
    if not os.access(folder, os.W_OK | os.X_OK):
        return "you cannot write there"
    if os.statvfs(folder).f_flag & ST_NOEXEC:
        return "its disk is mounted noexec"
    return None if str(folder).isprintable() else "its path is not printable UTF-8"
