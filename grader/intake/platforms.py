"""How each course platform names the files of a download.

Each reader takes the names at the top of the download, and returns the owners of those that it recognises.
"""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from grader.intake import names
from grader.intake.records import Owner, Upload
from grader.intake.tree import Place, Tree

CANVAS_FILE = re.compile(r"(?=_(\d+)_(\d+)_(.+))")
CANVAS_TEXT = re.compile(r"(.*)_(\d+)_((?:text|link)\.html)")
CANVAS_ANONYMOUS = re.compile(r"((?:LATE_|late_)?)anon_([A-Za-z0-9]+)_(?:(\d+)_)?(.+)")
MOODLE = re.compile(r"(.*?)(?:_(\d+))?_assignsubmission_[a-z]+(?:_(.*))?")
"""The default group, which holds all who are in no other, has no number."""
BLACKBOARD = re.compile(r"(.+?)_[^_]+_(\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)")
BLACKBOARD_RECEIPT = re.compile(r"[^:\n]+: *(.*?) *\(([^()\n]+)\)\s*$")
MAX_RECEIPT_BYTES = 1 << 20


class Listing(Struct, frozen=True):
    tree: Tree
    place: Place
    is_folder: dict[str, bool]
    """By name, for all that is not hidden."""

    def files(self) -> list[str]:
        return [name for name, is_folder in self.is_folder.items() if not is_folder]

    def part(self, name: str, own_name: str | None = None) -> Upload:
        return Upload((*self.place, name), "" if self.is_folder[name] else own_name or name)

    def read(self, name: str, limit: int) -> bytes:
        item = next(self.tree.items((*self.place, name), name), None)
        return item.read() if item and item.size <= limit else b""


class Reading(Struct, frozen=True):
    owners: list[Owner]
    set_aside: dict[str, str] = {}
    """Recognised, but not to be graded, with the reason. The platform's own records have none."""


class _CanvasName(Struct, frozen=True):
    student: str
    late: bool
    user: str
    attachment: str
    file: str


def canvas(listing: Listing) -> Reading:
    by_user: dict[str, dict[str, _CanvasName]] = defaultdict(dict)
    for name in listing.files():
        if parsed := _canvas_name(name):
            by_user[parsed.user][name] = parsed
    owners = []
    for user, files in by_user.items():
        attachments = [file.attachment for file in files.values() if file.attachment]
        if len(set(attachments)) < len(attachments):
            continue  # not Canvas's ids, but something like lab_2026_10_ann.cu and lab_2026_10_bo.cu
        student = next(iter(files.values())).student
        parts = tuple(listing.part(name, file.file) for name, file in files.items())
        late = any(file.late for file in files.values())
        owners.append(Owner(id=f"{student}_{user}", name=student, platform_id=user, late=late, parts=parts))
    return Reading(owners)


def _canvas_name(name: str) -> _CanvasName | None:
    if found := CANVAS_ANONYMOUS.fullmatch(name):
        return _CanvasName("anon", bool(found[1]), found[2], found[3] or "", found[4])
    if splits := list(CANVAS_FILE.finditer(name)):
        # A group's name may end in a small number, and a file's name may begin with any.
        marked = [split for split in splits if name[: split.start()].lower().endswith("_late")]
        split = (marked or [split for split in splits if len(split[1]) > 2] or splits)[0]
        if not (name.endswith(("_text.html", "_link.html")) and len(split[1]) <= 2):
            return _canvas_parts(name[: split.start()], *split.groups())
    found = CANVAS_TEXT.fullmatch(name)
    return _canvas_parts(found[1], found[2], "", found[3]) if found else None


def _canvas_parts(prefix: str, user: str, attachment: str, file: str) -> _CanvasName:
    late = prefix.lower().endswith("_late")
    return _CanvasName(prefix[: -len("_late")] if late else prefix, late, user, attachment, file)


def moodle(listing: Listing) -> Reading:
    parts: dict[tuple[str, str], list[Upload]] = defaultdict(list)
    for name in listing.is_folder:
        if found := MOODLE.fullmatch(name):
            parts[found[1], found[2] or ""].append(listing.part(name, found[3]))
    return Reading(
        [
            Owner(id=f"{name}_{number}" if number else name, name=name, platform_id=number, parts=tuple(own))
            for (name, number), own in parts.items()
        ]
    )


def blackboard(listing: Listing) -> Reading:
    """Of several attempts, the last that has files is graded."""
    attempts: dict[str, dict[str, list[Upload]]] = defaultdict(lambda: defaultdict(list))
    receipts = {}
    set_aside = {}
    for name in listing.files():
        if found := BLACKBOARD.fullmatch(name):
            files = attempts[found[1]][found[2]]
            if found[3]:
                files.append(listing.part(name, found[3]))
            else:
                receipts[found[1]], set_aside[name] = name, ""
    people = {prefix: _blackboard_person(listing, prefix, name) for prefix, name in receipts.items()}
    titles = [prefix.removesuffix(person[1]) for prefix, person in people.items() if person]
    title = names.shared_start(titles or attempts).rpartition("_")[0] + "_"
    owners = []
    for prefix, by_time in attempts.items():
        student, username = people.get(prefix) or (prefix.removeprefix(title),) * 2
        graded = max(by_time, key=lambda time: (bool(by_time[time]), time))
        for time in by_time.keys() - {graded}:
            set_aside |= {part.path[-1]: f"an earlier attempt by {username}" for part in by_time[time]}
        note = f"Made {len(by_time)} attempts. The last with files ({graded}) was graded."
        owners.append(
            Owner(
                id=username,
                name=student,
                platform_id=username,
                submitted_at=_blackboard_time(graded),
                notes=(note,) if len(by_time) > 1 else (),
                parts=tuple(by_time[graded]),
            )
        )
    return Reading(owners, set_aside)


def _blackboard_person(listing: Listing, prefix: str, receipt: str) -> tuple[str, str] | None:
    """The receipt tells where the assignment's title ends and the username begins."""
    first_line = listing.read(receipt, MAX_RECEIPT_BYTES).decode("utf-8-sig", "replace").partition("\n")[0]
    found = BLACKBOARD_RECEIPT.match(first_line[:500])
    return (found[1], found[2]) if found and prefix.endswith(f"_{found[2]}") else None


def _blackboard_time(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.strptime(text, "%Y-%m-%d-%H-%M-%S")
    return None


def one_each(listing: Listing) -> Reading:
    """A file, folder or archive per student. `ann.pdf` goes with `ann.cu`, but makes no student by itself."""
    by_stem: dict[str, list[str]] = defaultdict(list)
    for name, is_folder in listing.is_folder.items():
        if name != "..":
            by_stem[name if is_folder else _stem(name)].append(name)
    return Reading(
        [
            Owner(id=stem, name=stem, parts=tuple(map(listing.part, own)))
            for stem, own in by_stem.items()
            if any(listing.is_folder[name] or _is_work(name) for name in own)
        ]
    )


def _stem(name: str) -> str:
    if names.role(name) == "source":
        name = name.removesuffix(".txt")
    return names.ARCHIVE.sub("", name) if names.role(name) == "archive" else name.rpartition(".")[0] or name


def _is_work(name: str) -> bool:
    return names.plain(name).endswith(names.UNITS) or names.role(name) in ("archive", "foreign-archive")
