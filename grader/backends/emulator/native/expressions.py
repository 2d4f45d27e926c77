"""From the expressions of a routine to LLVM IR, with their types checked."""

import ast
import builtins
from collections.abc import Callable
from functools import cache
from types import NoneType
from typing import Any, NoReturn, get_type_hints, override

from llvmlite import ir

from grader.backends.emulator.native import language, operations, subset
from grader.backends.emulator.native.language import Lanes, Pointer, Reference, is_reference
from grader.backends.emulator.native.operations import I64, POINTER, Value, byte_offset, vector
from grader.backends.emulator.native.storage import ELEMENTS, Storage
from grader.backends.emulator.native.subset import Routine

_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


class Truth:
    """The type of `a and b` where those differ in type. It can only be tested."""


TESTABLE = (int, Reference, Truth)


@cache
def signature_of(routine: Routine) -> tuple[list[type], type]:
    """The types of its parameters and of its result. Each is passed in 64 bits."""
    definition, hints = subset.definition_of(routine), get_type_hints(routine)
    for parameter in definition.args.args:
        if not _fits_a_register(hints.get(parameter.arg)):
            subset.refuse(routine, parameter, "a parameter is an int, a pointer or a record")
    if hints.get("return") is not NoneType and not _fits_a_register(hints.get("return")):
        subset.refuse(
            routine, definition.returns or definition, "it returns None, an int, a pointer or a record"
        )
    return [hints[parameter.arg] for parameter in definition.args.args], hints["return"]


def _fits_a_register(kind: object) -> bool:
    return kind is int or is_reference(kind)


