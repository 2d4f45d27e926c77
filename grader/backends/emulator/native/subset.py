"""The syntax that a routine may hold. What is not listed is refused, and so is whatever Python adds later."""

import ast
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from grader.backends.emulator.native.language import INLINING, invoke

Routine = Callable[..., Any]

FIELDS: dict[type[ast.AST], str] = {
    ast.FunctionDef: "name args body decorator_list returns",
    ast.arguments: "args",
    ast.arg: "arg annotation",
    ast.Assign: "targets value",
    ast.AugAssign: "target op value",
    ast.Expr: "value",
    ast.Return: "value",
    ast.If: "test body orelse",
    ast.While: "test body",
    ast.For: "target iter body",
    ast.Constant: "value",
    ast.Name: "id ctx",
    ast.Attribute: "value attr ctx",
    ast.Subscript: "value slice ctx",
    ast.BinOp: "left op right",
    ast.UnaryOp: "op operand",
    ast.BoolOp: "op values",
    ast.Compare: "left ops comparators",
    ast.IfExp: "test body orelse",
    ast.Call: "func args",
    **dict.fromkeys((ast.Break, ast.Continue, ast.Load, ast.Store, ast.And, ast.Or), ""),
    **dict.fromkeys((ast.Not, ast.Invert, ast.USub, ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod), ""),
    **dict.fromkeys((ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift, ast.RShift), ""),
    **dict.fromkeys((ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE), ""),
}
"""Each kind of node that is translated, with the fields that are. Its other fields must be empty."""


def refuse(routine: Routine, node: ast.AST, why: str) -> NoReturn:
    text = ast.unparse(node).partition("\n")[0]
    place = (routine.__code__.co_filename, getattr(node, "lineno", None), None, None)
    raise SyntaxError(
        f"{routine.__module__}.{routine.__name__}: a routine cannot hold `{text}`: {why}", place
    )


def definition_of(routine: Routine) -> ast.FunctionDef:
    code = routine.__code__
    definition = _definitions(code.co_filename).get(code.co_firstlineno)
    if definition is None or definition.name != routine.__name__ or inspect.unwrap(routine) is not routine:
        raise SyntaxError(f"{routine.__qualname__}: a routine is a plain `def` at the top of its module")
    for decorator in definition.decorator_list[1:]:
        refuse(routine, decorator, "its one decorator is @routine or @inlined")
    _check(routine, definition, definition)
    return definition


@cache
def _definitions(path: str) -> dict[int, ast.FunctionDef]:
    """By first line, since a name may be defined twice."""
    functions = (
        node for node in ast.parse(Path(path).read_bytes()).body if isinstance(node, ast.FunctionDef)
    )
    return {min([node.lineno, *(it.lineno for it in node.decorator_list)]): node for node in functions}


def _check(routine: Routine, node: ast.AST, shown: ast.AST) -> None:
    shown = node if isinstance(node, ast.stmt | ast.expr | ast.arguments) else shown
    if type(node) not in FIELDS:
        refuse(routine, shown, f"{type(node).__name__} is not implemented")
    for name, value in ast.iter_fields(node):
        if value and name not in FIELDS[type(node)].split():
            refuse(routine, shown, f"`{name}` of {type(node).__name__} is not implemented")
    for child in ast.iter_child_nodes(node):
        _check(routine, child, shown)


def calls_code(routine: Routine, nodes: list[ast.expr]) -> bool:
    """Whether these call a routine or `invoke`, which may change memory."""

    def named(node: ast.expr) -> object:
        if isinstance(node, ast.Attribute):
            return getattr(named(node.value), node.attr, None)
        return routine.__globals__.get(node.id) if isinstance(node, ast.Name) else None

    callees = (named(it.func) for node in nodes for it in ast.walk(node) if isinstance(it, ast.Call))
    return any(callee is invoke or (callable(callee) and callee in INLINING) for callee in callees)


def can_end(statements: list[ast.stmt]) -> bool:
    """Whether control can run off the end."""
    match statements[-1] if statements else None:
        case ast.Return():
            return False
        case ast.If(body=body, orelse=orelse):
            return can_end(body) or can_end(orelse)
        case ast.While(test=ast.Constant(value=True), body=body):
            return _breaks(body)
    return True


def _breaks(statements: list[ast.stmt]) -> bool:
    return any(
        isinstance(it, ast.Break) or (isinstance(it, ast.If) and _breaks(it.body + it.orelse))
        for it in statements
    )
