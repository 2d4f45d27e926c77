"""A class's download, folder or archive alike, from which one student's part can be read alone."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import IO, Protocol, cast

from msgspec import Struct, structs

from grader.intake import items
from grader.intake.formats import TarFile
from grader.intake.items import Item

Place = tuple[str, ...]
MAX_DEPTH_LISTED = 4


class Tree(Protocol):
    def children(self, place: Place) -> dict[str, bool]:
        """Each name in a folder, and whether it is a folder itself."""

    def items(self, place: Place, name: str) -> Iterator[Item]:
        """A folder's contents, or else the file, under the given name."""


def open_tree(source: Path) -> Tree:
    if source.is_dir():
        return _Folder(source)
    info = source.stat()
    return _open_archive(source, (os.getpid(), info.st_ino, info.st_size, info.st_mtime_ns))


class _Folder(Struct, frozen=True):
    root: Path

    def children(self, place: Place) -> dict[str, bool]:
        return {path.name: path.is_dir() for path in sorted(self.root.joinpath(*place).iterdir())}

    def items(self, place: Place, name: str) -> Iterator[Item]:
        path = self.root.joinpath(*place)
        if path.is_dir():
            yield from items.folder_items(path)
        elif path.is_file():
            yield items.file_item(path, name)


class _Archive:
    def __init__(self, file: IO[bytes]) -> None:
        self._children: dict[Place, dict[str, bool]] = {(): {}}
        self._below: dict[Place, list[Item]] = {}
        for item in items.archive_items(file, lambda size: None):
            steps = _steps(item)
            for depth, step in enumerate(steps[:MAX_DEPTH_LISTED], 1):
                is_folder = depth < len(steps) or item.name.endswith("/")
                self._children.setdefault(steps[: depth - 1], {})[step] = is_folder
                self._below.setdefault(steps[:depth], []).append(item)

    def children(self, place: Place) -> dict[str, bool]:
        return dict(sorted(self._children.get(place, {}).items()))

    def items(self, place: Place, name: str) -> Iterator[Item]:
        for item in self._below.get(place, ()):
            if not item.name.endswith("/"):
                yield structs.replace(item, name="/".join(_steps(item)[len(place) :]) or name)


def _steps(item: Item) -> Place:
    return tuple(step for step in item.name.split("/") if step not in ("", "."))


@lru_cache(maxsize=1)
def _open_archive(source: Path, version: object) -> _Archive:
    """Kept open, since listing it for each student would take quadratic time. Forks must not share it."""
    with ExitStack() as files:
        file: IO[bytes] = files.enter_context(source.open("rb"))
        if file.read(2) != items.ZIP_MAGIC:  # a compressed tar file can only be read from its start
            file.seek(0)
            with TarFile.open(fileobj=file) as packed:
                file = files.enter_context(tempfile.TemporaryFile())
                packed.fileobj.seek(0)
                shutil.copyfileobj(cast(IO[bytes], packed.fileobj), file)
        file.seek(0)
        archive = _Archive(file)
        weakref.finalize(archive, files.pop_all().close)
    return archive
