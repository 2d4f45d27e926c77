"""Lets host code call OpenMP without the spec asking for it."""

import re

from msgspec.structs import replace

from grader.build.records import Recipe

_CALL = re.compile(rb"\bomp_((?:[gs]et|in|init|unset|test|destroy)_\w+)\s*\(")
_CLOCKS = {b"get_wtime", b"get_wtick"}


def with_openmp(recipe: Recipe) -> Recipe:
    """Code that asks about its threads gets them. Other code means the same on one, and then repeats."""
    texts = (*recipe.sources.values(), *recipe.provided.values())
    called = {name for text in texts if b"omp_" in text for name in _CALL.findall(text)}
    if not called or "-fopenmp" in " ".join(recipe.flags):
        return recipe
    return replace(recipe, flags=(*recipe.flags, "-lgomp" if called <= _CLOCKS else "-Xcompiler=-fopenmp"))
