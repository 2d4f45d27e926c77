"""Compiles code that was right for the compiler and the course of its day."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from grader.build import libraries
from grader.build.diagnostics import missing_header, overridden_defines, unset_values
from grader.build.implied_headers import OLDER_CCCL, implied_headers
from grader.build.records import Recipe
from grader.build.toolchain import PROVIDED
from grader.build.workshop import Product, Step, Workshop
from grader.findings import Finding

EXTRAS = ".grader"
OLDER_STANDARD = "-std=c++14"

_MEETS_NEWER_LIBRARY = re.compile(r"ambiguous|more than one instance|^in (?:numeric|\w+\.h):|C\+\+17")
_REMOVED_PROPERTY = re.compile(r'class "cudaDeviceProp" has no member "(\w+)"')
# Programs only print these members, which CUDA 13 removed. Each is read from a flag that is still there.
_SPARE_PROPERTIES = {
    "clockRate": "streamPrioritiesSupported",
    "memoryClockRate": "globalL1CacheSupported",
    "deviceOverlap": "localL1CacheSupported",
    "kernelExecTimeoutEnabled": "tccDriver",
    "computeMode": "isMultiGpuBoard",
}


def lenient_flags(scratch: Path) -> list[str]:
    """For nvcc, in a step that `Compilation` started."""
    extras = scratch / PROVIDED / EXTRAS
    # Thrust would take the empty NVTX header for the real one.
    return [f"-isystem={extras}", f"-include={extras}/removed.h", "-DNVTX_DISABLE"]


class Compilation:
    """Starts at once. A failure with a known remedy gets another try."""

    def __init__(self, workshop: Workshop, recipe: Recipe, step_for: Callable[[Recipe], Step]) -> None:
        self._workshop, self._step_for = workshop, step_for
        self._stand_ins = libraries.stand_ins(recipe)
        provided = recipe.provided | self._stand_ins | _extra_headers()
        self._asked = self._used = replace(recipe, provided=provided)
        self._first = workshop.start(step_for(self._asked))
        self._product: Product | None = None

    def product(self) -> Product:
        if self._product is None:
            self._product = product = self._first.product()
            while product.failure and (remedied := next(self._remedies(product), None)):
                before, self._used = product.failure, remedied
                product = self._workshop.start(self._step_for(remedied)).product()
                if not (product.failure and _would_confuse(before, product.failure, remedied)):
                    self._product = product
        return self._product

    def failure(self) -> Finding | None:
        failure = self.product().failure
        if failure is None:
            return None
        feature = libraries.lacking(failure, self.product().output, self._stand_ins)
        return libraries.unsupported(feature, failure.file, failure.line) if feature else failure

    def warnings(self) -> list[Finding]:
        """Where the code keeps a value of its own for one of the grader's macros, or uses an unset one."""
        output, sources = self.product().output, self._asked.sources
        dropped = [name for name in self._asked.defines if name not in self._used.defines]
        declared = (
            f'{file}:{line}: warning: "{name}" redefined'
            for name in dropped
            for file, line in _declarations(name, sources)
        )
        overridden = overridden_defines("\n".join([output, *declared]), self._asked.defines, sources)
        return overridden + unset_values(output, sources)

    def _remedies(self, product: Product) -> Iterator[Recipe]:
        assert product.failure
        recipe = self._used
        # A macro turns `const int BLOCK_SIZE = 16;` into a syntax error.
        kept = {name: it for name, it in recipe.defines.items() if not _breaks(name, product.failure, recipe)}
        if kept != recipe.defines:
            yield replace(recipe, defines=kept)
        # Only for a GPU, so that the emulator's verdict does not depend on what else is installed.
        real = [name for name in libraries.real_ones(self._stand_ins) if name in recipe.provided]
        if real and recipe.gpu_arch and libraries.lacking(product.failure, product.output, real):
            toolkit = libraries.system_toolkit(self._workshop.toolchain)
            provided = {name: text for name, text in recipe.provided.items() if name not in real}
            found = [f"-isystem={toolkit}/include"] if toolkit else []
            yield replace(recipe, provided=provided, flags=(*recipe.flags, *found))
        removed = sorted(_SPARE_PROPERTIES.keys() & _REMOVED_PROPERTY.findall(product.output))
        more = [f"-D{name}={_SPARE_PROPERTIES[name]}" for name in removed]
        more += (f"-include={header}" for header in implied_headers(product.output))
        if _MEETS_NEWER_LIBRARY.search(product.failure.message) and "std=" not in " ".join(recipe.flags):
            more.append(OLDER_STANDARD)
        if new := [flag for flag in more if flag not in recipe.flags]:
            yield replace(recipe, flags=(*recipe.flags, *new))


def _would_confuse(before: Finding, after: Finding, remedied: Recipe) -> bool:
    """The older standard and an implied header are guesses, and their complaints are not the student's."""
    if before.file is None or after.file is None:
        return False
    if libraries.real_ones([missing_header(after) or ""]):  # This machine lacks the real one too.
        return True
    has_header = any(flag.startswith("-include=") for flag in remedied.flags)
    is_same_line = (before.file, before.line) == (after.file, after.line)
    return OLDER_STANDARD in remedied.flags or (has_header and is_same_line)


def _declarations(name: str, sources: dict[str, bytes]) -> Iterator[tuple[str, int]]:
    typed = r"(?:int|unsigned|long|short|auto|const|\w+_t)\s+"
    pattern = re.compile(rf"\b(?:{typed}{name}\b|{name}\s*=(?!=))".encode())
    for file, text in sources.items():
        lines = enumerate(text.split(b"\n"), 1)
        yield from ((file, at) for at, line in lines if pattern.search(line.partition(b"//")[0][:500]))


def _breaks(name: str, failure: Finding, recipe: Recipe) -> bool:
    return any(place == (failure.file, failure.line) for place in _declarations(name, recipe.sources))


@cache
def _extra_headers() -> dict[str, bytes]:
    return {
        f"{EXTRAS}/{name}": Path(__file__).with_name(name).read_bytes() for name in ("removed.h", OLDER_CCCL)
    }
