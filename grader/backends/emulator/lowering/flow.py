"""Cuts a function into segments, and orders them so that "lowest first" brings diverged lanes together."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from grader.backends.emulator import isa
from grader.backends.emulator.ptx import Function, Instruction, Symbol, flatten

_LONGEST = 200
"""LLVM's time grows faster than the length of a basic block."""
_LEAVING = ("ret", "exit", "trap", "brkpt")
_WHOLE_WARP = ("wmma", "mma", "movmatrix", "ldmatrix")
_ACCESSES = {"ld": "read", "ldmatrix": "read", "st": "write", "atom": "write", "red": "write", "cp": "write"}


class Role(Enum):
    RUN = auto()
    ENTER = auto()
    """Takes the function's arguments."""
    SKIP = auto()
    """Branches around a guarded instruction that may have to wait."""
    CONVERGE = auto()
    """Waits for the other lanes of a warp-level instruction."""
    EXCHANGE = auto()
    """Runs that instruction on the operands which those lanes have left."""
    RECEIVE = auto()
    """Takes the result of a call or a barrier."""
    LATCH = auto()
    """The one way back to the top of a loop."""


class Step(NamedTuple):
    role: Role
    instruction: Instruction
    place: int


@dataclass(eq=False)
class Segment:
    """Steps that run one after another. Only the last may branch or wait."""

    steps: list[Step] = field(default_factory=list)
    following: "Segment | None" = None
    targets: "list[Segment]" = field(default_factory=list)
    number: int = 0
    writes: bool = False
    """Whether the straight-line code that starts here writes to memory."""

    @property
    def successors(self) -> "list[Segment]":
        return [*self.targets, self.following] if self.following else self.targets


def is_whole_warp(instruction: Instruction) -> bool:
    return instruction.opcode in _WHOLE_WARP


def segments_of(function: Function, places: list[int], in_step: bool) -> list[Segment]:
    """`in_step` also cuts between reads and writes, where the other warps of a lucky block catch up."""
    cutter = _Cutter(function, in_step)
    for index, instruction in enumerate(function.body):
        cutter.add(index, Step(Role.RUN, instruction, places[index]))
    cutter.add(len(function.body), Step(Role.RUN, Instruction("ret", (), ()), places[-1] if places else 0))
    ordered = list(_in_order(_postorder(cutter.entry, None)))
    for number, segment in enumerate(ordered):
        segment.number = number
    return ordered


class _Cutter:
    def __init__(self, function: Function, in_step: bool) -> None:
        self.labels = function.labels
        self.labelled: dict[int, Segment] = {}
        for instruction in function.body:
            if instruction.opcode in ("bra", "brx"):
                self.labelled |= {index: Segment() for index in self._targets(instruction)}
        self.entry = self.head = self.current = Segment([Step(Role.ENTER, Instruction("enter", (), ()), 0)])
        self.in_step = in_step
        self.last_access = ""
        self.before: Segment | None = None

    def _targets(self, branch: Instruction) -> list[int]:
        names = [operand.name for operand in flatten(*branch.operands[-1:]) if isinstance(operand, Symbol)]
        return [self.labels[name] for name in names if name in self.labels]

    def cut(self, following: Segment | None = None, falls_through: bool = True) -> None:
        self.before, self.current = self.current, following or Segment()
        self.before.following = self.current if falls_through else None
        self.head = self.current

    def put(self, step: Step, role: Role = Role.RUN) -> None:
        self.current.steps.append(step._replace(role=role))

    def add(self, index: int, step: Step) -> None:
        instruction, opcode = step.instruction, step.instruction.opcode
        if index in self.labelled:
            self._start(self.labelled[index])
        elif opcode == "bra" and not instruction.guard and self._only_follows_a_branch(instruction):
            return
        if len(self.current.steps) >= _LONGEST or (self.in_step and self._turns_around(instruction)):
            head = self.head
            self.cut()
            self.head = head
        self.head.writes |= _kind_of_access(instruction) == "write"
        if opcode == "bra":
            self._branch(step)
        elif opcode in (*_LEAVING, "brx", "call", "bar", "barrier") or _converges(instruction):
            self._add_waiting(step)
        else:
            self.put(step)

    def _start(self, segment: Segment) -> None:
        if self.before and not self.current.steps and self.before.following is self.current:
            self.before.following = self.head = self.current = segment
            self.before = None
        else:
            self.cut(segment)

    def _only_follows_a_branch(self, jump: Instruction) -> bool:
        """`@p bra A; bra B;` is one two-way branch."""
        before, targets = self.before, self._targets(jump)
        if self.current.steps or not before or not targets or before.following is not self.current:
            return False
        if not before.steps or before.steps[-1].instruction.opcode != "bra":
            return False
        before.following = self.labelled[targets[0]]
        return True

    def _turns_around(self, instruction: Instruction) -> bool:
        kind = _kind_of_access(instruction)
        if not kind:
            return False
        last, self.last_access = self.last_access, kind
        return last not in ("", kind) and bool(self.current.steps)

    def _branch(self, step: Step) -> None:
        self.put(step)
        self.current.targets = [self.labelled[index] for index in self._targets(step.instruction)]
        self.cut(falls_through=step.instruction.opcode == "bra" and step.instruction.guard is not None)

    def _add_waiting(self, step: Step) -> None:
        skip = None
        if step.instruction.guard:
            self.put(step, Role.SKIP)
            skip = self.current
            self.cut()
        self._add_unguarded(step)
        if skip:
            self.cut()
            skip.targets, self.before = [self.current], None

    def _add_unguarded(self, step: Step) -> None:
        instruction = step.instruction
        if instruction.opcode == "brx":
            self._branch(step)
        elif _converges(instruction):
            self.put(step, Role.CONVERGE)
            self.cut()
            if is_whole_warp(instruction):
                self.put(step)
            elif "warp" not in instruction.modifiers:
                self.put(step, Role.EXCHANGE)
                self.cut()
        else:
            if instruction.opcode == "call" and not isinstance(instruction.operands[1], Symbol):
                self.cut()  # Lanes with another callee come back to this segment.
            self.put(step)
            self.cut(falls_through=instruction.opcode not in _LEAVING)
            if instruction.opcode == "call" or "red" in instruction.modifiers:
                self.put(step, Role.RECEIVE)


