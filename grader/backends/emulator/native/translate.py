"""From the syntax tree of a routine to LLVM IR."""

import ast
import builtins
import inspect
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints, override

from llvmlite import ir

from grader.backends.emulator.native import language, operations
from grader.backends.emulator.native.language import Lanes, Pointer, Reference
from grader.backends.emulator.native.operations import I64, POINTER, Value, byte_offset, vector
from grader.backends.emulator.native.storage import ELEMENTS, Storage

Routine = Callable[..., Any]
_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


def symbol_of(routine: Routine) -> str:
    return f"{routine.__module__}.{routine.__name__}"


def translate(exported: Iterable[Routine]) -> ir.Module:
    """A module with these routines and all that they call."""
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
        _Body(function, routine).translate(_definitions(inspect.getfile(routine))[routine.__name__])
    return function


@cache
def _definitions(path: str) -> dict[str, ast.FunctionDef]:
    tree = ast.parse(Path(path).read_bytes())
    return {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}


class _Body(ast.NodeVisitor):
    """An expression gives a `Value`, or the Python object that it names, such as a module or a routine."""

    def __init__(self, function: ir.Function, routine: Routine) -> None:
        self.routine = routine
        self.entry = ir.IRBuilder(function.append_basic_block())
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.variables: dict[str, Storage] = {}
        self.loops: list[tuple[ir.Block, ir.Block]] = []

    def translate(self, definition: ast.FunctionDef) -> None:
        first, types = self.builder.block, get_type_hints(self.routine)
        for parameter, raw in zip(definition.args.args, self.builder.function.args, strict=True):
            self.assign(ast.Name(parameter.arg), Value(raw, types[parameter.arg]))
        self.run(definition.body[ast.get_docstring(definition) is not None :])
        self.builder.ret(I64(0))
        self.entry.branch(first)

    @override
    def generic_visit(self, node: ast.AST) -> None:
        raise SyntaxError(f"{symbol_of(self.routine)}: a routine cannot hold `{ast.unparse(node)}`")

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.visit(statement)

    def blocks(self, count: int) -> list[ir.Block]:
        return [self.builder.append_basic_block() for _ in range(count)]

    def jump(self, target: ir.Block, then: ir.Block | None = None) -> None:
        self.builder.branch(target)
        self.builder.position_at_end(then or self.builder.append_basic_block())

    def branch(self, condition: Value, yes: ir.Block, no: ir.Block) -> None:
        self.builder.cbranch(self.builder.icmp_signed("!=", condition.raw, I64(0)), yes, no)
        self.builder.position_at_end(yes)

    def variable(self, like: Value) -> Storage:
        return Storage(self.entry.alloca(like.raw.type), like.raw.type, like.type)

    def place(self, node: ast.expr, owner: Value | None = None) -> Storage:
        if isinstance(node, ast.Name):
            return self.variables[node.id]
        assert isinstance(node, ast.Attribute | ast.Subscript)
        owner = owner or self.visit(node.value)
        pointer = self.builder.inttoptr(owner.raw, POINTER)
        if isinstance(node, ast.Subscript):
            element = ir.IntType(8 * owner.type.SIZE)
            pointer = self.builder.gep(pointer, [self.visit(node.slice).raw], source_etype=element)
            return Storage(pointer, element, int, ELEMENTS, owner.type.SIGNED)
        if issubclass(owner.type, Pointer) and node.attr == "lanes":
            return Storage(pointer, vector(8 * owner.type.SIZE), Lanes, ELEMENTS)
        field = owner.type.FIELDS[node.attr]
        pointer = byte_offset(self.builder, pointer, field.offset)
        return Storage(pointer, I64, field.type, f"{owner.type.__name__}.{node.attr}")

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name) and target.id not in self.variables:
            self.variables[target.id] = self.variable(value)
        self.place(target).store(self.builder, value)

    @override
    def visit_Assign(self, node: ast.Assign) -> None:
        value = self.visit(node.value)
        for target in node.targets:
            self.assign(target, value)

    @override
    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        change, place = self.visit(node.value), self.place(node.target)
        place.store(
            self.builder, operations.arithmetic(self.builder, node.op, place.load(self.builder), change)
        )

    @override
    def visit_Expr(self, node: ast.Expr) -> None:
        self.visit(node.value)

    @override
    def visit_Return(self, node: ast.Return) -> None:
        self.builder.ret(self.visit(node.value).raw if node.value else I64(0))
        self.builder.position_at_end(self.builder.append_basic_block())

    @override
    def visit_If(self, node: ast.If) -> None:
        yes, no, after = self.blocks(3)
        self.branch(self.visit(node.test), yes, no)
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
        self.loop(lambda: self.visit(node.test), lambda: None, node.body)

    @override
    def visit_For(self, node: ast.For) -> None:
        assert isinstance(node.iter, ast.Call)
        builder, state = self.builder, self.variable(Value(I64(0)))
        over_lanes = self.visit(node.iter.func) is language.lanes
        *starts, stop = (self.visit(argument) for argument in node.iter.args)
        state.store(builder, stop if over_lanes else starts[0] if starts else Value(I64(0)))

        def test() -> Value:
            return state.load(builder) if over_lanes else self.compare("<", state.load(builder), stop)

        def advance() -> None:
            now = state.load(builder)
            if over_lanes:
                state.store(builder, Value(builder.and_(now.raw, builder.sub(now.raw, I64(1)))))
                now = operations.FUNCTIONS[language.lowest](builder, now) or now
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

    @override
    def visit_Constant(self, node: ast.Constant) -> Any:
        return _known(node.value)

    @override
    def visit_Name(self, node: ast.Name) -> Any:
        if node.id in self.variables:
            return self.place(node).load(self.builder)
        names = self.routine.__globals__
        return _known(names[node.id] if node.id in names else getattr(builtins, node.id))

    @override
    def visit_Attribute(self, node: ast.Attribute) -> Any:
        owner = self.visit(node.value)
        if not isinstance(owner, Value):
            return _known(getattr(owner, node.attr))
        if node.attr == "address":
            return Value(owner.raw)
        field = getattr(owner.type, "FIELDS", {}).get(node.attr)
        if field and field.is_inline:
            return Value(self.builder.add(owner.raw, I64(field.offset)), field.type)
        return self.place(node, owner).load(self.builder)

    @override
    def visit_Subscript(self, node: ast.Subscript) -> Value:
        return self.place(node).load(self.builder)

    @override
    def visit_BinOp(self, node: ast.BinOp) -> Value:
        return operations.arithmetic(self.builder, node.op, self.visit(node.left), self.visit(node.right))

    @override
    def visit_UnaryOp(self, node: ast.UnaryOp) -> Value:
        operand = self.visit(node.operand)
        if isinstance(node.op, ast.Not):
            return self.compare("==", operand, Value(I64(0)))
        return Value(
            (self.builder.not_ if isinstance(node.op, ast.Invert) else self.builder.neg)(operand.raw)
        )

    def compare(self, operator: str, left: Value, right: Value) -> Value:
        return Value(self.builder.zext(self.builder.icmp_signed(operator, left.raw, right.raw), I64))

    @override
    def visit_Compare(self, node: ast.Compare) -> Value:
        operands = [self.visit(operand) for operand in (node.left, *node.comparators)]
        result = I64(1)
        for operator, left, right in zip(node.ops, operands, operands[1:], strict=False):
            result = self.builder.and_(result, self.compare(_COMPARISONS[type(operator)], left, right).raw)
        return Value(result)

    @override
    def visit_BoolOp(self, node: ast.BoolOp) -> Value:
        result, after = self.variable(Value(I64(0))), self.builder.append_basic_block()
        for operand in node.values:
            value, onward = self.visit(operand), self.builder.append_basic_block()
            result.store(self.builder, value)
            goes_on = value if isinstance(node.op, ast.And) else self.compare("==", value, Value(I64(0)))
            self.branch(goes_on, onward, after)
        self.jump(after, then=after)
        return Value(result.load(self.builder).raw, value.type)

    @override
    def visit_IfExp(self, node: ast.IfExp) -> Value:
        yes, no, after = self.blocks(3)
        self.branch(self.visit(node.test), yes, no)
        value = self.visit(node.body)
        result = self.variable(value)
        result.store(self.builder, value)
        self.jump(after, then=no)
        result.store(self.builder, self.visit(node.orelse))
        self.jump(after, then=after)
        return result.load(self.builder)

    @override
    def visit_Call(self, node: ast.Call) -> Value | None:
        arguments = [self.visit(argument) for argument in node.args]
        if isinstance(node.func, ast.Attribute) and node.func.attr in operations.METHODS:
            return operations.METHODS[node.func.attr](self.builder, self.visit(node.func.value), *arguments)
        callee = self.visit(node.func)
        if callee in operations.FUNCTIONS:
            return operations.FUNCTIONS[callee](self.builder, *arguments)
        if isinstance(callee, type) and issubclass(callee, Reference):
            return Value(arguments[0].raw, callee)
        result = self.builder.call(_function(self.builder.module, callee), [a.raw for a in arguments])
        return Value(result, get_type_hints(callee)["return"])


def _known(thing: object) -> Any:
    return Value(I64(int(thing))) if isinstance(thing, int) else thing
