"""Tells an edited assignment from another one."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from msgspec import Struct

from grader.result.model import Result
from grader.spec.assignment import Assignment


class Identity(Struct, frozen=True):
    """None stands for what is not known."""

    title: str
    name: str
    folder: str | None
    files: tuple[str, ...] | None
    entry_points: tuple[str, ...] | None


def identity_of(assignment: Assignment) -> Identity:
    parts = assignment.parts.values()
    return Identity(
        assignment.spec.title,
        assignment.name,
        assignment.folder,
        tuple(sorted({name for part in parts for name in part.files})),
        tuple(sorted({part.kernel or part.function or "main" for part in parts})),
    )


def identity_behind(results: Sequence[Result]) -> Identity | None:
    """As much as results tell of their assignment."""
    if not results:
        return None
    title, name = Counter((it.title, PurePath(it.run.assignment).stem) for it in results).most_common(1)[0][0]
    files = {file for result in results if result.title == title for file in result.sources}
    return Identity(title, name, None, tuple(sorted(files)) or None, None)


def is_edit_of(old: Identity, new: Identity) -> bool:
    """An edit may change the title, the place or what students write, but not two of them at once."""
    place = old.name == new.name and (old.folder == new.folder or None in (old.folder, new.folder))
    task = _overlap(old.files, new.files) and _overlap(old.entry_points, new.entry_points)
    return (old.title == new.title) + place + task >= 2


def _overlap(old: Sequence[str] | None, new: Sequence[str] | None) -> bool:
    return old is None or new is None or not set(old).isdisjoint(new)
