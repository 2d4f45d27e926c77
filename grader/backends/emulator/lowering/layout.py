"""Where a kernel's parameters, variables and functions lie."""

from collections.abc import Iterable, Iterator

from grader.backends.emulator import addresses
from grader.backends.emulator.native import Longs, Record
from grader.backends.emulator.native.language import Reference
from grader.backends.emulator.ptx import (
    Address,
    Function,
    Immediate,
    Instruction,
    Module,
    Register,
    Special,
    Symbol,
    Variable,
    flatten,
)
from grader.backends.emulator.runtime import state

RESERVED_SHARED = Variable("%reserved_smem_offset_1", "shared", "b8", 1024, 16)
"""What the driver sets aside in each block, and cooperative groups use for tiles wider than a warp."""


class Unsupported(Exception):
    """The argument says what; without one, it is the instruction being lowered."""


def pack(variables: Iterable[Variable]) -> tuple[dict[str, int], int]:
    """The offset of each, and the size of all."""
    offsets, end = {}, 0
    for variable in variables:
        offsets[variable.name] = -(-end // variable.align) * variable.align
        end = offsets[variable.name] + variable.size
    return offsets, end


def words_in(variable: Variable) -> int:
    return -(-variable.size // 4)


def function_address(module: Module, name: str) -> int:
    return addresses.FUNCTIONS + list(module.functions).index(name)


def _mentions(function: Function) -> Iterator[str]:
    for instruction in function.body:
        for operand in flatten(*instruction.operands):
            named = operand.base if isinstance(operand, Address) else operand
            if isinstance(named, Symbol | Special):
                yield named.name


def local_variable_offset(instruction: Instruction) -> int | None:
    """nvcc packs a function's local variables into one array, and takes the address of each in this way."""
    match instruction.name, instruction.operands:
        case "add.u64", (Register(name), Register("%SP" | "%SPL"), Immediate(offset)) if "SP" not in name:
            return offset
    return None


def local_starts(function: Function, local_bytes: int) -> list[int]:
    if not any(name.startswith("__local_depot") for name in function.variables):
        return []
    offsets = {local_variable_offset(instruction) for instruction in function.body}
    starts = sorted(offset for offset in offsets if offset is not None and 0 <= offset < local_bytes)
    return starts if len(starts) < addresses.LOCAL_VARIABLES else []


class Layout:
    """Covers all that one kernel can reach, and owns the records that its machine code points to."""

    def __init__(self, module: Module, kernel: Function) -> None:
        self.module, self.kernel = module, kernel
        self.parameter_offsets, self.parameter_bytes = pack(kernel.parameters)
        self.functions: dict[str, Function] = {}
        self.variables: dict[str, Variable] = {}
        """In global and constant memory."""
        self.shared: list[Variable] = []
        """By slot. All `extern __shared__` names are one array."""
        self.shared_slots: dict[str, int] = {}
        self._reach()
        static = [variable for variable in self.shared if variable.size and variable is not RESERVED_SHARED]
        self.static_shared_bytes = pack(static)[1]
        self.has_fences = any(
            instruction.opcode in ("membar", "fence") or {"release", "acq_rel"} & set(instruction.modifiers)
            for function in self.functions.values()
            for instruction in function.body
        )
        self.variable_addresses = Longs.new(len(self.variables))
        """Filled in for each launch, since every device has its own copies."""
        self.unsupported: list[str] = []
        self._kept: list[Reference] = []
        self.records: dict[str, state.Function] = {}

    def _reach(self) -> None:
        module = self.module
        pending = [self.kernel.name]
        # A function pointer may come from anywhere, such as a table that another kernel has filled.
        pointed_to = [r.target.name for variable in module.variables.values() for r in variable.relocations]
        for name in pending:
            if name in module.functions and name not in self.functions:
                function = self.functions[name] = module.functions[name]
                for mention in dict.fromkeys(_mentions(function)):
                    own = function.variables.get(mention)
                    if own and own.space == "shared":
                        self._add_shared(f"{name}:{mention}", own)
                    elif not own:
                        pending.append(mention)
                if any(i.opcode == "call" and not isinstance(i.operands[1], Symbol) for i in function.body):
                    pending += [target for target in pointed_to if target in module.functions]
            elif name == RESERVED_SHARED.name:
                self._add_shared(name, RESERVED_SHARED)
            elif variable := module.variables.get(name):
                if variable.space == "shared":
                    self._add_shared(name, variable)
                elif not variable.extern:
                    self.variables[name] = variable

    def _add_shared(self, key: str, variable: Variable) -> None:
        if key not in self.shared_slots:
            same = (slot for slot, other in enumerate(self.shared) if not other.size and not variable.size)
            self.shared_slots[key] = next(same, len(self.shared))
            if self.shared_slots[key] == len(self.shared):
                self.shared.append(variable)

    def shared_slot(self, function: Function, name: str) -> int | None:
        return self.shared_slots.get(f"{function.name}:{name}", self.shared_slots.get(name))

    def fixed_address(self, function: Function, name: str) -> int | None:
        if (slot := self.shared_slot(function, name)) is not None:
            return addresses.shared_address(slot)
        return function_address(self.module, name) if name in self.module.functions else None

    def variable_entry(self, name: str) -> Longs:
        if name not in self.variables:
            raise Unsupported(f"the address of {name}")
        return self.variable_addresses + list(self.variables).index(name)

    def local_variables(self, function: Function) -> list[Variable]:
        """With the parameters whose address is taken, which PTX moves to local memory."""
        declared = [variable for variable in function.variables.values() if variable.space == "local"]
        moved = (operand for i in function.body if i.opcode in ("mov", "cvta") for operand in i.sources)
        taken = set() if function.is_kernel else {o.name for o in moved if isinstance(o, Symbol)}
        return declared + [parameter for parameter in function.parameters if parameter.name in taken]

    def record_of(self, name: str) -> state.Function:
        if name not in self.records:
            self.records[name] = state.Function.of(pointer=function_address(self.module, name))
        return self.records[name]

    def table[Row: Record](self, kind: type[Row], rows: list[dict[str, int]]) -> Row:
        """Consecutive records, with these fields."""
        return self.keep(kind.table(rows))

    def keep[Kept: Reference](self, record: Kept) -> Kept:
        self._kept.append(record)
        return record
