"""Names for values, and for the grader that works on them."""

import hashlib
from functools import cache
from pathlib import Path

import msgspec

PACKAGE = Path(__file__).resolve().parent.parent
_CODE = (".py", ".h", ".cpp", ".inc")
_NOT_CODE = ("__pycache__", "bundled")


def digest(*values: object) -> str:
    """Packs hold these, so it must never change."""
    return hashlib.sha256(msgspec.msgpack.encode(values, order="deterministic")).hexdigest()[:32]


@cache
def code_digest() -> str:
    """Two installs from a repository can differ and still have the same version number."""
    sources: dict[str, bytes] = {}
    for folder, inner, names in PACKAGE.walk():
        inner[:] = (name for name in inner if name not in _NOT_CODE)
        place = folder.relative_to(PACKAGE)
        sources |= {f"{place}/{it}": (folder / it).read_bytes() for it in names if it.endswith(_CODE)}
    return digest(sources)