class Expressions(ast.NodeVisitor):
    """An expression gives a `Value`, or the Python object that it names, such as a module or a routine."""

    def __init__(
        self, function: ir.Function, routine: Routine, link: Callable[[Routine], ir.Function]
    ) -> None:
        self.routine, self.link = routine, link
        self.entry = ir.IRBuilder(function.append_basic_block())
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.variables: dict[str, Storage] = {}
        self.accesses = 0
        """Of memory, so far."""

    def refuse(self, node: ast.AST, why: str) -> NoReturn:
        subset.refuse(self.routine, node, why)

    @override
    def generic_visit(self, node: ast.AST) -> NoReturn:
        self.refuse(node, f"{type(node).__name__} is not implemented")

    def value(self, node: ast.expr, *kinds: type) -> Value:
        return self.checked(node, self.visit(node), *kinds)

    def checked(self, node: ast.AST, found: object, *kinds: type) -> Value:
        if not isinstance(found, Value) or not issubclass(found.type, kinds):
            wanted = " or ".join(kind.__name__ for kind in kinds)
            actual = found.type if isinstance(found, Value) else type(found)
            self.refuse(node, f"{actual.__name__} where {wanted} is needed")
        return found

    def known(self, node: ast.expr, thing: object) -> Any:
        if not isinstance(thing, int):
            return thing
        if not -(1 << 63) <= thing < 1 << 63:
            self.refuse(node, "an int has 64 bits, with its sign")
        return Value(I64(int(thing)))

    def both[Left, Right](
        self, parts: list[ast.expr], left: Callable[[], Left], right: Callable[[], Right]
    ) -> tuple[Left, Right]:
        """From right to left, which ties up fewer registers, unless a call in `parts` could show that."""
        if subset.calls_code(self.routine, parts):
            return left(), right()
        second = right()
        return left(), second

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

    def store(self, node: ast.AST, place: Storage, value: Value) -> None:
        """Memory keeps the low bits of a value. A variable keeps its first type, and must hold them all."""
        self.checked(node, value, *(TESTABLE if place.type is Truth else [place.type]))
        if place.type is Lanes and not place.family and value.raw.type != place.stored:
            self.refuse(node, "these lanes have another width")
        place.store(self.builder, value)

    def place(self, node: ast.expr, owner: Value | None = None) -> Storage:
        if isinstance(node, ast.Name):
            if node.id not in self.variables:
                self.refuse(node, "it has no value yet")
            return self.variables[node.id]
        assert isinstance(node, ast.Attribute | ast.Subscript)
        self.accesses += 1
        kind = Pointer if isinstance(node, ast.Subscript) else Reference
        owner = self.checked(node, owner or self.visit(node.value), kind)
        pointer = self.builder.inttoptr(owner.raw, POINTER)
        if isinstance(node, ast.Subscript):
            element = ir.IntType(8 * owner.type.SIZE)
            pointer = self.builder.gep(pointer, [self.value(node.slice, int).raw], source_etype=element)
            return Storage(pointer, element, int, ELEMENTS, owner.type.SIGNED)
        if issubclass(owner.type, Pointer) and node.attr == "lanes":
            return Storage(pointer, vector(8 * owner.type.SIZE), Lanes, ELEMENTS)
        field = getattr(owner.type, "FIELDS", {}).get(node.attr)
        if field is None or field.is_inline:
            self.refuse(node, f"{owner.type.__name__} has no such field of eight bytes")
        pointer = byte_offset(self.builder, pointer, field.offset)
        return Storage(pointer, I64, field.type, f"{owner.type.__name__}.{node.attr}")

    @override
    def visit_Constant(self, node: ast.Constant) -> Value:
        return self.checked(node, self.known(node, node.value), int)

    @override
    def visit_Name(self, node: ast.Name) -> Any:
        if node.id in self.routine.__code__.co_varnames:
            return self.place(node).load(self.builder)
        names = self.routine.__globals__ if node.id in self.routine.__globals__ else vars(builtins)
        if node.id not in names:
            self.refuse(node, "it is not defined")
        return self.known(node, names[node.id])

    @override
    def visit_Attribute(self, node: ast.Attribute) -> Any:
        owner = self.visit(node.value)
        if not isinstance(owner, Value):
            if isinstance(owner, Reference) or not hasattr(owner, node.attr):
                self.refuse(node, "it is no constant")
            return self.known(node, getattr(owner, node.attr))
        if node.attr == "address":
            return Value(self.checked(node, owner, Reference).raw)
        field = getattr(owner.type, "FIELDS", {}).get(node.attr)
        if field and field.is_inline:
            return Value(self.builder.add(owner.raw, I64(field.offset)), field.type)
        return self.place(node, owner).load(self.builder)

    @override
    def visit_Subscript(self, node: ast.Subscript) -> Value:
        return self.place(node).load(self.builder)

    @override
    def visit_BinOp(self, node: ast.BinOp) -> Value:
        return self.arithmetic(node, self.visit(node.left), self.visit(node.right))

    def arithmetic(self, node: ast.BinOp | ast.AugAssign, left: Value, right: Value) -> Value:
        self.checked(node, left, int, Lanes, *[Reference] * isinstance(node.op, ast.Add))
        self.checked(node, right, int, *[Lanes] * (left.type is Lanes))
        if why := operations.undefined(node.op, left, right):
            self.refuse(node, why)
        return operations.arithmetic(self.builder, node.op, left, right)

    @override
    def visit_UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return self.compare("==", self.value(node.operand, *TESTABLE), Value(I64(0)))
        raw, inverts = self.value(node.operand, int).raw, isinstance(node.op, ast.Invert)
        if isinstance(raw, ir.Constant):
            return Value(I64(~raw.constant if inverts else -raw.constant))
        return Value((self.builder.not_ if inverts else self.builder.neg)(raw))

    def compare(self, operator: str, left: Value, right: Value) -> Value:
        return Value(self.builder.zext(self.builder.icmp_signed(operator, left.raw, right.raw), I64))

    @override
    def visit_Compare(self, node: ast.Compare) -> Value:
        operands = [self.value(operand, int) for operand in (node.left, node.comparators[0])]
        before = self.accesses
        operands += [self.value(operand, int) for operand in node.comparators[1:]]
        if self.accesses != before or subset.calls_code(self.routine, node.comparators[1:]):
            self.refuse(node, "a chain does not stop early, so it cannot end in a call or a load")
        result = I64(1)
        for operator, left, right in zip(node.ops, operands, operands[1:], strict=False):
            result = self.builder.and_(result, self.compare(_COMPARISONS[type(operator)], left, right).raw)
        return Value(result)

    @override
    def visit_BoolOp(self, node: ast.BoolOp) -> Value:
        result, after = self.variable(Value(I64(0))), self.builder.append_basic_block()
        kinds = set()
        for operand in node.values:
            value, onward = self.value(operand, *TESTABLE), self.builder.append_basic_block()
            kinds.add(value.type)
            result.store(self.builder, value)
            goes_on = value if isinstance(node.op, ast.And) else self.compare("==", value, Value(I64(0)))
            self.branch(goes_on, onward, after)
        self.jump(after, then=after)
        return Value(result.load(self.builder).raw, value.type if len(kinds) == 1 else Truth)

    @override
    def visit_IfExp(self, node: ast.IfExp) -> Value:
        yes, no, after = self.blocks(3)
        self.branch(self.value(node.test, *TESTABLE), yes, no)
        value = self.value(node.body, Lanes, *TESTABLE)
        result = self.variable(value)
        result.store(self.builder, value)
        self.jump(after, then=no)
        self.store(node, result, self.visit(node.orelse))
        self.jump(after, then=after)
        return result.load(self.builder)

    @override
    def visit_Call(self, node: ast.Call) -> Value | None:
        if isinstance(node.func, ast.Attribute) and (method := operations.METHODS.get(node.func.attr)):
            receiver, (own, *others) = node.func.value, method.takes
            owner, values = self.both(
                [receiver, *node.args],
                lambda: self.value(receiver, *own),
                lambda: self.arguments(node, others),
            )
            self.accesses += issubclass(owner.type, Pointer)
            return method.emit(self.builder, owner, *values)
        callee = self.visit(node.func)
        if is_reference(callee):
            return Value(self.arguments(node, [(int,)])[0].raw, callee)
        if callable(callee) and (builtin := operations.FUNCTIONS.get(callee)):
            takes = [*builtin.takes, *[builtin.more] * (len(node.args) - len(builtin.takes))]
            return builtin.emit(self.builder, *self.arguments(node, takes if builtin.more else builtin.takes))
        if not callable(callee) or callee not in language.INLINING:
            self.refuse(node, "it calls what is not a routine")
        parameters, returned = signature_of(callee)
        arguments = [argument.raw for argument in self.arguments(node, [(kind,) for kind in parameters])]
        result = self.builder.call(self.link(callee), arguments)
        return None if returned is NoneType else Value(result, returned)

    def arguments(self, node: ast.Call, takes: operations.Takes) -> list[Value]:
        if len(node.args) != len(takes):
            self.refuse(node, f"the number of arguments must be {len(takes)}")
        return [self.value(argument, *kinds) for argument, kinds in zip(node.args, takes, strict=True)]
