"""Decides which of a submission's files answer the assignment."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from grader.findings import Finding
from grader.intake import names
from grader.intake.includes import INCLUDE, Closure
from grader.intake.records import ChosenFiles, Submission
from grader.intake.texts import Texts, clean, flaw, nearest

MAX_FOLDERS_COMPARED = 8
NAMES_SHOWN = 6
Candidates = dict[str, list[str]]


def select(
    submission: Submission,
    wanted: Sequence[str],
    provided: Collection[str],
    optional: Sequence[str] = (),
    *,
    starters: Mapping[str, bytes] | None = None,
    folder: str | None = None,
) -> ChosenFiles:
    """`starters` and `folder`, the name that the handout gives its folder, settle what would be ambiguous."""
    if submission.problem:
        return ChosenFiles({}, (submission.problem,))
    texts = Texts(submission.files)
    asked = [*wanted, *optional]
    candidates = {name: _called(texts, name, [*asked, *provided]) for name in asked}
    for name, paths in candidates.items():
        starter = clean((starters or {}).get(name, b"")).strip()
        worked_on = [path for path in paths if texts[path].strip() not in (starter, b"")]
        if not worked_on and [name] == list(wanted) and not _skipped(submission, name):
            # Beside an untouched starter, another file may be the answer or only a spare: both are rivals.
            paths = paths + _under_any_name(texts, name, [*asked, *provided, *(starters or {})])
        candidates[name] = worked_on or paths
    if any(_lies_in(path, folder) for name in wanted or optional for path in candidates[name]):
        # What this folder lacks is not to be taken from another assignment's.
        candidates = {
            name: [path for path in paths if _lies_in(path, folder)]
            or [path for path in paths if "/" not in path]
            for name, paths in candidates.items()
        }

    homes = _homes(candidates, wanted)
    picks = {name: _pick(texts, paths, homes) for name, paths in candidates.items()}
    rivals = {name: paths for name, paths in picks.items() if len(paths) > 1}
    chosen = {
        name: paths[0] for name, paths in picks.items() if len(paths) == 1 and not flaw(texts.raw[paths[0]])
    }
    closure = Closure(texts, chosen, asked, provided)
    rivals = rivals or closure.rivals
    for home in homes[1:MAX_FOLDERS_COMPARED] if not rivals else ():
        twin = {name: _twin(texts, path, candidates[name], home) for name, path in chosen.items()}
        rivals |= _differences(texts, closure, Closure(texts, twin, asked, provided))

    findings = [_ambiguous(name, paths) for name, paths in rivals.items()]
    for name in asked:
        if name not in chosen and name not in rivals:
            findings += _unusable(submission, name, picks[name], required=name in wanted)
    findings += _left_out(submission) if wanted else []
    return ChosenFiles(closure.sources, tuple(findings), bool(rivals), closure.origins)


def _called(texts: Texts, name: str, known: Sequence[str]) -> list[str]:
    """`task-2.cu` is no resubmission of `task.cu` where the assignment has both."""
    others = {names.plain(other) for other in known} - {names.plain(name)}
    paths = [path for path in texts.called(name) if names.plain(path) not in others]
    if "/" in name:
        return [
            path for path in paths if _lies_in(path, posixpath.basename(posixpath.dirname(name)))
        ] or paths
    return paths


def _under_any_name(texts: Texts, name: str, known: Sequence[str]) -> list[str]:
    taken = {path for other in known for path in texts.called(other)}
    free = [path for path in texts.raw if path not in taken and not names.plain(path).endswith(".yaml")]
    alike = [path for path in free if names.plain(path).endswith(posixpath.splitext(name)[1].lower())]
    units = alike or [path for path in free if names.plain(path).endswith(names.UNITS)]
    included = {
        names.plain((line["quoted"] or line["angled"]).decode())
        for path in units
        for line in INCLUDE.finditer(texts[path])
        if line["directive"]
    }
    outermost = [path for path in units if names.plain(path) not in included]
    return outermost or units or (free if len(free) == 1 else [])


def _lies_in(path: str, folder: str | None) -> bool:
    return folder is not None and _gist(folder) in map(_gist, path.split("/")[:-1])


def _gist(folder: str) -> str:
    """The same for HW05, hw5 and Hw_05."""
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", folder.lower())


def _homes(candidates: Candidates, wanted: Sequence[str]) -> list[str]:
    """The folders with most of the wanted files. Another assignment's folder may share a name or two."""
    counts = Counter(home for name in wanted for home in set(map(posixpath.dirname, candidates[name])))
    most = max(counts.values(), default=0)
    return sorted((home for home in counts if counts[home] == most), key=lambda home: (len(home), home)) or [
        ""
    ]


def _pick(texts: Texts, paths: list[str], homes: list[str]) -> list[str]:
    """More than one path means that they differ, and that any could be the answer."""
    folders = set(homes)
    found = {path for path in paths if posixpath.dirname(path) in folders}
    for home in homes[:MAX_FOLDERS_COMPARED]:
        found.update(nearest(paths, home))
        # A loose file above a complete folder may well be a later correction.
        found.update(path for path in paths if f"/{home}/".startswith(f"/{path}".rpartition("/")[0] + "/"))
    usable = [path for path in found if not flaw(texts.raw[path])]
    return texts.distinct(usable) or sorted(found)[:1]


def _twin(texts: Texts, path: str, paths: list[str], home: str) -> str:
    return next((other for other in nearest(paths, home) if texts[other] == texts[path]), path)


def _differences(texts: Texts, one: Closure, other: Closure) -> Candidates:
    """Two folders may hold the same main file, but different headers."""
    pairs = {key: [path, other.origins.get(key, path)] for key, path in one.origins.items()}
    return {key: pair for key, pair in pairs.items() if len(texts.distinct(pair)) > 1}


def _ambiguous(name: str, paths: list[str]) -> Finding:
    return Finding(
        "missing-file",
        f"more than one file could be {name}, and they differ: {_listed(paths)}",
        file=name,
        hint="Keep only the one that should be graded.",
        topic="ambiguous",
    )


def _unusable(submission: Submission, name: str, paths: list[str], required: bool) -> list[Finding]:
    if paths:
        fault = flaw(submission.files[paths[0]])
        if not required and fault == "is empty":
            return []
        message, hint = f"{paths[0]} {fault}", "Save the file as plain text in UTF-8, and hand it in again."
    elif skipped := _skipped(submission, name):
        message, hint = (
            f"{skipped} was refused: {submission.skipped[skipped]}",
            "Hand in the source file itself.",
        )
    elif required:
        held = [*submission.files, *submission.others]
        message = f"{name} is missing. The submission holds {_listed(held) or 'no source files'}"
        hint = f"Name the file {name}. It may be in any folder."
    else:
        return []
    return [Finding("missing-file", message, "error" if required else "warning", file=name, hint=hint)]


def _skipped(submission: Submission, name: str) -> str | None:
    return next((path for path in submission.skipped if names.original(path) == names.plain(name)), None)


def _left_out(submission: Submission) -> list[Finding]:
    archives = [
        (path, why) for path, why in sorted(submission.skipped.items()) if names.role(path) != "source"
    ]
    return [
        Finding("missing-file", f"{path} was not opened: {why}", "warning", topic=path)
        for path, why in archives[:NAMES_SHOWN]
    ]


def _listed(paths: list[str]) -> str:
    more = len(paths) - NAMES_SHOWN
    return ", ".join(paths[:NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
