"""Builds what students and platforms hand over."""

import io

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
    "tar.gz": tarred,
    "tar.zst": lambda files: tarred(files, mode="w:zst", options=WITH_CHECKSUM),
}
FORMS = ("folder", *PACKERS)
