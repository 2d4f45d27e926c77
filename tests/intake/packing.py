"""Builds what students and platforms hand over."""

import io
import tarfile
import zipfile

KERNEL = b"// Lab 1\n__global__ void matmul() {\n}\n"
OTHER = b"// Lab 1, second try\n__global__ void matmul() { }\n"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(files, links=(), mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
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
    return written(root, {name: zipped(files) if form == "zip" else tarred(files)}) / name


FORMS = ("folder", "zip", "tar.gz")
