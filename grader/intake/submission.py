"""Reads one student's work into memory, within limits."""

import errno
import io
import posixpath
from collections.abc import Iterable
from pathlib import Path

from grader.errors import MachineError
from grader.findings import Finding
from grader.intake import names
from grader.intake.includes import possibly_included
from grader.intake.items import DAMAGED, MAX_NAME, Item, RefusedError, archive_items, file_item, folder_items
from grader.intake.records import UNREAD, Submission
from grader.intake.unread import PACKING_HINT

MAX_ITEMS = 20_000
MAX_NESTING = 4
MAX_SOURCE_BYTES = 4 << 20
MAX_ALL_SOURCES_BYTES = 64 << 20
MAX_ARCHIVE_BYTES = 128 << 20
MAX_UNPACKED_BYTES = 512 << 20
ZIP_DIRECTORY_ENTRY = b"PK\x01\x02"
TOO_MANY = f"it holds more than {MAX_ITEMS:,} files and folders"


def read_submission(path: Path) -> Submission:
    """A file, a folder or an archive. Whatever is wrong with it becomes `problem`."""
    label = names.printable(path.name or str(path))
    if path.is_dir():
        return gather(folder_items(path), label)
    if path.is_file():
        return gather([file_item(path, path.name)], label)
    message = f"{names.printable(str(path))} is not a file or a folder that exists"
    hint = "Is the path spelt right, from this folder?"
    return Submission({}, problem=Finding("missing-file", message, hint=hint))


def gather(items: Iterable[Item], label: str) -> Submission:
    try:
        found = _Reader().read(items, depth=0)
    except RefusedError as refusal:
        return Submission({}, problem=_refusal(label, str(refusal)))
    except DAMAGED as error:
        # The student did not damage the download, nor set the permissions of the instructor's copy.
        if isinstance(error, OSError) and error.errno == errno.ENAMETOOLONG:
            return Submission({}, problem=_refusal(label, "its folders are nested too deeply"))
        raise MachineError(f"Could not read {label}: {error}") from error
    problem = _refusal(*min(found.skipped.items())) if found.skipped and not found.files else None
    return Submission(dict(sorted(found.files.items())), found.others, problem, found.skipped)


def _refusal(name: str, reason: str) -> Finding:
    return Finding("missing-file", f"{name} was refused: {reason}", hint=PACKING_HINT, topic=UNREAD)


