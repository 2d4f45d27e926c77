"""What a function does with the values that it loads. That tells a flag from data."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product

from grader.backends.emulator.ptx import Address, Function, Instruction, Operand, Register, Symbol, flatten

_READ_MEMORY = ("ld", "ldu", "atom")
_STACK_POINTER = Register("%SP", 64)


class Uses:
    """Follows values through registers and parameters, without regard to the order of instructions."""

    def __init__(self, function: Function, has_fences: bool) -> None:
        inputs: dict[str, list[str]] = defaultdict(list)
        outputs: dict[str, list[str]] = defaultdict(list)
        comparisons, guesses, volatile = [], [], []
        self._used: set[str] = set()
        for instruction in function.body:
            sources, results = _names(instruction.sources), _names(instruction.destinations)
            self._used.update(() if _only_moves(instruction) else sources)
            if instruction.opcode in ("setp", "set"):
                comparisons.append(sources)
            elif guess := _expected_value(instruction):
                guesses += _names([guess])
            elif instruction.opcode not in _READ_MEMORY or "param" in instruction.modifiers:
                for result, source in product(results, sources):
                    inputs[result].append(source)
                    outputs[source].append(result)
            elif "volatile" in instruction.modifiers and not has_fences:
                volatile += results
        # Two volatile values that are compared with each other are data, as in a search for the maximum.
        data = _closure(volatile, outputs)
        tests = (sources for sources in comparisons if len(data.intersection(sources)) < 2)
        self._compared = _closure((name for sources in tests for name in sources), inputs)
        self._guesses = _closure(guesses, inputs)
        self._returned = _closure((result.name for result in function.results), inputs)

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


def _closure(names: Iterable[str], edges: dict[str, list[str]]) -> set[str]:
    found, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += edges.get(name, ())
    return found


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
