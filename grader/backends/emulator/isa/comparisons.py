"""Comparison and selection."""

from grader.backends.emulator.isa.bits import LOGIC
from grader.backends.emulator.isa.formats import F32, FORMATS, decode
from grader.backends.emulator.isa.forms import BITS, HALVES, INTEGERS, UNTYPED, Operation, Place, form
from grader.backends.emulator.isa.values import Value, join, select, split

_ORDERED = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_UNSIGNED = {"lo": "<", "ls": "<=", "hi": ">", "hs": ">="}
_UNORDERED = {f"{name}u": symbol for name, symbol in _ORDERED.items()} | {"num": "ord", "nan": "uno"}
_RELATIONS = _ORDERED | _UNSIGNED | _UNORDERED
_ON_INTEGERS = "|".join(_ORDERED | _UNSIGNED)
_ON_FLOATS = "|".join(_ORDERED | _UNORDERED)
_SCALARS = f"{UNTYPED}|{INTEGERS}|f32|f64"
_RESULTS = f"u16|s16|u32|s32|f32|{HALVES}"


def _compare(op: Operation, a: Value, b: Value) -> list[Value]:
    """One answer, or two for a pair type."""
    relation = op.choice(_RELATIONS)
    if op.type not in FORMATS:
        return [a.with_sign(a.signed and relation in _ORDERED).compare(_RELATIONS[relation], b)]
    layout = FORMATS[op.type]
    emit = a.builder.fcmp_ordered if relation in _ORDERED else a.builder.fcmp_unordered
    left, right = ([decode(x, layout, "ftz" in op).raw for x in split(v, layout.width)] for v in (a, b))
    return [a.wrap(emit(_RELATIONS[relation], x, y)) for x, y in zip(left, right, strict=True)]


def _combined(op: Operation, answers: list[Value], other: Value | None) -> list[Value]:
    return answers if other is None else [LOGIC[op.choice(LOGIC)](answer, other) for answer in answers]


@form(
    f"setp {_ON_FLOATS} {{ftz}} and|or|xor", f"f32|f64|{HALVES}", "pred pred? = t t pred", Place.VECTOR_LOOP
)
@form(f"setp {_ON_FLOATS} {{ftz}}", f"f32|{HALVES}", "pred pred? = t t", Place.VECTOR_LOOP)
@form(f"setp {_ON_FLOATS}", "f32|f64", "pred pred? = t t")
@form(f"setp {_ON_INTEGERS} and|or|xor", f"{UNTYPED}|{INTEGERS}", "pred pred? = t t pred")
@form(f"setp {_ON_INTEGERS}", f"{UNTYPED}|{INTEGERS}", "pred pred? = t t")
def set_predicates(op: Operation, a: Value, b: Value, other: Value | None = None) -> list[Value]:
    answers = _compare(op, a, b)
    if len(answers) < op.destinations:
        answers.append(~answers[0])
    return _combined(op, answers, other)


@form(
    f"set {_ON_FLOATS} {{ftz}} and|or|xor", f"{_RESULTS} f32|f64|{HALVES}", "d = t t pred", Place.VECTOR_LOOP
)
@form(f"set {_ON_FLOATS} {{ftz}}", f"{_RESULTS} f32|f64|{HALVES}", "d = t t", Place.VECTOR_LOOP)
@form(f"set {_ON_INTEGERS} and|or|xor", f"{_RESULTS} {UNTYPED}|{INTEGERS}", "d = t t pred", Place.VECTOR_LOOP)
@form(f"set {_ON_INTEGERS}", f"{_RESULTS} {UNTYPED}|{INTEGERS}", "d = t t", Place.VECTOR_LOOP)
def set_value(op: Operation, a: Value, b: Value, other: Value | None = None) -> Value:
    answers = _combined(op, _compare(op, a, b), other)
    result = op.types[0]
    true = FORMATS[result].one if result in FORMATS else -1
    return join([answer.with_sign(True).to(BITS[result] // len(answers)) & true for answer in answers])


@form("selp", _SCALARS, "t = t t pred")
def select_by_predicate(op: Operation, a: Value, b: Value, condition: Value) -> Value:
    return select(condition, a, b)


@form("slct {ftz}", f"{_SCALARS} s32|f32", "d = d d t")
def select_by_sign(op: Operation, a: Value, b: Value, c: Value) -> Value:
    return select((decode(c, F32, "ftz" in op) if op.type == "f32" else c) >= 0, a, b)
