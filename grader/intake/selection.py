"""Decides which of a submission's files answer the assignment."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from grader.findings import Finding
from grader.intake import names, unread
from grader.intake.includes import Closure
from grader.intake.records import ChosenFiles, Submission
from grader.intake.renamed import under_any_name
from grader.intake.texts import EMPTY, Texts, clean, flaw, is_same, nearest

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
    entry: str | None = None,
) -> ChosenFiles:
    """Three things settle what would be ambiguous: `starters`, the name that the handout gives its `folder`,
    and the name of the `entry` point, which an answer under another name must mention.
    """
    if submission.problem:
        return ChosenFiles({}, (submission.problem,))
    texts = Texts(submission.files)
    asked = [*wanted, *optional]
    candidates = {name: _called(texts, name, [*asked, *provided]) for name in asked}

    def is_work(name: str, path: str) -> bool:
        return bool(texts[path].strip()) and not is_same(texts[path], clean((starters or {}).get(name, b"")))

    for name, paths in candidates.items():
        worked_on = [path for path in paths if is_work(name, path)]
        if not worked_on and [name] == list(wanted) and not unread.skipped_as(submission, name):
            # Beside an untouched starter, another file may be the answer or only a spare: both are rivals.
            known = [*asked, *provided, *(starters or {})]
            paths = paths + under_any_name(texts, name, known, None if _is_lone(submission) else entry)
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
    has_work = any(is_work(name, chosen[name]) for name in wanted or optional if name in chosen)
    for name in asked:
        if name in rivals or (name in chosen and has_work):
            continue
        if found := unread.in_place_of(submission, name, picks[name], [name] == list(wanted)):
            findings.append(found)
        elif name not in chosen:
            findings += _unusable(submission, name, picks[name], required=name in wanted)
    findings += unread.among(submission, closure.origins.values())
    findings += _left_out(submission, findings) if wanted else []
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


def _is_lone(submission: Submission) -> bool:
    """A lone source is the answer even without the entry point, which the student is then told of."""
    units = [path for path in submission.files if names.plain(path).endswith(names.UNITS)]
    return len(units) <= 1 and not submission.skipped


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
    return next((other for other in nearest(paths, home) if is_same(texts[other], texts[path])), path)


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
        if not required and fault == EMPTY:
            return []
        message, hint = f"{paths[0]} {fault}", "Hand in the file that holds your code."
    elif required:
        held = [*submission.files, *submission.others]
        message = f"{name} is missing. The submission holds {_listed(held) or 'no source files'}"
        hint = f"Name the file {name}. It may be in any folder."
    else:
        return []
    return [Finding("missing-file", message, "error" if required else "warning", file=name, hint=hint)]


def _left_out(submission: Submission, findings: Sequence[Finding]) -> list[Finding]:
    told = "\n".join(found.message for found in findings)
    messages = {path: unread.not_opened(submission, path) for path in unread.containers(submission)}
    return [
        Finding("missing-file", message, "warning", topic=path)
        for path, message in messages.items()
        if message not in told
    ][:NAMES_SHOWN]


def _listed(paths: list[str]) -> str:
    more = len(paths) - NAMES_SHOWN
    return ", ".join(paths[:NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
