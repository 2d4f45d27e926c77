"""Finds the student's host function among the objects, and writes the glue that calls or watches it."""

import difflib
import re
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from grader.build.host.records import HostEntry
from grader.build.host.units import Unit, is_cuda
from grader.build.signature import declare, demangle, kernels_in, split_declaration, type_fits
from grader.findings import Finding
from grader.spec.models import Arg
from grader.spec.types import DTYPES

WATCHED = "grader_watched"
"""The watched function's second name. The glue takes over its first."""

_C_TYPES = {
    "bool": "bool",
    "float16": "unsigned short",
    "float32": "float",
    "float64": "double",
    **{f"{u}int{bits}": f"__{u.upper()}INT{bits}_TYPE__" for u in ("", "u") for bits in (8, 16, 32, 64)},
}
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)
_NOT_OF_THE_TYPE = re.compile(r'\b(?:const|static|inline|extern|__host__|__device__|__restrict(?:__)?)\b|"C"')


class Function(Struct, frozen=True):
    symbol: str
    section: str
    unit: str
    name: str
    types: tuple[str, ...] | None
    """None for `extern "C"`."""


class Definition(Struct, frozen=True):
    """What the source says. A symbol has no return type, and an `extern "C"` one no parameters either."""

    file: str
    line: int
    before: str
    parameters: tuple[str, ...]


def find_function(
    units: Sequence[Unit], entry: HostEntry, sources: Mapping[str, bytes]
) -> Function | Finding:
    assert entry.function
    wanted = entry.function
    functions = [function for unit in units for function in _host_functions(unit)]
    named = [found for found in functions if found.name == wanted]
    named = named or [found for found in functions if found.name.endswith(f"::{wanted}") and _is_own(found)]
    definitions = [] if entry.adapter else _definitions(wanted, sources)
    if not named:
        return _wrong(entry, _why_missing(wanted, functions, definitions), definitions)
    # With overloads, there is no telling which text belongs to which symbol.
    only = definitions[0] if len(definitions) == 1 == len(named) else None
    if only and named[0].types is None:
        types = tuple(_without_name(parameter) for parameter in only.parameters if parameter != "void")
        named = [replace(named[0], types=types)]
    for function in named:
        if not _mismatch(function, only, entry):
            return function
    return _wrong(
        entry, f"{wanted}({', '.join(named[0].types or ())}): {_mismatch(named[0], only, entry)}", definitions
    )


def _host_functions(unit: Unit) -> list[Function]:
    ptx = unit.product().ptx.read_text("utf-8") if is_cuda(unit.path) else ""
    kernels = {kernel.symbol for kernel in kernels_in(ptx)}
    return [
        Function(symbol, section, unit.path, *split_declaration(demangle(symbol)))
        for symbol, section in unit.functions().items()
        if symbol not in kernels and re.fullmatch(r"\w+", symbol, re.ASCII)
    ]


def _is_own(function: Function) -> bool:
    return not re.search(r"\b(?:std|thrust|cub|cuda|dim3)::|^_|^main$|<", function.name)


def _definitions(name: str, sources: Mapping[str, bytes]) -> list[Definition]:
    pattern = re.compile(
        rf"""^([\w \t*&:"<>]*[\w*&>]\s*?)[\s]\b{re.escape(name)}\s*\(([^(){{}};]*)\)\s*\{{""", re.M
    )
    found = []
    for file, data in sources.items():
        text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), data.decode(errors="replace"))
        for match in pattern.finditer(text) if name in text else ():
            parameters = tuple(" ".join(text.split()) for text in match[2].split(",") if text.strip())
            found.append(Definition(file, text.count("\n", 0, match.start(2)) + 1, match[1], parameters))
    return found


