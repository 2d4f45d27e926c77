"""Splits a class's download into one entry per student."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct, structs

from grader.errors import UsageError
from grader.intake import gradescope, names, platforms
from grader.intake.items import DAMAGED, Item, RefusedError
from grader.intake.platforms import Listing, Reading
from grader.intake.records import Owner, Platform, Stray, Submission
from grader.intake.submission import gather
from grader.intake.tree import Place, Tree, open_tree

READERS: dict[Platform, Callable[[Listing], Reading]] = {
    "gradescope": gradescope.read,
    "moodle": platforms.moodle,
    "blackboard": platforms.blackboard,
    "canvas": platforms.canvas,
}
MAX_WRAPPERS = 2
MAX_ID_BYTES = 120


class Entry(Owner, frozen=True, kw_only=True):
    """One student or group. It is small and can be pickled; the work itself is read by `load`."""

    source: Path

    def load(self) -> Submission:
        """Raises MachineError if the download itself cannot be read, which is not the student's doing."""
        return gather(self._items(), "the submission")

    def _items(self) -> Iterator[Item]:
        tree = open_tree(self.source)
        for part in self.parts:
            yield from tree.items(part.path, part.name)


class Download(Struct, frozen=True):
    platform: Platform
    entries: tuple[Entry, ...]
    """Sorted by id."""
    strays: tuple[Stray, ...]
    """Every other input, except hidden files and the platform's own records."""


def read_class(path: Path) -> Download:
    """A platform's download, packed or unpacked, or a folder or archive with one item per student."""
    if not path.exists():
        raise UsageError(f"{path} does not exist. Give the class's download, or a folder of submissions.")
    try:
        return _read(path.absolute())
    except (*DAMAGED, RefusedError) as error:
        cause = (
            error.strerror if isinstance(error, OSError) and error.strerror else "damaged, or another format"
        )
        raise UsageError(
            f"{path} cannot be read as a folder, a .zip or a .tar.gz of submissions ({cause})."
        ) from error


def _read(source: Path) -> Download:
    levels = [_list(open_tree(source), ())]
    while len(levels) <= MAX_WRAPPERS and list(levels[-1].is_folder.values()) == [True]:
        levels.append(_list(levels[-1].tree, (*levels[-1].place, *levels[-1].is_folder)))
    for listing in levels:
        for platform, reader in READERS.items():
            reading = reader(listing)
            if reading.owners and _is_most_of(reading, listing):
                return _download(source, platform, listing, reading)
    if source.is_dir() and (inner := _download_inside(source, levels[0])):
        return inner
    # Packing a folder wraps it in its name. On disk, a lone folder is a class of one.
    listing = levels[0] if source.is_dir() or len(levels[-1].is_folder) < 2 else levels[-1]
    return _download(source, "folder", listing, platforms.one_each(listing))


def _download_inside(folder: Path, listing: Listing) -> Download | None:
    """A folder that holds nothing but the download must not be graded as one student."""
    if len(listing.is_folder) != 1 or not (files := listing.files()) or names.role(files[0]) != "archive":
        return None
    try:
        inner = read_class(folder / files[0])
    except UsageError:
        return None
    return None if inner.platform == "folder" else inner


def _list(tree: Tree, place: Place) -> Listing:
    children = tree.children(place)
    return Listing(
        tree, place, {name: folder for name, folder in children.items() if not names.is_hidden(name)}
    )


def _claimed(reading: Reading) -> set[str]:
    return {part.path[-1] for owner in reading.owners for part in owner.parts} | reading.set_aside.keys()


def _is_most_of(reading: Reading, listing: Listing) -> bool:
    claimed = _claimed(reading)
    return len(claimed) >= len(_claimed(platforms.one_each(listing)) - claimed)


def _download(source: Path, platform: Platform, listing: Listing, reading: Reading) -> Download:
    unknown = (
        "not a source file, a folder or an archive"
        if platform == "folder"
        else f"not named as {platform.title()} names a student's work"
    )
    reasons = dict.fromkeys(listing.is_folder.keys() - _claimed(reading), unknown) | reading.set_aside
    strays = [
        Stray(names.printable(name), names.printable(why)) for name, why in sorted(reasons.items()) if why
    ]
    entries = [
        structs.replace(
            Entry(**structs.asdict(owner), source=source), id=safe, name=names.printable(owner.name)
        )
        for owner, safe in zip(reading.owners, _safe_ids(reading.owners), strict=True)
    ]
    return Download(platform, tuple(sorted(entries, key=lambda entry: entry.id)), tuple(strays))


def _safe_ids(owners: list[Owner]) -> list[str]:
    """Ids that would clash, even on a disk that ignores case, gain a suffix that does not depend on order."""
    ids = [safe_id(owner.id) for owner in owners]
    uses = Counter(safe.casefold() for safe in ids)
    return [
        safe
        if uses[safe.casefold()] == 1
        else f"{safe}~{hashlib.sha256(ascii((owner.id, owner.platform_id)).encode()).hexdigest()[:10]}"
        for owner, safe in zip(owners, ids, strict=True)
    ]


def safe_id(text: str) -> str:
    """Fit for a folder's name, and never the start of an option or of a spreadsheet formula."""
    safe = re.sub(r"^\W|[^\w.@+ -]", "_", unicodedata.normalize("NFC", text))
    return safe.encode()[:MAX_ID_BYTES].decode(errors="ignore").rstrip(". ") or "_"