class _Reader:
    """One budget for a submission and all that is nested in it."""

    def __init__(self) -> None:
        self.items = self.unpacked = self.source_bytes = 0

    def read(self, items: Iterable[Item], depth: int) -> Submission:
        found = Submission({})
        archives: list[tuple[str, bytes]] = []
        links: dict[str, str] = {}
        listed: list[tuple[str, Item]] = []
        for item in items:
            name = self._admit(item)
            if item.name.endswith("/") or names.is_litter(name):
                continue
            listed.append((name, item))
            if item.link is not None:
                links[name] = item.link
            elif names.role(name) != "archive":
                self._take(found, name, item, names.role(name))
            elif reason := _unfit_archive(item, depth):
                found.skipped[name] = reason
            else:
                self._unpack(item.size)
                archives.append((name, item.read()))
        if len(listed) == 1 and not links and _may_be_source(*listed[0]):
            found.others.clear()
            self._keep(found, listed[0][0], listed[0][1].read())
        self._take_included(found, listed)
        self._follow(found, links, strict=depth > 0)
        # Last, so that a bad archive cannot use up the budget of the files beside it.
        for name, data in archives:
            self._open(found, name, data, depth + 1, alone=len(listed) == 1 and depth == 0)
        return found

    def _admit(self, item: Item) -> str:
        self.items += 1
        if self.items > MAX_ITEMS:
            raise RefusedError(TOO_MANY)
        if len(item.name) > MAX_NAME:
            raise RefusedError(f"it has a path of more than {MAX_NAME} characters")
        if names.escapes(item.name):
            raise RefusedError(f"the path {names.printable(item.name)} leads outside it")
        return names.printable(posixpath.normpath(item.name))

    def _unpack(self, size: int) -> None:
        self.unpacked += size
        if self.unpacked > MAX_UNPACKED_BYTES:
            raise RefusedError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB")

    def _take_included(self, found: Submission, listed: list[tuple[str, Item]]) -> None:
        """A file that a source includes is a source, whatever its suffix."""
        others = {
            name: item
            for name, item in listed
            if item.link is None and names.role(name) in ("document", "other") and name not in found.files
        }
        new = list(found.files)
        # Each round may unpack a tar file again.
        for _ in range(MAX_NESTING if others else 0):
            written = possibly_included([found.files[name] for name in new])
            included = {names.plain(it.replace("\\", "/")) for it in written}
            asked = [name for name in others if names.plain(name) in included]
            for name in asked:
                self._take(found, name, others.pop(name), "source")
            new = [name for name in asked if name in found.files]

    def _take(self, found: Submission, name: str, item: Item, role: names.Role) -> None:
        match role:
            case "source" if item.size > MAX_SOURCE_BYTES:
                found.skipped[name] = f"it is larger than {MAX_SOURCE_BYTES >> 20} MiB"
            case "source":
                self._keep(found, name, item.read())
            case "foreign-archive":
                found.skipped[name] = "only zip and tar archives can be opened"
            case "document":
                found.others[name] = item.size

    def _keep(self, found: Submission, name: str, data: bytes) -> None:
        self.source_bytes += len(data)
        if self.source_bytes > MAX_ALL_SOURCES_BYTES:
            raise RefusedError(f"its sources come to more than {MAX_ALL_SOURCES_BYTES >> 20} MiB")
        _add(found.files, name, data)

    def _follow(self, found: Submission, links: dict[str, str], strict: bool) -> None:
        """A link to one of the student's own sources is a copy of it. No link is followed on the disk."""
        for name, link in links.items():
            target = posixpath.normpath(posixpath.join(posixpath.dirname(name), link))
            if names.escapes(target) and strict:
                raise RefusedError(f"the link {name} leads outside it")
            if target in found.files:
                self._keep(found, name, found.files[target])
            elif names.role(name) in ("source", "archive", "foreign-archive") or (
                names.escapes(target) and "." not in posixpath.basename(name)  # It may lead to a folder.
            ):
                found.skipped[name] = "it is a link, and not to a source file in the submission"

    def _open(self, found: Submission, name: str, data: bytes, depth: int, alone: bool) -> None:
        try:
            if data.count(ZIP_DIRECTORY_ENTRY) > MAX_ITEMS:  # zipfile would list them all before yielding one
                raise RefusedError(TOO_MANY)
            inner = self.read(archive_items(io.BytesIO(data), self._unpack), depth)
        except RefusedError as refusal:
            found.skipped[name] = str(refusal)
        except DAMAGED:
            found.skipped[name] = "it is damaged, or is not a zip or tar archive"
        else:
            prefix = "" if alone else f"{name}/"
            for path, content in inner.files.items():
                _add(found.files, prefix + path, content)
            found.others.update({prefix + path: size for path, size in inner.others.items()})
            found.skipped.update({prefix + path: reason for path, reason in inner.skipped.items()})


def _unfit_archive(item: Item, depth: int) -> str | None:
    if depth >= MAX_NESTING:
        return f"archives are nested more than {MAX_NESTING} deep"
    return f"it is larger than {MAX_ARCHIVE_BYTES >> 20} MiB" if item.size > MAX_ARCHIVE_BYTES else None


def _may_be_source(name: str, item: Item) -> bool:
    """Asked of a file that was handed in alone, which may have any name."""
    return item.size <= MAX_SOURCE_BYTES and (
        names.role(name) == "other" or names.plain(name).endswith(".txt")
    )


def _add(files: dict[str, bytes], name: str, data: bytes) -> None:
    """An archive can hold one name twice. Both are kept, so that `select` sees the conflict."""
    if files.setdefault(name, data) != data:
        stem, suffix = posixpath.splitext(name)
        files[f"{stem} ({len(files) % 1000}){suffix}"] = data
