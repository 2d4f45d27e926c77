"""A loaded assignment: complete in itself, so that it can be sent to another machine."""

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from grader.cache import digest
from grader.spec.models import Part, Reference, Spec


class Pack(Struct, frozen=True):
    path: str
    grader: str
    """The version that made it."""
    seed: int
    secret: int | None
    """Only an autograder's pack has hidden cases."""
    withheld: tuple[str, ...]
    """The groups whose cases it lacks."""
    cases: dict[str, dict[str, tuple[str, int]]]
    """For each case, the checksum and the size of each file of its sample."""


class Assignment(Struct, frozen=True):
    name: str
    location: str
    """What to type for it on the command line."""
    folder: str | None
    """Where the spec lies, for the author's tools. Grading reads `files` alone. None for a pack."""
    spec: Spec
    parts: dict[str, Part]
    """With the spec's top-level defaults filled in."""
    files: dict[str, bytes]
    """Every file that the spec points to, by its path relative to the spec. Examples are left out."""
    pack: Pack | None = None
    """Where its inputs and expected outputs come from, if it has no reference."""

    @property
    def pack_name(self) -> str:
        return f"{self.name}.zip"

    def part_name(self, chosen: str | None) -> str:
        return next(iter(self.parts)) if chosen is None else chosen

    def files_in(self, path: str) -> dict[str, bytes]:
        """The files of a folder by their names inside it, or one file by its own name."""
        if path in self.files:
            return {path.rpartition("/")[2]: self.files[path]}
        prefix = path.rstrip("/") + "/"
        return {
            name.removeprefix(prefix): data for name, data in self.files.items() if name.startswith(prefix)
        }

    @property
    def fingerprint(self) -> str:
        """Changes when results must be made again, but not when they only need scoring again."""
        unscored = replace(
            self.spec,
            title="",
            luck=0.0,
            groups=[replace(group, points=0.0, credit="all") for group in self.spec.groups],
            questions=[replace(question, points=0.0) for question in self.spec.questions],
        )
        return digest(
            to_builtins(unscored, str_keys=True), self.files, self.pack and (self.parts, self.pack.cases)
        )


def reference_of(part: Part) -> Reference | None:
    return Reference(file=part.reference) if isinstance(part.reference, str) else part.reference
