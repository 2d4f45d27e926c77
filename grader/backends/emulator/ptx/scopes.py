"""Names in a function's nested scopes, and the operands that use them. Bad text raises ValueError."""

import re
from collections.abc import Container

from msgspec.structs import replace

from grader.backends.emulator.ptx.declarations import NAME, Declaration
from grader.backends.emulator.ptx.literals import immediate, integer
from grader.backends.emulator.ptx.records import (
    TYPE_BITS,
    Address,
    Group,
    Operand,
    Register,
    Sink,
    Special,
    Symbol,
    Variable,
)

_NAMED = re.compile(rf"({NAME})(?:\.(\w+))?\s*(?:([-+].*)|\[(.*)\])?", re.S)
_PUNCTUATION = re.compile(r"[,{}()\[\]]")
_COMPONENTS = {letter: index for letters in ("xyzw", "rgba") for index, letter in enumerate(letters)}
_DEEPEST = 64


class Names:
    """What all the scopes of one function have declared."""

    def __init__(self, module_variables: dict[str, Variable], functions: Container[str]) -> None:
        self.module_variables = module_variables
        self.functions = functions
        self.registers: dict[str, int] = {}
        self.variables: dict[str, Variable] = {}
        self._uses: dict[str, int] = {}

    def unique(self, name: str) -> str:
        uses = self._uses[name] = self._uses.get(name, name in self.module_variables) + 1
        return name if uses == 1 else f"{name}#{uses}"

    def register(self, name: str, declaration: Declaration) -> Operand:
        bits = TYPE_BITS.get(declaration.variable.type, 64)
        name = self.unique(name)
        if declaration.lanes == 1:
            self.registers[name] = bits
            return Register(name, bits)
        parts = [f"{name}.{lane}" for lane in range(declaration.lanes)]
        self.registers.update(dict.fromkeys(parts, bits))
        return Group(tuple(Register(part, bits) for part in parts))


class Scope:
    def __init__(self, names: Names, parent: "Scope | None" = None) -> None:
        self.names = names
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        if self.depth > _DEEPEST:
            raise ValueError("scopes are nested too deeply")
        self._bound: dict[str, Operand] = {}
        self._registers: dict[str, Declaration] = {}
        self._ranges: dict[str, Declaration] = {}
        self._operands: dict[str, Operand] = {}

    def bind(self, name: str, meaning: Operand) -> None:
        if name in self._bound:
            raise ValueError(f"{name} is declared twice")
        self._bound[name] = meaning

    def symbol(self, name: str) -> str:
        unique = self.names.unique(name)
        self.bind(name, Symbol(unique))
        return unique

    def declare(self, declaration: Declaration) -> None:
        variable = declaration.variable
        if variable.space == "reg":
            (self._registers if declaration.count is None else self._ranges)[variable.name] = declaration
        elif variable.space in ("global", "const"):
            # It outlives the function, so it joins the module's variables.
            name = f"{variable.name}#module{len(self.names.module_variables)}"
            self.bind(variable.name, Symbol(name))
            self.names.module_variables[name] = replace(variable, name=name)
        else:
            name = self.symbol(variable.name)
            self.names.variables[name] = replace(variable, name=name)

    def operands(self, text: str) -> tuple[Operand, ...]:
        known = self._operands
        return tuple([known.get(part) or self.operand(part) for part in split(text)])

    def operand(self, text: str) -> Operand:
        operand = self._operands[text] = self._read(text.strip())
        return operand

    def _read(self, text: str) -> Operand:
        if match := _NAMED.fullmatch(text):
            return self._named(*match.groups())
        ends = text[:1] + text[-1:]
        if ends == "{}":
            return Group(self.operands(text[1:-1]))
        if ends == "[]":
            return self._address(text[1:-1])
        if "|" in text and not (text[0].isdigit() or text[0] in "(-~"):
            return Group(tuple(map(self.operand, text.split("|"))))
        if text.startswith("!") and _NAMED.fullmatch(name := text[1:].strip()):
            predicate = self.operand(name)
            if not isinstance(predicate, Register) or predicate.bits != 1:
                raise ValueError(f"{name} is not a predicate")
            return replace(predicate, negated=True)
        return immediate(text)

    def _address(self, text: str) -> Operand:
        if "," in text:
            return Group(self.operands(text))
        match = _NAMED.fullmatch(text.strip())
        if not match:
            return Address(None, integer(text.strip()))
        base = self._named(match[1], match[2], None, match[4])
        offset = integer(match[3].lstrip("+ ")) if match[3] else 0
        if isinstance(base, Symbol):
            return Address(Symbol(base.name), base.offset + offset)
        if not isinstance(base, Register):
            raise ValueError(f"{match[1]} cannot be an address")
        return Address(base, offset)

    def _named(self, name: str, component: str | None, offset: str | None, index: str | None) -> Operand:
        found = self._find(name)
        if found is None:
            if name == "WARP_SZ":
                return immediate(name + (offset or ""))
            if name != "_" and name[0] != "%":
                raise ValueError(f"{name} is not declared")
            found = Sink() if name == "_" else Special(f"{name}.{component}" if component else name)
        elif component:
            if not isinstance(found, Group):
                return Special(f"{name}.{component}")
            if _COMPONENTS.get(component, 8) >= len(found.items):
                raise ValueError(f"{name} has no component {component}")
            found = found.items[_COMPONENTS[component]]
        if offset is None and index is None:
            return found
        if isinstance(found, Register) and offset:
            return Special(name + offset)
        if not isinstance(found, Symbol):
            raise ValueError(f"{name} cannot take an offset here")
        if index is None:
            return Symbol(found.name, integer(offset or ""))
        variable = self.names.variables.get(found.name) or self.names.module_variables.get(found.name)
        element = TYPE_BITS.get(variable.type, 64) // 8 if variable else 1
        return Symbol(found.name, integer(index.strip()) * element)

    def _find(self, name: str) -> Operand | None:
        if name in self._bound:
            return self._bound[name]
        if declaration := self._registers.get(name) or self._range_of(name):
            register = self._bound[name] = self.names.register(name, declaration)
            return register
        if self.parent:
            return self.parent._find(name)
        return Symbol(name) if name in self.names.module_variables or name in self.names.functions else None

    def _range_of(self, name: str) -> Declaration | None:
        # A prefix may itself end in a digit, so try each split.
        for cut in range(len(name.rstrip("0123456789")), len(name)):
            declaration = self._ranges.get(name[:cut])
            if declaration and int(name[cut:]) < (declaration.count or 0):
                return declaration
        return None


def split(text: str) -> list[str]:
    """Splits at the commas that are outside all brackets."""
    if "{" not in text and "(" not in text and ("[" not in text or not re.search(r"\[[^\[\],]*,", text)):
        return text.split(",") if text and not text.isspace() else []
    parts = []
    depth = start = 0
    for mark in _PUNCTUATION.finditer(text):
        if mark[0] != ",":
            depth += 1 if mark[0] in "{([" else -1
            if not 0 <= depth <= _DEEPEST:
                break
        elif depth == 0:
            parts.append(text[start : mark.start()])
            start = mark.end()
    if depth:
        raise ValueError("unbalanced brackets")
    return [*parts, text[start:]]
