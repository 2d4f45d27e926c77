"""The C types that a spec may name, and their NumPy types on 64-bit Linux."""

from collections.abc import Sequence

from grader.spec.models import Arg

DTYPES = {
    "half": "float16",
    "__half": "float16",
    "float": "float32",
    "double": "float64",
    "bool": "bool",
    "char": "int8",
    "signed char": "int8",
    "unsigned char": "uint8",
    "short": "int16",
    "unsigned short": "uint16",
    "int": "int32",
    "unsigned": "uint32",
    "unsigned int": "uint32",
    "long": "int64",
    "unsigned long": "uint64",
    "long long": "int64",
    "unsigned long long": "uint64",
    "size_t": "uint64",
    **{f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
POINTER_BYTES = 8


def bytes_of(dtype: str) -> int:
    return int(dtype.lstrip("abcdefghijklmnopqrstuvwxyz") or 8) // 8


def lay_out(sizes: Sequence[int]) -> tuple[list[int], int]:
    """The offsets and the total size of a C struct whose members are scalars and pointers of these sizes."""
    offsets, end = [], 0
    for size in sizes:
        offsets.append(end + -end % size)
        end = offsets[-1] + size
    return offsets, end + -end % max(sizes)


def size_of(arg: Arg) -> int:
    """As a parameter."""
    if arg.fields:
        return lay_out([size_of(member) for member in arg.fields])[1]
    return bytes_of(DTYPES[arg.type]) if arg.shape is None else POINTER_BYTES
