"""What groups and questions must agree on with the parts that they run."""

from collections.abc import Mapping

from grader import metrics
from grader.counters import HostCounts
from grader.spec.expressions import names_in, placeholders
from grader.spec.models import Group, Part, Question, Requirement, Selection, Spec
from grader.spec.part_rules import (
    check_data,
    check_expression,
    check_expressions,
    check_identifiers,
    settings,
)
from grader.spec.parts import arrays, dimensions, listed, selections
from grader.spec.problems import KeyPath, demand, one_of
from grader.spec.timing import Sweep

RESERVED_COLUMNS = ("student", "score", "max_score", "status", "checked_score")


def check_rubric(spec: Spec, parts: Mapping[str, Part]) -> None:
    emulated = [group for group in spec.groups if not (group.gpu_only or group.hidden)]
    measured = [rule for group in emulated for selection in selections(group) for rule in selection.require]
    taken = set(RESERVED_COLUMNS)
    lines: list[tuple[KeyPath, Group | Question]] = [
        (("groups", at), it) for at, it in enumerate(spec.groups)
    ]
    lines += [(("questions", at), question) for at, question in enumerate(spec.questions)]
    for path, line in lines:
        name = line.name.strip().casefold()
        demand(
            name and name not in taken, (*path, "name"), "each group and question needs a name of its own."
        )
        taken.add(name)
        if isinstance(line, Group):
            _check_group(line, parts, measured, path)
        elif line.answer is not None:
            _check_question(line, parts, path)
    for position, sweep in enumerate(spec.sweeps):
        _check_sweep(sweep, chosen_part(sweep.part, parts, ("sweeps", position)), ("sweeps", position))


def _check_timeable(part: Part, memory: str | None, path: KeyPath) -> None:
    demand(not part.program, path, "only a kernel or a function can be timed.")
    managed = memory == "managed" or (not memory and any(it.memory == "managed" for it in arrays(part)))
    demand(not managed, path, "the time of managed memory is mostly paging. Add `memory: device`.")


def _check_sweep(sweep: Sweep, part: Part, path: KeyPath) -> None:
    _check_timeable(part, sweep.memory, path)
    one_of(sweep.x, settings(part), (*path, "x"), "a dimension, define or param")
    fixed = [*part.defines, *part.params]
    for name in sweep.series:
        one_of(name, fixed, (*path, "series", name), "a define or a param")
    for key in ("values", "slow_values"):
        check_expressions(getattr(sweep, key), (), (*path, key))
    for name, value in sweep.at.items():
        one_of(name, settings(part), (*path, "at", name), "a dimension, define or param")
        check_expression(value, [*fixed, sweep.x], (*path, "at", name))
    given = {name: 0 for name in [sweep.x, *sweep.at] if name not in fixed}
    _check_complete(given, dimensions(part), (*path, "at"))
    for key in ("flops", "bytes"):
        check_expression(getattr(sweep, key), settings(part), (*path, key))


def chosen_part(name: str | None, parts: Mapping[str, Part], path: KeyPath) -> Part:
    if name is None:
        demand(len(parts) == 1, path, f"say which `part` it runs: {', '.join(parts)}.")
        return next(iter(parts.values()))
    one_of(name, [known for known in parts if known], (*path, "part"), "one of `parts`")
    return parts[name]


def _counter_names(part: Part) -> list[str]:
    return list(metrics.namespace((), HostCounts(), (array.name for array in arrays(part))))


def _check_group(group: Group, parts: Mapping[str, Part], measured: list[Requirement], path: KeyPath) -> None:
    is_switch = str(group.opt_in).lower() in ("false", "no", "off")
    demand(not is_switch, (*path, "opt_in"), "say how long it takes, or leave this key out.")
    demand(not (group.opt_in and group.points), (*path, "points"), "an opt-in group has `points: 0`.")
    chosen = [(path, group), *(((*path, "also", at), more) for at, more in enumerate(group.also))]
    for at, selection in chosen:
        for position, rule in enumerate(selection.require):
            message = (
                "counters come from the emulator. Give this rule to a public group that is emulated too."
            )
            demand(not group.gpu_only or rule in measured, (*at, "require", position), message)
        part = chosen_part(selection.part, parts, at)
        _check_selection(selection, part, at)
        if group.speed:
            _check_timeable(part, selection.memory, at)


def _check_selection(selection: Selection, part: Part, path: KeyPath) -> None:
    check_identifiers(selection.defines, (*path, "defines"))
    for name in selection.params:
        one_of(name, part.params, (*path, "params", name), "one of the part's `params`")
    for key, values in (("defines", selection.defines), ("params", selection.params)):
        for name, choices in values.items():
            demand(listed(choices), (*path, key, name), "give at least one value.")
    fixed = [*part.defines, *part.params, *selection.defines]
    known = [*settings(part), *selection.defines]
    dims = dimensions(part)
    demand(selection.shapes or not dims, path, "give `shapes`: aligned, ragged, edge, random, or a list.")
    for position, shape in enumerate(listed(selection.shapes)):
        if isinstance(shape, dict):
            at = (*path, "shapes", position)
            _check_complete(shape, dims, at)
            for name, values in shape.items():
                check_expressions(listed(values), fixed, (*at, name))
    check_expression(selection.tile, fixed, (*path, "tile"))
    check_expressions(selection.where, known, (*path, "where"))
    for name, data in selection.data.items():
        one_of(name, [array.name for array in arrays(part)], (*path, "data", name), "an array of the part")
        check_data(data, known, (*path, "data", name))
    measured = [*known, *_counter_names(part)]
    for position, rule in enumerate(selection.require):
        check_expression(rule.that, measured, (*path, "require", position, "that"))
        for expression in placeholders(rule.message):
            check_expression(expression, measured, (*path, "require", position, "message"))


def _check_complete(shape: Mapping[str, object], dims: list[str], path: KeyPath) -> None:
    for name in shape:
        one_of(name, dims, (*path, name), "a dimension")
    missing = [name for name in dims if name not in shape]
    demand(not missing, path, f"give a value for {', '.join(missing)} too.")


def is_measured(question: Question) -> bool:
    """Whether its answer depends on the student's own counters."""
    formulas = [*question.working.values(), *listed(question.answer)]
    used = {name for formula in formulas if formula is not None for name in names_in(formula)}
    return bool(used - set(question.working))


def _check_question(question: Question, parts: Mapping[str, Part], path: KeyPath) -> None:
    check_identifiers(question.working, (*path, "working"))
    known: list[str] = []
    if question.part or question.at or len(parts) == 1:
        part = chosen_part(question.part, parts, path)
        known = [*settings(part), *_counter_names(part)]
    for name, formula in question.working.items():
        check_expression(formula, known, (*path, "working", name))
        known.append(name)
    for answer in listed(question.answer):
        check_expression(answer, known, (*path, "answer"))
    if is_measured(question):
        _check_complete(question.at, dimensions(chosen_part(question.part, parts, path)), (*path, "at"))
