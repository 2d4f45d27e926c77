"""`tarfile` and `zipfile`, with the kinds of compression that they lack or, before Python 3.14, lacked."""

import os
import struct
import sys
import zlib
from typing import Any, Self, override

if sys.version_info >= (3, 14):
    import tarfile
    import zipfile

    from compression.zstd import DecompressionParameter, ZstdError
else:
    from backports.zstd import DecompressionParameter, ZstdError, tarfile, zipfile

__all__ = ["ZIP_DEFLATE64", "TarFile", "ZstdError", "read_deflate64", "tarfile", "zipfile"]

ZIP_DEFLATE64 = 9
"""What Windows uses for a large zip file."""
LOCAL_HEADER = struct.Struct("<26xHH")


class TarFile(tarfile.TarFile):
    @classmethod
    @override
    def zstopen(cls, *arguments: Any, **settings: Any) -> Self:
        """`zstd --long` asks for a larger window than the default allows. Only what is unpacked fills it."""
        window = DecompressionParameter.window_log_max
        settings["options"] = {window: window.bounds()[1]}
        return super().zstopen(*arguments, **settings)


def read_deflate64(archive: zipfile.ZipFile, info: zipfile.ZipInfo, size: int) -> bytes:
    """Unpacks little more than `size` bytes, whatever the data hold."""
    from inflate64 import Inflater

    # zipfile has no way to hand over the packed bytes. They follow the header, a name and extra fields.
    assert archive.fp
    archive.fp.seek(info.header_offset)
    header = archive.fp.read(LOCAL_HEADER.size).ljust(LOCAL_HEADER.size)
    archive.fp.seek(sum(LOCAL_HEADER.unpack(header)), os.SEEK_CUR)
    packed = archive.fp.read(min(info.compress_size, 2 * size + 1024))
    data: bytes = Inflater().inflate(packed, max_length=size + 1)
    if zlib.crc32(data) != info.CRC:
        raise zipfile.BadZipFile(f"wrong checksum for {info.filename}")
    return data
