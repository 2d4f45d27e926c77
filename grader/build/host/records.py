"""The ways into host code, and what a backend needs to know of a linked program."""

from pathlib import Path

from msgspec import Struct, json

from grader.build.toolchain import SharedLibraries
from grader.spec.models import Arg

MANIFEST = "manifest.json"
SOURCE_ROOT = "/student"
"""What debug information calls the folder of the student's files."""


class HostEntry(Struct, frozen=True):
    """A function to call, a program (no function), or a program whose calls of a function are watched."""

    function: str | None = None
    args: list[Arg] = []
    adapter: str | None = None
    watch: bool = False

    @property
    def parameters(self) -> list[Arg]:
        return [arg for arg in self.args if arg.role != "result" and arg.memory != "constant"]

    @property
    def result(self) -> Arg | None:
        return next((arg for arg in self.args if arg.role == "result"), None)


class Manifest(Struct, frozen=True):
    """Lies beside each linked program."""

    entry: HostEntry
    defines: dict[str, int]
    pointers: dict[str, dict[int, str]]
    """For each of the student's files, by line, the variable that an allocation there is stored in."""
    addr2line: str
    """That of the binutils which linked it."""
    addr2line_libraries: SharedLibraries
    libraries: tuple[str, ...] = ()
    """The files and folders that it loads libraries from, besides the system's."""


def read_manifest(program: str) -> Manifest:
    return json.decode(Path(program).with_name(MANIFEST).read_bytes(), type=Manifest)
