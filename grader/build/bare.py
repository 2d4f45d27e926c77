"""Builds without CUDA's and C's headers, whose parsing is two thirds of a small kernel's build.

Code that names nothing which the headers declare or define means the same without them. Should such a build
fail, the full one is made, so errors are always nvcc's usual ones.
"""

import re
import shutil
from collections.abc import Collection
from functools import cache
from pathlib import Path

import msgspec

from grader import cache as disk
from grader.build.records import Recipe
from grader.build.workshop import Step, Workshop

FOLDER = ".bare"
"""Among the provided files, and first on the include path."""
PLAIN_HEADERS = {
    *("cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h"),
    *("assert.h", "float.h", "limits.h", "math.h", "stddef.h", "stdint.h", "stdio.h", "stdlib.h", "string.h"),
    *("cassert", "cfloat", "climits", "cmath", "cstddef", "cstdint", "cstdio", "cstdlib", "cstring"),
}

_KEPT_HEADERS = {"stddef.h", "device_launch_parameters.h"}
_STILL_THERE = re.compile(
    r"auto|bool|char|class|const|constexpr|double|enum|extern|float|inline|int|long|short|signed|sizeof|static"
    r"|static_assert|struct|template|true|false|typedef|typename|union|unsigned|using|namespace|void|volatile"
    r"|__(?:global|device|host|shared|constant|forceinline|noinline|launch_bounds|align|attribute)__"
    r"|__restrict(?:__)?|__CUDA_ARCH__|__CUDACC__|__syncthreads|threadIdx|blockIdx|blockDim|gridDim|warpSize|dim3|size_t"
    r"|(?:u?char|u?short|u?int|float)[1-4]|double[12]"
)
# What is left open counts to its end. Searching again from each later start would take quadratic time.
_NOT_CODE = re.compile(r""""(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])'|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)
_INCLUDE_LINE = re.compile(r"#\s*include[^\n]*")
_DEFINITION = re.compile(r"#\s*define\s+(\w+)")
_WORD = re.compile(r"\b[A-Za-z_]\w*")


class _Vocabulary(msgspec.Struct):
    declared: set[str]
    """Macros, and names at global scope."""
    used: set[str]
    """Every word. A macro that is defined ahead of a header would replace these too."""


def can_do_without_headers(workshop: Workshop, text: str, defines: Collection[str]) -> bool:
    """For code that includes no more than the plain headers, and does not use `std`."""
    vocabulary = _vocabulary(workshop)
    code, includes = _INCLUDE_LINE.subn("", _NOT_CODE.sub(" ", text))
    macros = [*defines, *(_DEFINITION.findall(code) if includes else ())]
    if vocabulary is None or not vocabulary.used.isdisjoint(macros):
        return False
    return all(map(_STILL_THERE.fullmatch, vocabulary.declared.intersection(_WORD.findall(code))))


@cache
def stand_in_headers() -> dict[str, bytes]:
    headers = dict.fromkeys(sorted(PLAIN_HEADERS - _KEPT_HEADERS), b"")
    headers["cuda_runtime.h"] = Path(__file__).with_name("bare.h").read_bytes()
    return {f"{FOLDER}/{name}": text for name, text in headers.items()}


def _vocabulary(workshop: Workshop) -> _Vocabulary | None:
    """None if the compiler does not work, which the full build then explains."""
    folder = disk.entry("vocabularies", workshop.toolchain)
    if not folder.is_dir():

        def command(scratch: Path) -> list[str]:
            includes = (f"-include={name}" for name in sorted(PLAIN_HEADERS))
            nvcc = workshop.toolchain.nvcc_command(scratch)
            return [*nvcc, "-E", "-Xcompiler=-dD", *includes, "-x", "cu", "/dev/null"]

        scratch, process = workshop.spawn(Step((), Recipe({}, ()), command, ()))
        try:
            finished = process.wait()
        finally:
            shutil.rmtree(scratch)
        if finished.status:
            return None
        with disk.publishing(folder) as draft:
            words = _scan(finished.stdout.decode(errors="replace"))
            (draft / "words").write_bytes(msgspec.msgpack.encode(words))
    return _read_vocabulary(folder / "words")


@cache
def _read_vocabulary(path: Path) -> _Vocabulary:
    return msgspec.msgpack.decode(path.read_bytes(), type=_Vocabulary)


def _scan(preprocessed: str) -> _Vocabulary:
    """It errs towards calling a name global: a template's parameters count, for one."""
    declared = set(_DEFINITION.findall(preprocessed))
    used = set(declared)
    code = _NOT_CODE.sub(" ", re.sub(r"^#.*", "", preprocessed, flags=re.MULTILINE))
    head: list[str] = []
    hiding = [False]
    for token in re.findall(rf"{_WORD.pattern}|[(){{}};]", code):
        if token in "({":
            # The braces of extern "C" and of an enum open no scope.
            is_open = token == "{" and (head == ["extern"] or "enum" in head)
            hiding.append(hiding[-1] or not is_open)
        elif token in ")}":
            hiding.pop()
        elif token != ";":
            used.add(token)
            if not hiding[-1]:
                declared.add(token)
                head.append(token)
        if token in "{};":
            head = []
    return _Vocabulary(declared, used)
