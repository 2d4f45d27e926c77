"""`tarfile` and `zipfile` with Zstandard, which the standard library has from Python 3.14 on."""

import sys

if sys.version_info >= (3, 14):
    import tarfile
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, tarfile, zipfile

__all__ = ["ZstdError", "tarfile", "zipfile"]
