"""What a part's keys must agree on, beyond their types."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePosixPath

from grader.spec.assignment import reference_of
from grader.spec.base import Expression
from grader.spec.expressions import ExpressionError, names_in, placeholders
from grader.spec.models import Arg, Data, Launch, Part, Program
from grader.spec.parts import ENTRIES, arrays, dimensions, listed, scalars, value_of
from grader.spec.problems import KeyPath, SpecProblem, demand, one_of, suggest
from grader.spec.types import DTYPES

ANY_TIME, MILLISECONDS = "time", "milliseconds"
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_ENTRY_NAME = re.compile(r"[A-Za-z_][\w:]*(<[\w ,:]+>)?", re.ASCII)


def check_expression(expression: Expression | None, known: Collection[str], path: KeyPath) -> None:
    try:
        used = names_in(0 if expression is None else expression)
    except ExpressionError as error:
        cut = str(expression).count("(") != str(expression).count(")")
        advice = " Inside [...] or {...}, put quotes around an expression with a comma." if cut else ""
        raise SpecProblem(path, f"{error}.{advice}") from None
    for name in used:
        one_of(name, known, path, "a name that can be used here")


def check_expressions(expressions: Iterable[Expression], known: Collection[str], path: KeyPath) -> None:
    for position, expression in enumerate(expressions):
        check_expression(expression, known, (*path, position))


def check_identifiers(names: Iterable[str], path: KeyPath) -> None:
    for name in names:
        demand(_IDENTIFIER.fullmatch(name), (*path, name), "use letters, digits and _ only.")


def check_data(data: object, known: Collection[str], path: KeyPath) -> None:
    if isinstance(data, Data):
        for key in ("low", "high", "value"):
            check_expression(getattr(data, key), known, (*path, key))


def settings(part: Part) -> list[str]:
    return [*dimensions(part), *part.defines, *part.params]


def check_part(part: Part, parts: Mapping[str, Part], path: KeyPath) -> None:
    entries = [key for key in ENTRIES if getattr(part, key) is not None]
    demand(
        len(entries) == 1, (*path, *entries[1:2]), "give exactly one of `kernel`, `function` and `program`."
    )
    if name := part.kernel or part.function:
        demand(_ENTRY_NAME.fullmatch(name), (*path, entries[0]), "give the name alone, without parameters.")
    _check_files(part, path)
    check_identifiers(part.defines, (*path, "defines"))
    check_identifiers(part.params, (*path, "params"))
    _check_args(part.args, (*path, "args"))
    known = settings(part)
    _check_values(part.args, known, (*path, "args"))
    _check_dimensions(part, path)
    check_expressions(part.where, known, (*path, "where"))
    check_expression(part.seconds, known, (*path, "seconds"))
    if part.kernel:
        demand(part.launch, (*path, "launch"), "a kernel needs `launch`, with `block` and `grid`.")
        _check_launch(part.launch, known, (*path, "launch"))
    results = [array for array in arrays(part) if array.role == "result"]
    demand(
        len(results) <= (not part.kernel), (*path, "args"), "only a host function has a `result`, and one."
    )
    if part.program:
        _check_program(part.program, part, parts, (*path, "program"))
    else:
        written = [array for array in arrays(part) if array.role != "input"]
        demand(written, (*path, "args"), "nothing would be checked. Give an array `role: output`.")
    own_data = part.program and part.program.picks_own_data
    if any(array.role != "input" for array in arrays(part)) and not own_data:
        _check_reference(part, known, (*path, "reference"))


def _check_files(part: Part, path: KeyPath) -> None:
    demand(part.files, (*path, "files"), "name the student's files, as in `files: [kernel.cu]`.")
    named: list[tuple[KeyPath, str]] = [
        (("files", position), name) for position, name in enumerate(part.files)
    ]
    if part.program:
        named += [(("program", "inputs", name), name) for name in part.program.inputs]
        named += [
            (("program", "expect", at), it.file) for at, it in enumerate(part.program.expect) if it.file
        ]
    for key, name in named:
        plain = re.fullmatch(r"\w[\w./+-]*", name) and ".." not in PurePosixPath(name).parts
        demand(plain, (*path, *key), "use a relative file name of letters, digits and . _ + - only.")
    for position, name in enumerate(part.included):
        one_of(name, part.files, (*path, "included", position), "among `files`")
    for position, flag in enumerate(part.flags):
        chooses_gpu = re.match(r"--?(arch|code|gencode|gpu-architecture|gpu-code|generate-code)\b", flag)
        demand(
            not chooses_gpu, (*path, "flags", position), "the grader chooses the architecture. Remove this."
        )


def _check_args(args: list[Arg], path: KeyPath, inside_struct: bool = False) -> None:
    for position, arg in enumerate(args):
        at = (*path, position)
        demand(_IDENTIFIER.fullmatch(arg.name), (*at, "name"), "use letters, digits and _ only.")
        repeated = arg.name in (other.name for other in args[:position])
        demand(not repeated, (*at, "name"), f"there is another `{arg.name}`. Rename one.")
        if arg.fields:
            demand(not inside_struct, (*at, "fields"), "structs do not nest. List the inner members here.")
            demand(arg.shape is None, (*at, "shape"), "a struct is passed by value, and has no shape.")
            demand(_ENTRY_NAME.fullmatch(arg.type), (*at, "type"), "give the struct's name alone.")
            _check_args(arg.fields, (*at, "fields"), inside_struct=True)
            continue
        element_only = "give the element's type, without const or *, and a `shape` for an array."
        demand(not re.search(r"\*|const ", arg.type), (*at, "type"), element_only)
        one_of(arg.type, DTYPES, (*at, "type"), "a known type")
        if arg.shape is None:
            demand(arg.role in ("input", "result"), (*at, "role"), "an output needs a `shape`, such as [1].")
            demand(arg.data is None, (*at, "data"), "a scalar takes `value`; an array needs a `shape`.")
        else:
            demand(arg.value is None, (*at, "value"), "an array takes `data`, not `value`.")
            demand(arg.role != "result", (*at, "shape"), "a `result` is one value, and has no shape.")
        for extent in arg.shape or []:
            check_expression(extent, _IDENTIFIER.findall(str(extent)), (*at, "shape"))
        check_expression(arg.value, _IDENTIFIER.findall(str(arg.value)), (*at, "value"))
        known_way = arg.compare in ("elements", "unordered") or re.fullmatch(r".+\.py:\w+", arg.compare)
        demand(known_way, (*at, "compare"), "use `elements`, `unordered` or `FILE.py:FUNCTION`.")


def _check_values(args: list[Arg], known: Collection[str], path: KeyPath) -> None:
    for position, arg in enumerate(args):
        at = (*path, position)
        if arg.fields:
            _check_values(arg.fields, known, (*at, "fields"))
        elif arg.shape is None and arg.role != "result":
            advice = f"{suggest(arg.name, known)} Or give it a `value`, or list it under `dims`."
            has_value = arg.value is not None or arg.name in known
            demand(has_value, (*at, "name"), f"no dimension, define or param is named `{arg.name}`. {advice}")
            check_expression(arg.value, known, (*at, "value"))
        check_expression(arg.terms, known, (*at, "terms"))
        check_data(arg.data, known, (*at, "data"))


def _check_dimensions(part: Part, path: KeyPath) -> None:
    fixed = [*part.defines, *part.params]
    check_expression(part.tile, fixed, (*path, "tile"))
    for name, bounds in part.dims.items():
        demand(name not in fixed, (*path, "dims", name), "this is a define or a param, not a dimension.")
        for key in bounds.__struct_fields__:
            check_expression(getattr(bounds, key), fixed, (*path, "dims", name, key))
    for name in {array.name.partition(".")[0] for array in arrays(part)} & set(settings(part)):
        raise SpecProblem((*path, "args"), f"`{name}` names both an array and a number. Rename one.")
    # A misspelt extent would otherwise become a new dimension, of which the student's code is never told.
    told = " ".join(str(text) for text in [*map(value_of, scalars(part)), part.launch, part.program])
    told_names = set(_IDENTIFIER.findall(told))
    for name in dimensions(part):
        others = [other for other in settings(part) if other != name]
        message = f"no scalar passes the dimension `{name}` to the code. {suggest(name, others)}"
        holders = [at for at, arg in enumerate(part.args) if name in _IDENTIFIER.findall(str(arg.shape))]
        where = (*path, "args", holders[0], "shape") if holders else (*path, "dims", name)
        demand(name in told_names, where, message)


def _check_launch(launch: Launch | None, known: Collection[str], path: KeyPath) -> None:
    if launch is None:
        return
    for key, extents in (("block", listed(launch.block)), ("grid", listed(launch.grid))):
        check_expressions(extents, known, (*path, key))
        demand(1 <= len(extents) <= 3, (*path, key), "give one to three extents: x, y and z.")
    check_expression(launch.shared, known, (*path, "shared"))


def _check_reference(part: Part, known: Collection[str], path: KeyPath) -> None:
    reference = reference_of(part)
    if reference is None:
        raise SpecProblem(path, "name the CUDA file that makes the expected outputs.")
    demand(reference.kernel or not part.program, path, "a program's reference needs `file` and `kernel`.")
    if reference.kernel:
        demand(reference.launch or part.launch, path, "the reference's kernel needs a `launch`.")
    _check_launch(reference.launch, known, (*path, "launch"))
    own = [*(leaf.name for leaf in arrays(part) + scalars(part)), *(arg.name for arg in part.args)]
    for position, item in enumerate(reference.args or []):
        if item not in own:
            check_expression(item, [*known, *own], (*path, "args", position))


def _check_program(program: Program, part: Part, parts: Mapping[str, Part], path: KeyPath) -> None:
    known = settings(part)
    for position, argument in enumerate(program.argv):
        for expression in placeholders(str(argument)):
            check_expression(expression, known, (*path, "argv", position))
    inputs = [*known, *(array.name for array in arrays(part) if array.role in ("input", "inout"))]
    sources: list[tuple[KeyPath, list[Expression]]] = [(("stdin",), program.stdin)]
    for key, items in sources + [(("inputs", name), items) for name, items in program.inputs.items()]:
        check_expressions((0 if item in inputs else item for item in items), known, (*path, *key))
    source = part
    if program.watch is not None:
        functions = [name for name, other in parts.items() if other.function]
        one_of(program.watch, functions, (*path, "watch"), "a part with a `function`")
        source = parts[program.watch]
    demand(program.expect or program.watch, path, "nothing would be checked. Add `expect`.")
    shown = [array.name for array in arrays(source) if array.role != "input" or source is part]
    for position, expect in enumerate(program.expect):
        at = (*path, "expect", position)
        demand(expect.numbers or expect.text, at, "give `numbers` or `text`.")
        items = [0 if item in shown else item for item in expect.numbers]
        check_expressions(items, [*known, *shown, ANY_TIME, MILLISECONDS], (*at, "numbers"))
