"""Saves compile time on code that is plain enough to tell that the result will be the same."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from msgspec.structs import replace

from grader.build.bare import PLAIN_HEADERS, can_do_without_headers
from grader.build.records import Recipe
from grader.build.workshop import Workshop

WITHOUT_SPECIAL_FUNCTIONS = "-D_GLIBCXX_BITS_SPECFUN_H"
"""nvcc always includes <cmath>. Its Bessel functions and the like, all in `std`, are a quarter of a build."""

_INCLUDE = re.compile(rb'#\s*include[ \t]*(?:[<"]([^>"\n]*)[>"])?')
_HIDES_NAMES = re.compile(rb"\bstd\b|__gnu|__STDCPP|_GLIBCXX|##|%:|\w\\\s*\n|#\s*/")
_HARMLESS_FLAG = re.compile(r"-Xcompiler|-Xptxas|-O\d|-W(?:all|extra)")
_CLOCK_HEADERS = {"time.h", "sys/time.h", "ctime"}


def shortened_unit(recipe: Recipe) -> Recipe:
    """For one source file of a host build."""
    if all(map(_HARMLESS_FLAG.fullmatch, recipe.flags)) and _is_plain(recipe, PLAIN_HEADERS | _CLOCK_HEADERS):
        return replace(recipe, flags=(*recipe.flags, WITHOUT_SPECIAL_FUNCTIONS))
    return recipe


def shortened(workshop: Workshop, recipe: Recipe, kernel: str, usual_defines: Mapping[str, int]) -> Recipe:
    """A define that the code never mentions gets its usual value, so that one build serves all its values."""
    if recipe.flags or _HIDES_NAMES.search(kernel.encode()) or not _is_plain(recipe, PLAIN_HEADERS):
        return recipe
    text = b"\n".join([_text(recipe), kernel.encode()])
    defines = {
        name: value if name.encode() in text else usual_defines.get(name, value)
        for name, value in recipe.defines.items()
    }
    may_be_bare = _own_names(recipe).isdisjoint(PLAIN_HEADERS)
    bare = may_be_bare and can_do_without_headers(workshop, text.decode(errors="replace"), defines)
    return replace(recipe, defines=defines, flags=(WITHOUT_SPECIAL_FUNCTIONS,), bare=bare)


def _is_plain(recipe: Recipe, headers: set[str]) -> bool:
    text = _text(recipe)
    included = {name.decode(errors="replace") for name in _INCLUDE.findall(text)}
    return not _HIDES_NAMES.search(text) and included <= headers | _own_names(recipe)


def _text(recipe: Recipe) -> bytes:
    return b"\n".join([*recipe.sources.values(), *recipe.provided.values()])


def _own_names(recipe: Recipe) -> set[str]:
    return {PurePosixPath(name).name for name in (*recipe.sources, *recipe.provided)}
