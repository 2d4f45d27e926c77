"""What to build, and what came of it."""

import re
from collections.abc import Sequence

from msgspec import Struct, field

from grader.findings import Finding


class Recipe(Struct, frozen=True):
    """Everything that decides a build. Files are held as bytes, so that a recipe is its own cache key."""

    sources: dict[str, bytes]
    """The student's files by relative path: those that the spec names, and their own headers."""
    units: tuple[str, ...]
    """The sources to compile. The others are only included."""
    provided: dict[str, bytes] = field(default_factory=dict)
    """The assignment's files. They are on the include path, and no finding points into them."""
    link: tuple[str, ...] = ()
    """Provided files to compile and link with host code."""
    defines: dict[str, int] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    gpu_arch: str | None = None
    """Such as `sm_90`: also make what runs on that GPU."""
    debug: bool = False
    """Build device code with -G, to confirm races and unset reads and to learn the arrays' names."""
    bare: bool = False
    """Try first without the usual headers."""


def include_folders(flags: Sequence[str]) -> list[str]:
    """Those outside the build."""
    return re.findall(r"(?:^|\0)(?:-I|-isystem|--include-path)[\0=]?(/[^\0]+)", "\0".join(flags))


class Build(Struct, frozen=True):
    """Paths are of files in the build cache.

    In the PTX, a `.file` with a relative path is the student's own; all others are absolute.
    """

    findings: tuple[Finding, ...] = ()
    """Compile errors, a wrong signature. With an error there is nothing to run."""
    ptx: tuple[str, ...] = ()
    """One for each CUDA unit."""
    gpu_binary: str | None = None
    """A module for a kernel; a program linked against the real runtime for host code."""
    program: str | None = None
    """Host code linked against the stand-in runtime."""
