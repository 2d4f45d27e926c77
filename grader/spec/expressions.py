"""Arithmetic in a spec. It is interpreted node by node, and never handed to `eval`."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import simpleeval

from grader.errors import UsageError
from grader.spec.base import Expression

MAX_LENGTH = 500
MAX_EXPONENT = 64
MAX_MAGNITUDE = 2**128


class ExpressionError(UsageError, ValueError):
    """Expressions are the assignment's, so one that nobody catches is the author's to mend."""


def _bounded(value: Any) -> Any:
    if isinstance(value, complex) or abs(value) > MAX_MAGNITUDE:
        raise OverflowError("the value is out of range")
    return value


def _power(base: float, exponent: float) -> Any:
    if abs(exponent) > MAX_EXPONENT:
        raise OverflowError(f"an exponent may be at most {MAX_EXPONENT}")
    return _bounded(_bounded(base) ** exponent)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ceil": math.ceil,
    "floor": math.floor,
    "sqrt": math.sqrt,
    "log2": math.log2,
    "abs": abs,
    "min": min,
    "max": max,
}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.LShift: lambda value, bits: value * _power(2, bits),
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_SYNTAX = (
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call, ast.Subscript),
    *(ast.Name, ast.Load, ast.Constant, ast.And, ast.Or, *_OPERATORS),
)
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


@lru_cache(maxsize=1024)
def _parse(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise ExpressionError(f"an expression may have at most {MAX_LENGTH} characters")
    try:
        tree = ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError, MemoryError) as error:
        tip = "; write `and`, `or` and `not`" if re.search(r"&&|\|\||!(?!=)", text) else ""
        tip = tip or "; write a ratio as `1 / 2`, and a time in seconds" * (":" in text)
        raise ExpressionError(f"`{text}` is not an expression{tip}") from error
    for node in ast.walk(tree):
        if isinstance(node, ast.BitXor):
            raise ExpressionError(f"in `{text}`, write a power as `2 ** 10`")
        is_text = isinstance(node, ast.Constant) and not isinstance(node.value, int | float)
        is_indirect = isinstance(node, ast.Call) and not isinstance(node.func, ast.Name)
        if is_text or is_indirect or not isinstance(node, _SYNTAX):
            raise ExpressionError(f"`{text}` may hold only numbers, names, arithmetic and comparisons")
    return tree


@lru_cache(maxsize=1024)
def names_in(expression: Expression) -> tuple[str, ...]:
    """The names that it uses, from left to right, apart from the built-in functions."""
    if not isinstance(expression, str):
        return ()
    nodes = [node for node in ast.walk(_parse(expression)) if isinstance(node, ast.Name)]
    ordered = (node.id for node in sorted(nodes, key=lambda node: node.col_offset))
    return tuple(
        name for name in dict.fromkeys(ordered) if name not in FUNCTIONS or name not in _called(expression)
    )


def evaluate(expression: Expression, names: Mapping[str, Any]) -> Any:
    """`names` may hold functions and arrays as well as numbers."""
    if not isinstance(expression, str):
        return expression
    if expression in names:
        return names[expression]
    values = [names.get(name) for name in names_in(expression)]
    return _on_numbers(expression, *values) if all(map(_is_number, values)) else _interpret(expression, names)


@lru_cache(maxsize=4096, typed=True)
def _on_numbers(expression: str, *values: float) -> Any:
    """Finding tiles and shapes asks for the same few values hundreds of times."""
    return _interpret(expression, dict(zip(names_in(expression), values, strict=True)))


def _interpret(expression: str, names: Mapping[str, Any]) -> Any:
    try:
        return _interpreter(expression, names).eval(expression, _parse(expression))
    except (simpleeval.InvalidExpression, ArithmeticError, TypeError, ValueError, LookupError) as error:
        if isinstance(error, ExpressionError):
            raise
        known = " ".join(
            f"{name}={names[name]}" for name in names_in(expression) if _is_number(names.get(name))
        )
        raise ExpressionError(f"`{expression}` has no value{known and ' at ' + known}: {error}") from error
    except RecursionError as error:
        raise ExpressionError(f"`{expression}` is nested too deeply") from error


def _interpreter(expression: str, names: Mapping[str, Any]) -> Any:
    found = {name: FUNCTIONS.get(name, names.get(name)) for name in _called(expression)}
    functions = {name: function for name, function in found.items() if callable(function)}
    return simpleeval.SimpleEval(operators=_OPERATORS, functions=functions, names=names)


@lru_cache(maxsize=1024)
def _called(text: str) -> tuple[str, ...]:
    calls = (node.func for node in ast.walk(_parse(text)) if isinstance(node, ast.Call))
    return tuple(function.id for function in calls if isinstance(function, ast.Name))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


def whole(expression: Expression, names: Mapping[str, Any]) -> int:
    """Refuses to round, because `N / 16` in a grid nearly always wants `ceil`."""
    value = evaluate(expression, names)
    if not _is_number(value) or not math.isfinite(value) or value != int(value):
        raise ExpressionError(f"`{expression}` is {value}, not a whole number; use ceil(...) or //")
    return int(value)


def placeholders(template: str) -> list[str]:
    return _PLACEHOLDER.findall(template)


def fill(template: str, names: Mapping[str, Any], exactly: bool = False) -> str:
    """Replaces each `{expression}` by its value, which is rounded unless a program is to read it."""

    def show(match: re.Match[str]) -> str:
        value = evaluate(match[1], names)
        return str(int(value)) if float(value).is_integer() else str(value) if exactly else f"{value:.4g}"

    return _PLACEHOLDER.sub(show, template)