def _kind_of_access(instruction: Instruction) -> str | None:
    """Of memory that other threads can see."""
    is_private = {"param", "local", "const"} & set(instruction.modifiers)
    return None if is_private else _ACCESSES.get(instruction.opcode)


def _converges(instruction: Instruction) -> bool:
    is_syncwarp = instruction.opcode == "bar" and "warp" in instruction.modifiers
    return is_syncwarp or is_whole_warp(instruction) or isa.member_mask(instruction) is not None


def _children(segment: Segment) -> Iterator[Segment]:
    """Of two branches the one that writes comes last here, and so runs first: the luckier order."""

    return iter(sorted(segment.successors, key=lambda child: child.writes))


def _postorder(start: Segment, within: set[Segment] | None) -> list[Segment]:
    order, seen, stack = [], {start}, [(start, _children(start))]
    while stack:
        _, rest = stack[-1]
        child = next((s for s in rest if s not in seen and (within is None or s in within)), None)
        if child:
            seen.add(child)
            stack.append((child, _children(child)))
        else:
            order.append(stack.pop()[0])
    return order


def _components(postorder: list[Segment]) -> Iterator[list[Segment]]:
    """The strongly connected components in topological order, each with its entry first (Kosaraju)."""
    unassigned = set(postorder)
    predecessors = defaultdict(list)
    for segment in postorder:
        for successor in segment.successors:
            predecessors[successor].append(segment)
    for first in reversed(postorder):
        if first in unassigned:
            unassigned.remove(first)
            component = [first]
            for member in component:
                component += (fresh := [s for s in dict.fromkeys(predecessors[member]) if s in unassigned])
                unassigned.difference_update(fresh)
            yield component


def _in_order(postorder: list[Segment]) -> Iterator[Segment]:
    """Each loop is contiguous, ends in its latch, and comes before its exits."""
    for component in _components(postorder):
        head = component[0]
        returning = [segment for segment in component if head in segment.successors]
        if not returning:
            yield head
            continue
        latch = Segment([_latch_step(component, returning)], following=head)
        for segment in returning:
            segment.targets = [latch if target is head else target for target in segment.targets]
            segment.following = latch if segment.following is head else segment.following
        yield from _in_order(_postorder(head, set(component)))
        yield latch


def _latch_step(loop: list[Segment], returning: list[Segment]) -> Step:
    """It takes the line of the loop's test, or of the jump back if the loop has no way out."""
    members = set(loop)
    tests = [segment for segment in (*returning, *loop) if not members.issuperset(segment.successors)]
    places = [segment.steps[-1].place for segment in (*tests, *returning, *loop) if segment.steps]
    return Step(Role.LATCH, Instruction("latch", (), ()), places[0] if places else 0)
