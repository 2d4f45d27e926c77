"""Finds a kernel by its source name, and checks its parameters against the spec."""

import ctypes
import difflib
import re
from collections.abc import Sequence
from functools import cache
from typing import override

from msgspec import Struct

from grader.findings import Finding
from grader.spec.models import Arg
from grader.spec.types import DTYPES, size_of

_ENTRY = re.compile(r"\.entry\s+([\w$]+)\s*\(([^)]*)\)")
_PARAMETER = re.compile(r"\.param\s+(?:\.align\s+\d+\s+)?\.([a-z])(\d+)[^,\[]*(?:\[(\d+)\])?")
_QUALIFIERS = re.compile(r"\b(?:const|volatile|restrict|__restrict__)\b")


class Kernel(Struct, frozen=True):
    symbol: str
    name: str
    types: tuple[str, ...] | None
    """None for `extern "C"`, where only the PTX tells anything."""
    parameters: tuple[tuple[str, int], ...]
    """Each one's PTX type letter and size."""
    file: str | None
    line: int | None

    @override
    def __str__(self) -> str:
        sizes = (f"{size} bytes" for _, size in self.parameters)
        return f"{self.name}({', '.join(sizes if self.types is None else self.types)})"


@cache
def demangle(symbol: str) -> str:
    if not symbol.startswith("_Z"):
        return symbol
    library = ctypes.CDLL("libstdc++.so.6")
    function = library["__cxa_demangle"]
    function.restype = ctypes.c_void_p
    text = function(symbol.encode(), None, None, None)
    if not text:
        return symbol
    name = ctypes.string_at(text).decode(errors="replace")
    ctypes.CDLL(None).free(ctypes.c_void_p(text))
    return name


def kernels_in(ptx: str) -> list[Kernel]:
    files = dict(re.findall(r'\.file\s+(\d+)\s+"([^"/][^"]*)"', ptx))
    kernels = []
    for entry in _ENTRY.finditer(ptx):
        name, types = split_declaration(demangle(entry[1]))
        parameters = tuple(
            (letter, int(bits) // 8 * int(count or 1)) for letter, bits, count in _PARAMETER.findall(entry[2])
        )
        place = re.compile(r"\.loc\s+(\d+)\s+(\d+)").search(ptx, entry.end())
        file, line = (files[place[1]], int(place[2])) if place and place[1] in files else (None, None)
        kernels.append(Kernel(entry[1], name, types, parameters, file, line))
    return kernels


def split_declaration(declaration: str) -> tuple[str, tuple[str, ...] | None]:
    name, bracket, rest = declaration.replace("(anonymous namespace)::", "").partition("(")
    if not bracket:
        return name, None
    types, depth = [""], 0
    for character in rest[:-1]:
        depth += (character in "<(") - (character in ">)")
        if character == "," and depth == 0:
            types.append("")
        else:
            types[-1] += character
    return name.removeprefix("void "), tuple(filter(None, map(str.strip, types)))


def find_kernel(ptx: str, name: str, args: Sequence[Arg]) -> Kernel | Finding:
    parameters = [arg for arg in args if arg.memory != "constant"]
    declared = f"__global__ void {name}({', '.join(map(declare, parameters))})"
    hint = f"The assignment declares {declared}."
    kernels = kernels_in(ptx)
    named = [kernel for kernel in kernels if _is_named(kernel, name)]
    if not named:
        close = difflib.get_close_matches(name.lower(), [kernel.name for kernel in kernels], n=5, cutoff=0)
        found = f"the file has {', '.join(close)}" if close else "the file has no __global__ function"
        return Finding("wrong-signature", f"there is no kernel named {name}: {found}", hint=hint)
    fitting = [kernel for kernel in named if not _mismatch(kernel, parameters)]
    if len(fitting) == 1:
        return fitting[0]
    exact = [kernel for kernel in fitting if kernel.name == name]
    if len(exact) == 1:
        return exact[0]
    problem = "more than one kernel has this name and these parameters" if fitting else None
    message = f"{named[0]}: {problem or _mismatch(named[0], parameters)}"
    return Finding("wrong-signature", message, file=named[0].file, line=named[0].line, hint=hint)


def _is_named(kernel: Kernel, name: str) -> bool:
    plain, wanted = (text.partition("<")[0] for text in (kernel.name, name))
    return plain == wanted or plain.endswith(f"::{wanted}")


def declare(arg: Arg) -> str:
    if arg.shape is None:
        return f"{arg.type} {arg.name}"
    return f"{'const ' * (arg.role == 'input')}{arg.type}* {arg.name}"


def _mismatch(kernel: Kernel, args: Sequence[Arg]) -> str | None:
    if len(kernel.parameters) != len(args):
        return f"it has {len(kernel.parameters)} parameters, not {len(args)}"
    for position, (arg, (letter, size)) in enumerate(zip(args, kernel.parameters, strict=True)):
        if kernel.types is not None:
            fits = type_fits(kernel.types[position], arg)
        else:
            is_float = arg.shape is None and DTYPES.get(arg.type) in ("float32", "float64")
            fits = (letter == "f") == is_float or letter == "b"
        if not fits or size != size_of(arg):
            return f"parameter {position + 1} should be {declare(arg)}"
    return None


def type_fits(found: str, arg: Arg) -> bool:
    """Qualifiers and signedness may differ. A type that specs cannot name, such as float4, is trusted."""
    if found.count("*") != (arg.shape is not None):
        return False
    dtype = DTYPES.get(" ".join(_QUALIFIERS.sub("", found).replace("*", "").split()))
    if arg.fields or dtype is None:
        return dtype is None
    return dtype.removeprefix("u") == DTYPES[arg.type].removeprefix("u")
