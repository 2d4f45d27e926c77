"""Builds what students and platforms hand over."""

import io
import struct
import zlib

import inflate64

from grader.intake.formats import tarfile, zipfile

KERNEL = b"// Lab 1\n__global__ void matmul() {\n}\n"
OTHER = b"// Lab 1, second try\n__global__ void matmul() { }\n"
WITH_CHECKSUM = {201: 1}
"""Zstandard's `checksum_flag`, which its command sets."""


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def deflated64(files):
    """zipfile cannot write this method. So the packed bytes are stored, and their headers corrected."""
    packed = {}
    for name, data in files.items():
        deflater = inflate64.Deflater()
        packed[name] = deflater.deflate(data) + deflater.flush()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, packed[name])
            info = archive.infolist()[-1]
            info.compress_type, info.CRC, info.file_size = 9, zlib.crc32(data), len(data)
            struct.pack_into("<H", buffer.getbuffer(), info.header_offset + 8, 9)
    return buffer.getvalue()


def with_long_window(data):
    """As `zstd --long=31` writes from a pipe: the frame's sixth byte asks for a window of 2 GiB."""
    assert not data[4] & 0x20, "a frame in a single segment names no window"
    return data[:5] + bytes([(31 - 10) << 3]) + data[6:]


def tarred(files, links=(), mode="w:gz", **settings):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode, **settings) as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
        for name, kind, target in links:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, target
            archive.addfile(info)
    return buffer.getvalue()


def written(root, files):
    root.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def packed(root, files, form):
    if form == "folder":
        return written(root / "work", files)
    name = f"work.{form}"
    return written(root, {name: PACKERS[form](files)}) / name


PACKERS = {
    "zip": zipped,
    "zstd.zip": lambda files: zipped(files, zipfile.ZIP_ZSTANDARD),
    "deflate64.zip": deflated64,
    "tar.gz": tarred,
    "long.tar.zst": lambda files: with_long_window(PACKERS["tar.zst"](files)),
    "tar.zst": lambda files: tarred(files, mode="w:zst", options=WITH_CHECKSUM),
}
FORMS = ("folder", *PACKERS)
