"""Folders, zip files and tar files, all seen as a series of items that are read on demand."""

import lzma
import os
import posixpath
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from gzip import BadGzipFile
from itertools import islice
from pathlib import Path
from typing import IO

from msgspec import Struct

from grader.intake import names
from grader.intake.formats import ZIP_DEFLATE64, TarFile, ZstdError, read_deflate64, tarfile, zipfile

MAX_NAME = 1024
MAX_TAR_HEADER = 8192
READ_BYTES = 4096
ZIP_MAGIC = b"PK"
ZIP_UTF8_FLAG = 1 << 11
DAMAGED = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, ZstdError),
    *(OSError, EOFError, ValueError, IndexError, OverflowError, RuntimeError),
)
"""What the standard library raises for an archive that is cut short or corrupt."""


class RefusedError(Exception):
    """The message completes "X was refused: ..."."""


class Item(Struct, frozen=True):
    name: str
    """Ends in a slash for a folder."""
    size: int
    read: Callable[[], bytes]
    link: str | None = None
    """Where it points, from its own folder."""


def file_item(path: Path, name: str) -> Item:
    return Item(name, path.stat().st_size, path.read_bytes)


def folder_items(root: Path) -> Iterator[Item]:
    """Follows no link, and does not enter litter such as `.git`."""
    folders = [""]
    while folders:
        folder = folders.pop()
        with os.scandir(root / folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            name = folder + entry.name
            if names.is_litter(entry.name):
                continue
            if entry.is_symlink():
                target = Path(entry.path).readlink()
                inside = target.is_absolute() and target.is_relative_to(root.absolute())
                yield Item(name, 0, bytes, os.path.relpath(target, root / folder) if inside else str(target))
            elif entry.is_dir():
                yield Item(name + "/", 0, bytes)
                folders.append(name + "/")
            elif entry.is_file():
                yield file_item(Path(entry.path), name)


def archive_items(file: IO[bytes], passing: Callable[[int], None]) -> Iterator[Item]:
    """Goes by content, since a `.tar.gz` is often a plain tar or a zip.

    A tar file must be unpacked even to skip an item, so `passing` is told each size first, and may refuse.
    """
    is_zip = file.read(2) == ZIP_MAGIC and zipfile.is_zipfile(file)
    file.seek(0)
    return _zip_items(file) if is_zip else _tar_items(file, passing)


def _zip_items(file: IO[bytes]) -> Iterator[Item]:
    archive = zipfile.ZipFile(file)
    for info in archive.infolist():
        name = _zip_name(info).replace("\\", "/")
        if stat.S_ISLNK(info.external_attr >> 16):
            yield Item(name, 0, bytes, _unzip(archive, info, MAX_NAME).decode(errors="replace"))
        else:
            yield Item(name, info.file_size, partial(_unzip, archive, info, info.file_size))


def _zip_name(info: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 without setting the flag for it, and zipfile then takes it for cp437."""
    with suppress(UnicodeError):
        if not info.flag_bits & ZIP_UTF8_FLAG:
            return info.filename.encode("cp437").decode()
    return info.filename


def _unzip(archive: zipfile.ZipFile, info: zipfile.ZipInfo, size: int) -> bytes:
    if info.flag_bits & 1:
        raise RefusedError("it is protected by a password")
    if info.compress_type == ZIP_DEFLATE64:
        return read_deflate64(archive, info, size)
    # The other methods are unpacked without regard to the size asked for.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD):
        raise RefusedError("it uses a compression method other than Deflate, Deflate64 and Zstandard")
    with archive.open(info) as file:
        # Early releases of Python 3.14 unpack all the Zstandard data that one read takes in.
        return b"".join(islice(iter(partial(file.read, READ_BYTES), b""), size // READ_BYTES + 1))


def _tar_items(file: IO[bytes], passing: Callable[[int], None]) -> Iterator[Item]:
    class Header(tarfile.TarInfo):
        def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
            """tarfile's hook for subclasses. Only here is an extended header seen before it is read."""
            if self.size < 0 or self.issparse() or (not self.isreg() and self.size > MAX_TAR_HEADER):
                raise RefusedError("it has a sparse file or an oversize header")
            passing(0 if self.isreg() else 64 * self.size)  # parsing a header costs far more than copying it
            return super()._proc_member(archive)  # type: ignore[misc, no-any-return]

    archive = TarFile.open(fileobj=file, tarinfo=Header, errors="replace")
    for info in archive:
        if info.size < 0:
            raise RefusedError("it is damaged")
        passing(info.size)
        if info.issym():
            yield Item(info.name, 0, bytes, info.linkname)
        elif info.islnk():  # named from the archive's root
            up = "../" * posixpath.normpath(info.name).count("/")
            yield Item(info.name, 0, bytes, posixpath.join(up, info.linkname))
        elif info.isreg():
            yield Item(info.name, info.size, partial(_untar, archive, info))
        else:
            yield Item(info.name + "/", 0, bytes)
    _read_to_checksum(archive, passing)


def _read_to_checksum(archive: tarfile.TarFile, passing: Callable[[int], None]) -> None:
    """tarfile stops short of it, and damage would then pass for the student's own text."""
    try:
        while padding := archive.fileobj.read(READ_BYTES):
            passing(len(padding))
    except BadGzipFile as error:
        if not str(error).startswith("Not a gzipped file"):  # Stray bytes after a checksum that was right.
            raise


def _untar(archive: tarfile.TarFile, info: tarfile.TarInfo) -> bytes:
    file = archive.extractfile(info)
    return file.read() if file else b""
