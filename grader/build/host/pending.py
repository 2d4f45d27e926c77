"""One host build from start to end: units, then the function, then the links."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from grader.build import libraries
from grader.build.diagnostics import DETAIL_CHARACTERS
from grader.build.host.function import Function, find_function
from grader.build.host.link import PROGRAM, Link, Runtime, start_link, start_native
from grader.build.host.records import SOURCE_ROOT, HostEntry, Manifest
from grader.build.host.units import Unit, is_cuda
from grader.build.records import Build, Recipe
from grader.build.toolchain import PROVIDED
from grader.build.workshop import Pending, Product, Workshop
from grader.findings import Finding

JOINED = "grader-joined.cu"

_NEEDS_OTHER_UNITS = re.compile(r"Unresolved extern function|is treated as a static definition")
_UNDEFINED = re.compile(r"^(?:\S+ld: )?(?:(.+):(\d+):)?.*undefined reference to [`'](.+)'", re.M)
_ALLOCATION = re.compile(
    rb"(?:[Mm]alloc|HostAlloc)\w*\s*\((?:\s*\([^()]*\)|\s*\w+_cast<[^<>]*>)?[\s(]*&[\s(]*(\w+(?:(?:\.|->)\w+)*)"
)


def start_host_build(workshop: Workshop, recipe: Recipe, entry: HostEntry) -> Pending:
    """Returns at once, with the compilers running."""
    return _PendingHost(workshop, recipe, entry)


class _PendingHost:
    def __init__(self, workshop: Workshop, recipe: Recipe, entry: HostEntry) -> None:
        if entry.watch:  # The program calls the student's own function, not the adapter.
            entry = replace(entry, adapter=None)
        self._workshop, self._recipe, self._entry = workshop, recipe, entry
        provided = dict.fromkeys(filter(None, (*recipe.link, entry.adapter)))
        paths = [*recipe.units, *(f"{PROVIDED}/{name}" for name in provided)]
        self._with_cuda = any(map(is_cuda, paths))
        self._units = [Unit(workshop, recipe, path, self._with_cuda) for path in paths]
        for runtime in self._runtimes():
            start_native(workshop, runtime)
        self._build: Build | None = None

    def result(self) -> Build:
        if self._build is None:
            self._build = self._finish(self._joined_if_needed(self._units))
        return self._build

    def _runtimes(self) -> list[Runtime]:
        if not self._with_cuda:
            return ["none"]
        return ["standin", "gpu"] if self._recipe.gpu_arch else ["standin"]

    def _joined_if_needed(self, units: list[Unit]) -> list[Unit]:
        """Device code that reaches across files is compiled as one, so that the emulator gets whole PTX."""
        cuda = [unit for unit in units if is_cuda(unit.path)]
        if len(cuda) < 2 or not any(_NEEDS_OTHER_UNITS.search(unit.product().output) for unit in cuda):
            return units
        text = "".join(f"#include <{unit.path}>\n" for unit in cuda)
        recipe = replace(self._recipe, provided={**self._recipe.provided, JOINED: text.encode()})
        joined = Unit(self._workshop, recipe, f"{PROVIDED}/{JOINED}", True)
        return [joined, *(unit for unit in units if unit not in cuda)]

    def _finish(self, units: list[Unit]) -> Build:
        for unit in units:
            if failure := unit.failure():
                return Build((_excuse_joining(failure) if unit.path.endswith(JOINED) else failure,))
        function = self._function(units)
        if isinstance(function, Finding):
            return Build((function,))
        toolchain, pointers = self._workshop.toolchain, _pointer_names(self._recipe.sources)
        addr2line = toolchain.gxx.programs["addr2line"]
        manifest = Manifest(self._entry, self._recipe.defines, pointers, addr2line, toolchain.libraries)
        links = [Link(units, function, manifest, self._recipe.flags, runtime) for runtime in self._runtimes()]
        products = [running.product() for running in [start_link(self._workshop, link) for link in links]]
        build = Build(
            tuple(dict.fromkeys(found for unit in units for found in unit.warnings())),
            ptx=tuple(str(unit.product().ptx) for unit in units if is_cuda(unit.path)),
            program=_program(products[0]),
            gpu_binary=_program(products[-1]) if self._recipe.gpu_arch else None,
        )
        if not products[0].failure:
            return build
        if "multiple definition" in products[0].output and (fewer := self._not_included(units)) != units:
            return self._finish(fewer)
        return self._explain(build, products[0], links[-1])

    def _function(self, units: list[Unit]) -> Function | Finding | None:
        if not self._entry.function:
            return None
        adapters = [unit for unit in units if unit.path == f"{PROVIDED}/{self._entry.adapter}"]
        return find_function(adapters or units, self._entry, self._recipe.sources)

    def _not_included(self, units: list[Unit]) -> list[Unit]:
        """A file that another one includes must not be linked beside it."""
        code = b"\n".join(self._recipe.sources.values()).decode(errors="replace")
        included = {PurePosixPath(name).name for name in re.findall(r'#\s*include\s*["<]([^">\n]+)', code)}
        return [unit for unit in units if PurePosixPath(unit.path).name not in included] or units

    def _explain(self, build: Build, failed: Product, last: Link) -> Build:
        """The link against the stand-in failed: for want of the student's code, or of ours."""
        assert failed.failure
        missing: dict[str, tuple[str | None, int | None]] = {}
        for path, line, symbol in _UNDEFINED.findall(failed.output):
            file = path.removeprefix(f"{SOURCE_ROOT}/").removeprefix("./")
            missing.setdefault(symbol, (file, int(line)) if file in self._recipe.sources else (None, None))
        if not missing:
            return Build((failed.failure,))
        for symbol, (file, line) in missing.items():
            is_cudas = re.fullmatch(r"(__)?cuda\w+", symbol) or libraries.library_of(symbol)
            if "(" in symbol or not (is_cudas and self._with_cuda):
                return Build((self._undefined(symbol, file, line, failed.output),))
        needed = {libraries.library_of(symbol) for symbol in missing} - {None}
        if needed and last.runtime == "gpu":
            names = tuple(sorted(library.link for library in needed if library and library.link))
            linked = start_link(self._workshop, replace(last, libraries=names)).product()
            build = replace(build, gpu_binary=_program(linked))
        return replace(build, findings=(*build.findings, *_unsupported(missing)))

    def _undefined(self, symbol: str, file: str | None, line: int | None, output: str) -> Finding:
        detail = output.strip()[:DETAIL_CHARACTERS]
        if symbol == "main":
            return Finding("compile-error", "the program has no main function", detail=detail)
        if self._entry.adapter and file is None:
            return Finding("wrong-signature", f"there is no function {symbol}", detail=detail)
        hint = "Do its declaration and its definition have exactly the same parameter types?"
        message = f"{symbol} is used, but no file defines it"
        return Finding("compile-error", message, file=file, line=line, hint=hint, detail=detail)


def _program(product: Product) -> str | None:
    return None if product.failure else str(product.folder / PROGRAM)


def _excuse_joining(failure: Finding) -> Finding:
    if re.search("already been|redefinition|invalid redeclaration", failure.message):
        what = "device code that reaches across files which also repeat a name"
        return libraries.unsupported(what, failure.file, failure.line)
    return failure


def _unsupported(missing: Mapping[str, tuple[str | None, int | None]]) -> Sequence[Finding]:
    """One finding for each library, at its first use."""
    findings: dict[str, Finding] = {}
    for symbol, place in missing.items():
        library, name = libraries.library_of(symbol), symbol.removesuffix("_v2")
        what = f"{library.title} ({name})" if library else name
        findings.setdefault(library.title if library else name, libraries.unsupported(what, *place))
    return list(findings.values())


def _pointer_names(sources: Mapping[str, bytes]) -> dict[str, dict[int, str]]:
    def names(text: bytes) -> dict[int, str]:
        lines = enumerate(text.split(b"\n"), 1)
        found = ((number, _ALLOCATION.findall(line[:500])) for number, line in lines if b"lloc" in line)
        return {number: matches[0].decode() for number, matches in found if len(matches) == 1}

    return {file: names(text) for file, text in sources.items()}
