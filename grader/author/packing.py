"""Writes packs. Of the files that a spec points to, only the kinds that are named here go in."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from grader import __version__
from grader.cache import digest, files_of
from grader.cases.plan import Case, case_at
from grader.errors import UsageError
from grader.intake.texts import clean
from grader.judge.grading import Judge
from grader.judge.options import Options
from grader.judge.packed import key_of
from grader.spec.assignment import Assignment, Pack, reference_of
from grader.spec.loader import find_spec
from grader.spec.models import Group, Part, Question, Spec
from grader.spec.pack import FOLDER, MANIFEST, MAX_MANIFEST_BYTES, check_size, manifest_of
from grader.spec.parts import leaves
from grader.spec.rubric_rules import is_measured

HANDOUT = "README.md"
HANDOUT_FOLDER = "handout"
# A starter is often made by cutting down the solution, which then lives on in these.
_BACKUP = re.compile(r"(?:^|/)\.(?:git|ipynb_checkpoints|history)/|(?:[~#]|\.(?:bak|orig|old|sw[a-p]))$")


def own_folder(assignment: Assignment) -> Path:
    if assignment.folder is None:
        raise UsageError(f"{assignment.location} is a pack. Give the assignment that it was made from.")
    return Path(assignment.folder)


def student_pack(assignment: Assignment, options: Options) -> dict[str, bytes]:
    """The members of the zip, by name."""
    copies = _copies_for_people(assignment)
    _refuse_leaks(assignment, copies | _needed_files(assignment))
    questions = [_without_answer(it) if has_fixed_answer(it) else it for it in assignment.spec.questions]
    public = replace(assignment, spec=replace(assignment.spec, questions=questions))
    return copies | cases_folder(public, replace(options, secret=None))


def has_fixed_answer(question: Question) -> bool:
    """Then its formula is the answer itself. One over counters only gives what the report shows anyway."""
    return question.answer is not None and not is_measured(question)


def _without_answer(question: Question) -> Question:
    return Question(
        name=question.name, text=question.text, points=question.points, document=question.document
    )


def cases_folder(assignment: Assignment, options: Options) -> dict[str, bytes]:
    """All that the grader reads of a pack. It holds the hidden groups only if the options have a secret."""
    own_folder(assignment)
    spec = assignment.spec
    withheld = [
        group.name
        for group in spec.groups
        if not group.runs_anywhere or (group.hidden and options.secret is None)
    ]
    groups = [_outline(group) if group.name in withheld else group for group in spec.groups]
    kept = replace(assignment, spec=replace(spec, groups=[it for it in groups if it.name not in withheld]))
    index: dict[str, dict[str, tuple[str, int]]] = {}
    data: dict[str, bytes] = {}
    pack = Pack("", __version__, options.seed, options.secret, tuple(withheld), index)
    with Judge(kept, options) as judge:
        judge.prepare()
        judge.vouch_for_all()
        for case in _cases(judge):
            files = {it.name: it.read_bytes() for it in files_of(judge.samples.get(case).folder)}
            index[key_of(case)] = {name: (digest(it), len(it)) for name, it in files.items()}
            data |= {digest(it): it for it in files.values()}
            check_size(pack, assignment.location)
    parts = {name: replace(part, reference=None) for name, part in assignment.parts.items()}
    packed = Assignment(
        assignment.name, "", None, _rubric(spec, groups), parts, _needed_files(assignment), pack
    )
    data[MANIFEST] = manifest_of(packed)
    if len(data[MANIFEST]) > MAX_MANIFEST_BYTES:
        raise UsageError(f"the starter and the provided files of {assignment.location} are too large to pack")
    return {f"{FOLDER}/{name}": contents for name, contents in data.items()}


def _cases(judge: Judge) -> Iterator[Case]:
    for cases in judge.plan.values():
        yield from cases
    for question in judge.assignment.spec.questions:
        if question.answer is not None and is_measured(question):
            yield case_at(judge.assignment, question.part, question.at, judge.options.seed)


def _outline(group: Group) -> Group:
    """Its line of the rubric, and nothing of its cases."""
    return Group(
        name=group.name,
        points=group.points,
        credit=group.credit,
        hidden=group.hidden,
        gpu_only=group.needs_gpu,
        opt_in=group.opt_in,
    )


def _rubric(spec: Spec, groups: list[Group]) -> Spec:
    """The parts travel beside the spec, with its defaults filled in."""
    blank = {key: getattr(Part(), key) for key in Part.__struct_fields__}
    return replace(spec, **blank, parts={}, groups=groups, sweeps=[], solution=None, examples=None)


def _needed_files(assignment: Assignment) -> dict[str, bytes]:
    parts = assignment.parts.values()
    comparisons = [leaf.compare.rpartition(":")[0] for part in parts for leaf in leaves(part.args)]
    paths = [assignment.spec.starter, *(part.provided for part in parts), *filter(None, comparisons)]
    prefixes = tuple(path.rstrip("/") + "/" for path in paths)
    return _without_backups(
        {name: it for name, it in assignment.files.items() if name in paths or name.startswith(prefixes)}
    )


def _without_backups(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {name: contents for name, contents in files.items() if not _BACKUP.search(name)}


def _copies_for_people(assignment: Assignment) -> dict[str, bytes]:
    folder = own_folder(assignment)
    handout = [folder / HANDOUT, *sorted((folder / HANDOUT_FOLDER).rglob("*"))]
    copies = {it.relative_to(folder).as_posix(): it.read_bytes() for it in handout if it.is_file()}
    sources = [("starter", assignment.spec.starter)]
    for part in assignment.parts.values():
        plain = PurePosixPath(part.provided).name not in ("", "..", FOLDER)
        sources.append((PurePosixPath(part.provided).name if plain else "provided", part.provided))
    for target, path in sources:
        copies |= {f"{target}/{name}": contents for name, contents in assignment.files_in(path).items()}
    return _without_backups(copies)


def _refuse_leaks(assignment: Assignment, packed: Mapping[str, bytes]) -> None:
    """By contents, since a copy under another name, or pasted into the handout, gives as much away."""
    for name in packed:
        if name.endswith("private/secret-seed"):
            folder = name.removesuffix("private/secret-seed")
            raise UsageError(
                f"students would get a class's grades and its secret seed, in {folder}. Move them."
            )
    gists = {name: _gist(contents) for name, contents in packed.items()}
    for what, files in _private_files(assignment):
        holders = [next((name for name, text in gists.items() if _gist(it) in text), None) for it in files]
        if holders and all(holders) and any(map(_gist, files)):
            raise UsageError(f"students would get {what}, in {holders[0]}. Take it out of there.")


def _private_files(assignment: Assignment) -> Iterator[tuple[str, list[bytes]]]:
    yield "the spec", [find_spec(assignment.location).read_bytes()]
    for part in assignment.parts.values():
        if reference := reference_of(part):
            yield f"the reference {reference.file}", [assignment.files[reference.file]]
    # Some of a solution's files, such as a finished `main`, may well be handed out.
    solution = assignment.files_in(assignment.spec.solution) if assignment.spec.solution else {}
    wanted = {name for part in assignment.parts.values() for name in part.files}
    yield "the model solution", [it for name, it in solution.items() if name in wanted or len(solution) == 1]


def _gist(contents: bytes) -> bytes:
    return b"".join(clean(contents).split())


def zipped(members: Mapping[str, bytes]) -> bytes:
    """The same members always give the same bytes. Scripts are executable."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in members.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if contents.startswith(b"#!") else 0o100644) << 16
            archive.writestr(info, contents, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
