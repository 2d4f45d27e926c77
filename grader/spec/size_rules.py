"""Holds every shape that a spec states to the limits, even in groups that this machine would not run."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any

from grader.spec.expressions import ExpressionError, whole
from grader.spec.models import Part, Selection, Spec
from grader.spec.parts import dimensions, listed, selections
from grader.spec.problems import KeyPath, demand
from grader.spec.rubric_rules import chosen_part, is_measured
from grader.spec.sizes import MAX_CASES_PER_GROUP, SizeLimit, sweep_values
from grader.spec.timing import Sweep

Stated = Iterator[tuple[KeyPath, Mapping[str, float]]]


def check_sizes(spec: Spec, parts: Mapping[str, Part]) -> None:
    for position, group in enumerate(spec.groups):
        for place, selection in enumerate(selections(group)):
            path: KeyPath = ("groups", position, "also", place - 1) if place else ("groups", position)
            part = chosen_part(selection.part, parts, path)
            _check(part, _of_selection(selection, part, path), group.gpu_only)
    for position, sweep in enumerate(spec.sweeps):
        part = chosen_part(sweep.part, parts, ("sweeps", position))
        _check(part, _of_sweep(sweep, part, ("sweeps", position)), gpu_only=True)
    for position, question in enumerate(spec.questions):
        if question.answer is not None and is_measured(question):
            part = chosen_part(question.part, parts, ("questions", position))
            _check(part, iter([(("questions", position, "at"), question.at)]), gpu_only=False)


def _check(part: Part, stated: Stated, gpu_only: bool) -> None:
    limit = None
    with suppress(ExpressionError):  # It is reported when the case is made, if it ever is.
        for path, values in stated:
            limit = limit or SizeLimit(part, gpu_only)
            excess = limit.excess({**part.defines, **part.params, **values})
            demand(not excess, path, f"{excess}.")


def _of_selection(selection: Selection, part: Part, path: KeyPath) -> Stated:
    varied = {**selection.defines, **selection.params}
    _demand_few(varied, path)
    for position, shape in enumerate(listed(selection.shapes)):
        if isinstance(shape, dict) and dimensions(part):
            at = (*path, "shapes", position)
            _demand_few(varied | shape, at)
            for setting in _combinations(varied):
                known = {**part.defines, **part.params, **setting}
                for extents in _combinations(shape):
                    yield at, setting | {name: whole(extent, known) for name, extent in extents.items()}


def _of_sweep(sweep: Sweep, part: Part, path: KeyPath) -> Stated:
    for key in ("values", "slow_values"):
        for position, x in enumerate(getattr(sweep, key)):
            for setting in _combinations(sweep.series):
                yield (*path, key, position), sweep_values(sweep, part, whole(x, {}), setting)


def _demand_few(choices: Mapping[str, Any], path: KeyPath) -> None:
    count = math.prod(len(set(listed(values))) for values in choices.values())
    message = f"these values combine to {count:,} cases, and a group may have {MAX_CASES_PER_GROUP:,}."
    demand(count <= MAX_CASES_PER_GROUP, path, message)


def _combinations(choices: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for values in product(*(dict.fromkeys(listed(values)) for values in choices.values())):
        yield dict(zip(choices, values, strict=True))
