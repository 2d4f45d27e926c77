"""Drafts an assignment from a kernel: types from its signature, and guesses at shapes from its indices."""

import re
from pathlib import Path

from msgspec import Struct

from grader.author.source import Function, code_only, functions, partner, split
from grader.errors import UsageError
from grader.intake import read_submission, select
from grader.spec.types import DTYPES

_QUALIFIERS = re.compile(r"\b(?:const|volatile|__restrict(?:__)?)\b")
# Not the limits and constants of the standard headers.
_MACRO = re.compile(r"\b(?!NULL|NAN|INFINITY|(?:U?INT|FLT|DBL|M|CUDART)_)[A-Z][A-Z_\d]{3,}\b(?!\s*\()")
_CONSTANT = re.compile(r"__constant__\s+(\w[\w ]*?)\s+(\w+)\s*((?:\[[^\]]+\])+)\s*;")


class Parameter(Struct, frozen=True):
    name: str
    type: str
    is_array: bool


class Draft:
    def __init__(self, path: Path, kernel: str | None) -> None:
        if not path.is_file():
            raise UsageError(f"--from takes a CUDA file, which {path} is not")
        selection = select(read_submission(path), ["kernel.cu"], ())
        if "kernel.cu" not in selection.sources:
            raise UsageError(f"{path} cannot be used: {selection.findings[0].message}")
        self.text = _with_own_headers(selection.sources["kernel.cu"].decode(), path.parent, set())
        self._code = code_only(self.text)
        self.kernel = _choose(path, self._code, kernel)
        self._body = self._code[self.kernel.start : self.kernel.end]
        declared = self.kernel.parameters
        spans = split(declared, 0, len(declared), ",")
        self._parameters = [self._parameter(declared[start:end]) for start, end in spans if start < end]
        self._sizes = [it.name for it in self._parameters if not it.is_array and "int" in DTYPES[it.type]]
        if not any(self._role(it) != "input" for it in self._parameters if it.is_array):
            raise UsageError(f"{path}: {self.kernel.name} stores to none of its arrays by name")

    def _parameter(self, declaration: str) -> Parameter:
        plain = _QUALIFIERS.sub(" ", declaration)
        *words, name = re.findall(r"\w+", plain.partition("[")[0]) or [""]
        written = " ".join(words)
        alias = rf"typedef +([\w ]+?) +{written} *;|(?:using +{written} *=|#define +{written} )([\w ]+)"
        meant = found[found.lastindex or 0].strip() if (found := re.search(alias, self.text)) else written
        meant = re.sub(r"(?<=long|hort) int$", "", meant)
        stars = plain.count("*") + plain.count("[")
        if meant not in DTYPES or stars > 1:
            raise UsageError(
                f"only numbers and pointers to numbers can be drafted, and `{declaration}` is neither. "
                "Start from `--like matmul-simple` for a struct, or from a plain `grader new`"
            )
        return Parameter(name, meant, bool(stars))

    def _uses(self, name: str) -> list[tuple[str, str]]:
        """Each subscript of an array, with the text that follows it."""
        openings = (found.end() - 1 for found in re.finditer(rf"\b{name}\s*\[", self._body))
        spans = ((at, partner(self._body, at)) for at in openings)
        return [(self._body[at + 1 : end], self._body[end + 1 : end + 12]) for at, end in spans]

    def _role(self, array: Parameter) -> str:
        after = [following for _, following in self._uses(array.name)]
        stores = [bool(re.match(r"\s*=(?!=)", text)) for text in after]
        atomic = re.search(rf"\batomic\w+\s*\(\s*&?\s*\(?{array.name}\b", self._body)
        if atomic or any(re.match(r"\s*(?:[-+*/|&^]=|\+\+|--)", text) for text in after):
            return "inout"
        return "input" if not any(stores) else "output" if all(stores) else "inout"

    def _bound(self, expression: str) -> str | None:
        """The size or the number that a variable in this expression is compared with."""
        for variable in re.findall(r"[A-Za-z_][\w.]*", expression):
            for found in re.finditer(rf"\b{re.escape(variable)}\b[\w .+]*(?:<|>=)\s*(\w+)", self._body):
                if found[1] in self._sizes or (found[1].isdigit() and int(found[1]) > 1):
                    return found[1]
        return None

    def _shape(self, array: Parameter) -> list[str]:
        indices = [index for index, _ in self._uses(array.name)]
        named = [
            re.search(rf"\b{it.strip()}\s*=([^;]*)", self._body)
            for it in indices
            if it.strip().isidentifier()
        ]
        for index in [*indices, *(found[1] for found in named if found)]:
            for width in self._sizes:
                if row := re.search(
                    rf"(\([^()]*\)|[\w.]+)\s*\*\s*{width}\b|\b{width}\s*\*\s*(\([^()]*\)|[\w.]+)", index
                ):
                    others = [it for it in self._sizes if it != width]
                    return [self._bound(row[1] or row[2]) or (others or [width])[0], width]
        if all(index.strip() == "0" for index in indices) and (indices or self._role(array) != "input"):
            return ["1"]
        return [next(filter(None, map(self._bound, indices)), (self._sizes or ["256"])[0])]

    def _covered(self, axis: str, fallback: list[str]) -> str:
        named = re.search(rf"(\w+)\s*=[^;,=]*\bblockIdx\.{axis}\b", self._body)
        return (named and self._bound(named[1])) or (fallback or ["256"])[0]

    def spec_lines(self) -> list[str]:
        """From `args` to `launch`."""
        shapes = {it.name: self._shape(it) for it in self._parameters if it.is_array}
        used = list(dict.fromkeys(it for shape in shapes.values() for it in shape if it in self._sizes))
        lines = ["# Shapes, values and the launch are guesses. Check them.", "args:"]
        for it in self._parameters:
            keys = [f"name: {it.name}", f"type: {it.type}"]
            if it.is_array:
                keys.append(f"shape: [{', '.join(shapes[it.name])}]")
                keys += [f"role: {self._role(it)}"] * (self._role(it) != "input")
            elif it.name not in used:
                keys.append(f"value: {3 if it.name in self._sizes else 1.5}")
            lines.append(f"  - {{{', '.join(keys)}}}")
        for kind, name, extents in _CONSTANT.findall(self._code):
            shape = re.sub(r"[A-Za-z_]\w*", self._in_the_spec, extents[1:-1].replace("][", ", "))
            lines.append(f"  - {{name: {name}, type: {kind}, shape: [{shape}], memory: constant}}")
        return lines + self._launch_lines(used)

    def _in_the_spec(self, macro: re.Match[str]) -> str:
        return macro[0] if self._is_open(macro[0]) else self._value(macro[0]) or macro[0]

    def _value(self, macro: str) -> str | None:
        found = re.search(rf"\b{macro}(?: +| *= *)(\d+)\b", self.text)
        return found[1] if found else None

    def _is_open(self, macro: str) -> bool:
        """Whether the file leaves its value to the compiler's command line."""
        own = re.search(
            rf"#\s*define\s+{macro}\b|\b{macro}\s*=(?!=)|\b(?:int|typename|class) {macro}\b", self.text
        )
        return not own or bool(re.search(rf"#\s*ifndef\s+{macro}\b", self.text))

    def _launch_lines(self, sizes: list[str]) -> list[str]:
        axes = "xy" if re.search(r"(?:thread|block)Idx\.y", self._code) else "x"
        side = "16" if axes == "xy" else "256"
        named = [it.name for it in self._parameters]
        macros = [name for name in dict.fromkeys(_MACRO.findall(self._code)) if name not in named]
        sides = [name for name in macros if re.search("BLOCK|TILE|THREADS", name)]
        guesses = {name: self._value(name) or (side if name in sides else "2") for name in macros}
        defines = [f"{name}: {guesses[name]}" for name in macros if self._is_open(name)]
        lines = [f"defines: {{{', '.join(defines)}}}"] if defines else []
        if sides:
            side = sides[0] if self._is_open(sides[0]) else guesses[sides[0]]
        grid = [f"ceil({self._covered(axis, sizes[at:] or sizes)} / {side})" for at, axis in enumerate(axes)]
        lines += ["launch:", f"  block: [{', '.join([side] * len(axes))}]", f"  grid: [{', '.join(grid)}]"]
        if re.search(r"extern\s+__shared__", self._code):
            lines.append(f"  shared: 16 * {' * '.join([side] * len(axes))}")
        return lines

    @property
    def declaration(self) -> str:
        parameters = [
            f"{'const ' * (self._role(it) == 'input')}{it.type}* {it.name}"
            if it.is_array
            else f"{it.type} {it.name}"
            for it in self._parameters
        ]
        constants = "".join(f"{found[0]}\n" for found in _CONSTANT.finditer(self._code))
        constants = re.sub(r"\b[A-Z][A-Z_\d]+\b", self._in_the_spec, constants)
        return f"{constants}__global__ void {self.kernel.name}({', '.join(parameters)})"


def _with_own_headers(text: str, folder: Path, seen: set[Path]) -> str:
    """They are pasted in, because they may hold part of the solution, and `provided` goes to students."""

    def paste(line: re.Match[str]) -> str:
        header = (folder / line[1]).resolve()
        if header in seen or not header.is_file():
            return "" if header in seen else line[0]
        seen.add(header)
        contents = header.read_text("utf-8-sig", errors="replace").replace("#pragma once", "")
        return _with_own_headers(contents, header.parent, seen)

    return re.sub(r'^[ \t]*#\s*include\s*"([^"\n]+)"', paste, text, flags=re.M)


def _choose(path: Path, code: str, name: str | None) -> Function:
    kernels = {function.name: function for function in functions(code) if "__global__" in function.before}
    if name in kernels:
        return kernels[name]
    if name is None and len(kernels) == 1:
        return next(iter(kernels.values()))
    if not kernels:
        raise UsageError(f"{path} has no __global__ function")
    raise UsageError(f"choose one of the kernels in {path} with --kernel: {', '.join(kernels)}")
