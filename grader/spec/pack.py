"""A pack: an assignment with ready-made cases in place of its reference.

It is a zip, or the folder that the zip unpacks to. The grader reads only `cases/`. The handout and the
starter beside it are copies for the student, who may edit them.
"""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader import __version__
from grader.cache import digest
from grader.errors import UsageError
from grader.spec.assignment import Assignment, Pack

FORMAT = 1
FOLDER = "cases"
MANIFEST = "pack.json"
MAX_MANIFEST_BYTES = 96 << 20
MAX_DATA_BYTES = 512 << 20

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, FileNotFoundError, ValueError, RuntimeError)


class Manifest(Struct, frozen=True):
    """These keys stay the same in every format, so that any grader can say which one a pack needs."""

    format: int
    grader: str
    """The version that made it, and the oldest that reads it."""
    checksum: str = ""
    assignment: msgspec.Raw = msgspec.Raw(b"null")


def manifest_of(assignment: Assignment) -> bytes:
    body = msgspec.json.encode(assignment)
    return msgspec.json.encode(Manifest(FORMAT, __version__, digest(body), msgspec.Raw(body)))


def is_pack(path: Path) -> bool:
    if not path.is_file():
        return (path / FOLDER / MANIFEST).is_file()
    return path.suffix.lower() == ".zip" or zipfile.is_zipfile(path)


def load_pack(location: str) -> Assignment:
    path = Path(location)
    with members(path) as read:
        manifest = msgspec.json.decode(read(MANIFEST, MAX_MANIFEST_BYTES), type=Manifest)
        if manifest.format != FORMAT or _numbers(manifest.grader) > _numbers(__version__):
            raise UsageError(
                f"{path} has pack format {manifest.format} and needs version {manifest.grader} of the "
                f"grader, but this is version {__version__}. Fix: install {manifest.grader}"
            )
        if digest(bytes(manifest.assignment)) != manifest.checksum:
            raise ValueError("its contents have changed")
        assignment = msgspec.json.decode(manifest.assignment, type=Assignment)
        if assignment.pack is None or any(map(_escapes, _file_names(assignment))):
            raise ValueError("the grader did not write it")
    check_size(assignment.pack, str(path))
    pack = replace(assignment.pack, path=str(path.resolve()))
    return replace(assignment, location=location, folder=None, pack=pack)


def check_size(pack: Pack, name: str) -> None:
    size = sum(size for files in pack.cases.values() for _, size in files.values())
    if size > MAX_DATA_BYTES:
        raise UsageError(
            f"the cases of {name} come to {size >> 20} MiB, and a pack may hold {MAX_DATA_BYTES >> 20} MiB. "
            "Its largest cases belong in a `gpu_only` group"
        )


@contextmanager
def members(path: Path) -> Iterator[Callable[[str, int], bytes]]:
    """Yields `read(name, most_bytes)`. A `ValueError` from inside the block also counts as damage."""
    try:
        if path.is_dir():
            yield partial(_read, lambda name: (path / FOLDER / name).open("rb"))
            return
        with zipfile.ZipFile(path) as archive:
            # Zipped again by a student, it lies inside a folder.
            found = [name for name in archive.namelist() if f"/{name}".endswith(f"/{FOLDER}/{MANIFEST}")]
            if len(found) != 1:
                raise UsageError(f"{path} is not a pack. Give the assignment first, then the submission.")
            if any(it.compress_type > zipfile.ZIP_DEFLATED for it in archive.infolist()):
                raise ValueError("it is not compressed with Deflate")  # Others ignore a limit on size.
            yield partial(_read, lambda name: archive.open(found[0].removesuffix(MANIFEST) + name))
    except _DAMAGE as error:
        raise UsageError(f"the pack {path} is damaged ({str(error)[:200]}). Download it again.") from None


def _read(open_member: Callable[[str], IO[bytes]], name: str, most_bytes: int) -> bytes:
    with open_member(name) as file:
        data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise ValueError(f"{name} is larger than {most_bytes:,} bytes")
    return data


def _numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".") if number.isdecimal()]


def _file_names(assignment: Assignment) -> Iterator[str]:
    """Those under which something is written to disk."""
    for part in assignment.parts.values():
        yield from [*part.files, *assignment.files_in(part.provided)]
        yield from part.program.inputs if part.program else ()
    for files in assignment.pack.cases.values() if assignment.pack else ():
        yield from files


def _escapes(name: str) -> bool:
    return name.startswith("/") or ".." in name.split("/")
