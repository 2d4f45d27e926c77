"""From the syntax tree of a routine to LLVM IR."""

import ast
from collections.abc import Callable, Iterable
from functools import partial
from types import NoneType
from typing import override

from llvmlite import ir

from grader.backends.emulator.native import language, operations, subset
from grader.backends.emulator.native.expressions import TESTABLE, Expressions, signature_of
from grader.backends.emulator.native.language import Lanes
from grader.backends.emulator.native.operations import I64, Value
from grader.backends.emulator.native.storage import Storage
from grader.backends.emulator.native.subset import Routine as Routine


def symbol_of(routine: Routine) -> str:
    return f"{routine.__module__}.{routine.__name__}"


def translate(exported: Iterable[Routine]) -> ir.Module:
    """A module with these routines and all that they call. Raises `SyntaxError` for what it cannot do."""
    module = ir.Module()
    for routine in exported:
        _function(module, routine).linkage = "external"
    return module


def _function(module: ir.Module, routine: Routine) -> ir.Function:
    function = module.globals.get(symbol_of(routine))
    if function is None:
        signature = ir.FunctionType(I64, [I64] * routine.__code__.co_argcount)
        function = ir.Function(module, signature, symbol_of(routine))
        function.linkage = "internal"
        function.attributes.add(language.INLINING[routine])
        function.attributes.add("nounwind")
        _Body(function, routine).translate(subset.definition_of(routine))
    return function


class _Body(Expressions):
    def __init__(self, function: ir.Function, routine: Routine) -> None:
        super().__init__(function, routine, partial(_function, function.module))
        self.parameters, self.returned = signature_of(routine)
        self.loops: list[tuple[ir.Block, ir.Block]] = []

    def translate(self, definition: ast.FunctionDef) -> None:
        first = self.builder.block
        arguments = map(Value, self.builder.function.args, self.parameters)
        for parameter, value in zip(definition.args.args, arguments, strict=True):
            self.assign(ast.Name(parameter.arg), value)
        self.run(definition.body[ast.get_docstring(definition) is not None :])
        if self.returned is not NoneType and subset.can_end(definition.body):
            self.refuse(definition.body[-1], "it can end here without returning a value")
        self.builder.ret(I64(0))
        self.entry.branch(first)

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.visit(statement)

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name) and target.id not in self.variables:
            self.variables[target.id] = self.variable(value)
        self.store(target, self.place(target), value)

    @override
    def visit_Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value, Lanes, *TESTABLE)
        for target in node.targets:
            self.assign(target, value)

    @override
    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        def target() -> tuple[Storage, Value]:
            place = self.place(node.target)
            return place, place.load(self.builder)

        read, change = self.both([node.target, node.value], target, lambda: self.visit(node.value))
        place, old = read
        self.store(node, place, self.arithmetic(node, old, change))

    @override
    def visit_Expr(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Call):
            self.refuse(node, "it has no effect")
        self.visit(node.value)

    @override
    def visit_Return(self, node: ast.Return) -> None:
        if (node.value is None) != (self.returned is NoneType):
            self.refuse(node, f"it is declared to return {self.returned.__name__}")
        self.builder.ret(self.value(node.value, self.returned).raw if node.value else I64(0))
        self.builder.position_at_end(self.builder.append_basic_block())

    @override
    def visit_If(self, node: ast.If) -> None:
        yes, no, after = self.blocks(3)
        self.branch(self.value(node.test, *TESTABLE), yes, no)
        self.run(node.body)
        self.jump(after, then=no)
        self.run(node.orelse)
        self.jump(after, then=after)

    def loop(self, test: Callable[[], Value], advance: Callable[[], None], body: list[ast.stmt]) -> None:
        head, inside, after = self.blocks(3)
        self.jump(head, then=head)
        self.branch(test(), inside, after)
        advance()
        self.loops.append((head, after))
        self.run(body)
        self.loops.pop()
        self.jump(head, then=after)

    @override
    def visit_While(self, node: ast.While) -> None:
        self.loop(lambda: self.value(node.test, *TESTABLE), lambda: None, node.body)

    @override
    def visit_For(self, node: ast.For) -> None:
        source = self.visit(node.iter.func) if isinstance(node.iter, ast.Call) else None
        over_lanes = source is language.lanes
        counts = (1,) if over_lanes else (1, 2) if source is range else ()
        if not isinstance(node.iter, ast.Call) or len(node.iter.args) not in counts:
            self.refuse(node.iter, "a loop is over lanes(mask), range(stop) or range(start, stop)")
        builder, state = self.builder, self.variable(Value(I64(0)))
        *starts, stop = (self.value(argument, int) for argument in node.iter.args)
        state.store(builder, stop if over_lanes else starts[0] if starts else Value(I64(0)))

        def test() -> Value:
            return state.load(builder) if over_lanes else self.compare("<", state.load(builder), stop)

        def advance() -> None:
            now = state.load(builder)
            if over_lanes:
                state.store(builder, Value(builder.and_(now.raw, builder.sub(now.raw, I64(1)))))
                now = operations.lowest(builder, now)
            else:
                state.store(builder, Value(builder.add(now.raw, I64(1))))
            self.assign(node.target, now)

        self.loop(test, advance, node.body)

    @override
    def visit_Continue(self, node: ast.Continue) -> None:
        self.jump(self.loops[-1][0])

    @override
    def visit_Break(self, node: ast.Break) -> None:
        self.jump(self.loops[-1][1])