def _why_missing(name: str, functions: Sequence[Function], definitions: Sequence[Definition]) -> str:
    for definition in definitions:
        if word := re.search(r"\b(?:static|inline|__global__|__device__)\b", definition.before):
            return f"{name} is declared {word[0]}, so host code in another file cannot call it"
    own = {function.name for function in functions if _is_own(function)}
    close = difflib.get_close_matches(name, own, n=5, cutoff=0)
    return f"there is no host function named {name}" + (f": the code has {', '.join(close)}" if close else "")


def _mismatch(function: Function, definition: Definition | None, entry: HostEntry) -> str | None:
    types = function.types
    if types is not None:
        if len(types) != len(entry.parameters):
            return f"it has {len(types)} parameters, not {len(entry.parameters)}"
        for position, (found, arg) in enumerate(zip(types, entry.parameters, strict=True), 1):
            if "std::" in found or not type_fits(found.rstrip("&"), arg):
                return f"parameter {position} should be {declare(arg)}"
    if definition and entry.result:
        returned = " ".join(_NOT_OF_THE_TYPE.sub("", definition.before).split())
        if returned == "void" or not type_fits(returned, Arg(name="", type=entry.result.type)):
            return f"it returns {returned}, not {entry.result.type}"
    return None


def _without_name(parameter: str) -> str:
    plain = _NOT_OF_THE_TYPE.sub("", parameter.partition("=")[0]).strip()
    return re.sub(r"(?<=[\s*&])\w+\s*(\[.*\])?$", lambda name: "*" if name[1] else "", plain).strip()


def _wrong(entry: HostEntry, message: str, definitions: Sequence[Definition]) -> Finding:
    returned = entry.result.type if entry.result else "void"
    hint = (
        f"The assignment declares {returned} {entry.function}({', '.join(map(declare, entry.parameters))})."
    )
    file, line = (definitions[0].file, definitions[0].line) if definitions else (None, None)
    return Finding("wrong-signature", message, file=file, line=line, hint=hint)


def glue(function: Function, entry: HostEntry) -> str:
    """It depends on the signature alone, so a class shares one build of it.

    `Block` is laid out like a kernel's parameters, which is how the grader packs and unpacks it.
    """
    args = entry.parameters
    positions = range(len(args))
    structs = "".join(
        f"struct Struct{at} {{ {_members(args[at].fields)} }};\n" for at in positions if args[at].fields
    )
    marks = ["&" * found.endswith("&") for found in function.types or [""] * len(args)]
    parameters = ", ".join(f"{_c_type(args[at], at)}{marks[at]} m{at}" for at in positions)
    returned = _C_TYPES[DTYPES[entry.result.type]] if entry.result else "void"
    call = f"student({', '.join(f'block.m{at}' for at in positions)})"
    body = f"{returned} result = {call};" if entry.result else f"{call};"
    body += f" grader_returned(&block, {'&result' if entry.result else 'nullptr'});"
    common = f"""{structs}struct Block {{ {_members(args)} }};
extern "C" void grader_entered(const void*), grader_returned(const void*, const void*);
extern "C" void grader_drive(void (*)(const void*));
{returned} student({parameters}) asm("{WATCHED if entry.watch else function.symbol}");
"""
    if not entry.watch:
        return f"""{common}static void call(const void* packed) {{
    Block block = *(const Block*)packed;
    {body}
}}
extern "C" void __wrap_main() {{ grader_drive(call); }}
"""
    passed = f"student({', '.join(f'm{at}' for at in positions)})"
    return f"""{common}{returned} watch({parameters}) asm("{function.symbol}");
{returned} watch({parameters}) {{
    Block block = {{{", ".join(f"m{at}" for at in positions)}}};
    grader_entered(&block);
    {body.replace(call, passed)}
    return {"result" if entry.result else ""};
}}
"""


def _members(args: Sequence[Arg]) -> str:
    return " ".join(f"{_c_type(arg, at)} m{at};" for at, arg in enumerate(args))


def _c_type(arg: Arg, position: int) -> str:
    if arg.fields:
        return f"Struct{position}"
    return "void*" if arg.shape is not None else _C_TYPES[DTYPES[arg.type]]
