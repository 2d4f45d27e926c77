"""What a function does with the values that it loads. That tells a flag from data."""

from collections import defaultdict
from collections.abc import Iterable

from grader.backends.emulator.ptx import Address, Function, Instruction, Operand, Register, Symbol, flatten

_READ_MEMORY = ("ld", "ldu", "atom")
_STACK_POINTER = Register("%SP", 64)


class Uses:
    """Follows values through registers and parameters, without regard to the order of instructions."""

    def __init__(self, function: Function) -> None:
        self._inputs: dict[str, list[str]] = defaultdict(list)
        compared, guesses = [], []
        self._used: set[str] = set()
        for instruction in function.body:
            self._used.update(_names(instruction.sources) if not _only_moves(instruction) else ())
            if instruction.opcode in ("setp", "set"):
                compared += _names(instruction.sources)
            elif guess := _expected_value(instruction):
                guesses += _names([guess])
            elif instruction.opcode not in _READ_MEMORY or "param" in instruction.modifiers:
                for name in _names(instruction.destinations):
                    self._inputs[name] += _names(instruction.sources)
        self._compared = self._origins(compared)
        self._guesses = self._origins(guesses)
        self._returned = self._origins(result.name for result in function.results)

    def _origins(self, names: Iterable[str]) -> set[str]:
        found, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += self._inputs.get(name, ())
        return found

    def is_compared(self, instruction: Instruction) -> bool:
        return not self._compared.isdisjoint(_names(instruction.destinations))

    def is_returned(self, instruction: Instruction) -> bool:
        return not self._returned.isdisjoint(_names(instruction.destinations))

    def is_only_moved(self, instruction: Instruction) -> bool:
        return self._used.isdisjoint(_names(instruction.destinations))

    def is_guess(self, instruction: Instruction) -> bool:
        """Whether a compare-and-swap expects the value, so that a stale one only costs another try."""
        return not self._guesses.isdisjoint(_names(instruction.destinations))

    def of_call(self, call: Instruction) -> int:
        """Bit 0: the result is compared. Bit 1: it is returned."""
        return self.is_compared(call) | self.is_returned(call) << 1


def _names(operands: Iterable[Operand]) -> list[str]:
    bases = (o.base if isinstance(o, Address) and isinstance(o.base, Symbol) else o for o in operands)
    return [base.name for base in bases if isinstance(base, Register | Symbol)]


def _only_moves(instruction: Instruction) -> bool:
    target = instruction.operands[0] if instruction.opcode == "st" else None
    return isinstance(target, Address) and ("param" in instruction.modifiers or target.base == _STACK_POINTER)


def _expected_value(instruction: Instruction) -> Operand | None:
    if instruction.opcode == "atom" and "cas" in instruction.modifiers:
        arguments = instruction.sources
    elif instruction.opcode == "call" and "atomiccas" in "".join(_names(instruction.operands[1:2])).lower():
        arguments = flatten(instruction.operands[2])  # With -G, atomicCAS is a real function.
    else:
        return None
    return arguments[1] if len(arguments) == 3 else None
