"""Finds an assignment by name or path, checks it, and reads the files that it points to."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from grader.errors import UsageError
from grader.spec.assignment import Assignment, reference_of
from grader.spec.base import Expression
from grader.spec.document import Document
from grader.spec.models import Part, Question, Spec
from grader.spec.pack import is_pack, load_pack
from grader.spec.part_rules import check_part
from grader.spec.parts import leaves, resolve_parts
from grader.spec.problems import KeyPath, SpecProblem, demand, one_of, suggest
from grader.spec.rubric_rules import check_rubric
from grader.spec.size_rules import check_sizes

SPEC_FILE = "assignment.yaml"
BUNDLED = "bundled:"
MAX_FILES_BYTES = 64 << 20
_RATIO = re.compile(r"(\d+(?:\.\d+)?) ?: ?(\d+(?:\.\d+)?)")


def bundled_root() -> Path:
    """A wheel holds the bundled assignments inside the package; a checkout holds them beside it."""
    package = Path(__file__).resolve().parent.parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


def bundled_names() -> list[str]:
    return sorted(path.parent.name for path in bundled_root().glob(f"assignments/*/{SPEC_FILE}"))


def name_for_students(assignment: Assignment) -> str:
    """The instructor's own path is of no use on a student's machine, and is not theirs to see."""
    is_bundled = assignment.folder == str(bundled_root() / "assignments" / assignment.name)
    return BUNDLED + assignment.name if is_bundled else assignment.pack_name


def spelled(assignment: str | os.PathLike[str]) -> str:
    """A path object is never a bundled name, though `Path("./matmul")` forgets its dot."""
    text = os.fspath(assignment)
    looks_bundled = text.startswith(BUNDLED) or text in bundled_names()
    return f"./{text}" if looks_bundled and not isinstance(assignment, str) else text


def locate(location: str) -> Path:
    """Neither meaning of a name may win: the folder could be a student's, or the instructor's own variant."""
    name = location.removeprefix(BUNDLED)
    if name not in bundled_names():
        if name != location:
            raise UsageError(f"there is no bundled assignment {name}. {suggest(name, bundled_names())}")
        return Path(location)
    if name == location and os.path.lexists(name) and not _is_program(Path(name)):
        kind = "folder" if Path(name).is_dir() else "file"
        raise UsageError(
            f"{name} is both a bundled assignment and a {kind} here. "
            f"Write {BUNDLED}{name} for the bundled one, or ./{name} for the {kind}."
        )
    return bundled_root() / "assignments" / name


def _is_program(path: Path) -> bool:
    """As `nvcc -o matmul` leaves one. It cannot have been meant."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def find_spec(location: str) -> Path:
    path = locate(location)
    if (path / SPEC_FILE).is_file():
        return path / SPEC_FILE
    if path.is_dir():
        raise UsageError(f"{location} has no {SPEC_FILE}. Give the assignment first, then the submission.")
    if not path.is_file():
        raise UsageError(
            f"{location} is neither a file nor a bundled assignment. {suggest(location, bundled_names())}"
        )
    if path.suffix in (".cu", ".cpp", ".cuh", ".gz"):
        raise UsageError(f"{location} is not an assignment. Give the assignment first, then the submission.")
    return path


def load_assignment(location: str) -> Assignment:
    if is_pack(locate(location)):
        return load_pack(location)
    path = find_spec(location)
    document = Document(str(path), path.read_bytes())
    spec = document.convert(Spec)
    spec = replace(spec, questions=[_with_ratios_divided(question) for question in spec.questions])
    written = document.data["parts"] if spec.parts else {}
    parts = resolve_parts(spec, {name: set(keys) for name, keys in written.items()})
    try:
        for name, part in parts.items():
            check_part(part, parts, _path_of(name))
        check_rubric(spec, parts)
        check_sizes(spec, parts)
        files = _read_files(path.parent, spec, parts)
    except SpecProblem as problem:
        raise document.error(problem) from None
    name = path.resolve().parent.name if path.name == SPEC_FILE else path.stem
    return Assignment(name, location, str(path.resolve().parent), spec, parts, files)


def _with_ratios_divided(question: Question) -> Question:
    """`1:2` is a half, as it is in a student's answer."""

    def divided(answer: Expression) -> Expression:
        ratio = _RATIO.fullmatch(str(answer))
        return float(ratio[1]) / float(ratio[2]) if ratio and float(ratio[2]) else answer

    if isinstance(question.answer, list):
        return replace(question, answer=[divided(answer) for answer in question.answer])
    return question if question.answer is None else replace(question, answer=divided(question.answer))


def _path_of(part_name: str) -> KeyPath:
    return ("parts", part_name) if part_name else ()


def _read_files(folder: Path, spec: Spec, parts: dict[str, Part]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for key, name in _pointed_to(folder, spec, parts):
        path = folder / name
        near = [other.name for other in path.parent.glob("*")]
        demand(path.exists(), key, f"{path} does not exist. {suggest(path.name, near) if near else ''}")
        inside = [file for file in sorted(path.rglob("*")) if file.is_file()] if path.is_dir() else [path]
        size = sum(file.stat().st_size for file in inside)
        demand(size <= MAX_FILES_BYTES, key, f"{path} holds more than {MAX_FILES_BYTES >> 20} MiB.")
        for file in inside:
            stored = name if file == path else f"{name.rstrip('/')}/{file.relative_to(path).as_posix()}"
            files[stored] = file.read_bytes()
    for part_name, part in parts.items():
        prefix = part.provided.rstrip("/") + "/"
        provided = [name.removeprefix(prefix) for name in files if name.startswith(prefix)]
        needed = [("link", name) for name in part.link] + (
            [("adapter", part.adapter)] if part.adapter else []
        )
        for field, name in needed:
            one_of(name, provided, (*_path_of(part_name), field), f"in the folder {part.provided}")
    return files


def _pointed_to(folder: Path, spec: Spec, parts: dict[str, Part]) -> Iterator[tuple[KeyPath, str]]:
    if (folder / spec.starter).is_dir():
        yield ("starter",), spec.starter
    if spec.solution:
        yield ("solution",), spec.solution
    for position, group in enumerate(spec.groups):
        if group.speed:
            yield ("groups", position, "speed", "baseline"), group.speed.baseline
    for position, sweep in enumerate(spec.sweeps):
        for place, baseline in enumerate(sweep.against):
            yield ("sweeps", position, "against", place, "file"), baseline.file
    for name, part in parts.items():
        path = _path_of(name)
        if part.provided != Part().provided or (folder / part.provided).is_dir():
            yield (*path, "provided"), part.provided
        if reference := reference_of(part):
            yield (*path, "reference"), reference.file
        for leaf in leaves(part.args):
            if ":" in leaf.compare:
                yield (*path, "args"), leaf.compare.rpartition(":")[0]
