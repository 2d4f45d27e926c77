"""Reads PTX a statement at a time, each with one regular expression."""

import codecs
import re

from msgspec.structs import replace

from grader.backends.emulator.ptx.declarations import NAME, declare
from grader.backends.emulator.ptx.literals import integer
from grader.backends.emulator.ptx.records import (
    Function,
    Group,
    Instruction,
    Location,
    Module,
    Operand,
    PtxError,
    Register,
    Variable,
    flatten,
)
from grader.backends.emulator.ptx.scopes import Names, Scope, split

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT_OR_STRING = re.compile(r'"(?:[^"\\\n]|\\[^\n])*"?|//[^\n]*|/\*.*?(?:\*/|\Z)', re.S)
_FILE = re.compile(rf"\.file\s+(\d{{1,9}})\s+({_STRING})(?:[ \t]+({_STRING}))?")
_LIST = r"\(([^()]*+)\)"
_TOP_LEVEL = re.compile(
    rf"""\s*+(?:
      (?P<version>\.version\s+(\d+)\.(\d+))
    | (?P<target>\.target\s+(\w+(?:\s*,\s*\w+)*))
    | (?P<ignored>\.address_size\s+64|\.file\s+\d+(?:[ \t]+{_STRING})+[ \t,\d]*|\.pragma\s*{_STRING}\s*;)
    | (?P<section>\.section\s+([.\w]+)\s*\{{)
    | (?P<alias>\.alias\s+({NAME})\s*,\s*({NAME})\s*;)
    | (?P<function>(?:\.(?:visible|extern|weak)\s+)*\.(entry|func)\b\s*+(?:{_LIST})?\s*+({NAME})\s*+
        (?:{_LIST})?((?>(?:\.pragma\s*+{_STRING}\s*+;|[^;{{])*))([;{{]))
    | (?P<variable>(\.[^;]*+);)
    | (?P<end>\Z))""",
    re.X,
)
_STATEMENT = re.compile(
    rf"""\s*+(?:
      (?P<instruction>(?:@\s*+(!?\s*{NAME})\s+)?((?>[a-z]\w*(?:(?:\.|::)\w+)*))(?!\s*+:|\$)([^;]*+);)
    | (?P<loc>\.loc\s+(\d+)\s+(\d+)\s+(\d+)
        (?:\s*,\s*function_name[^,]*+,\s*inlined_at\s+(\d+)\s+(\d+)\s+(\d+))?)
    | (?P<table>({NAME})\s*+:\s*+\.(callprototype|calltargets|branchtargets)([^;]*+);)
    | (?P<label>({NAME})\s*+:)
    | (?P<open>\{{)
    | (?P<close>\}})
    | (?P<ignored>\.pragma\s*{_STRING}(?:\s*,\s*{_STRING})*\s*;|\.file\s+\d+\s+{_STRING}[ \t,\d]*|;)
    | (?P<variable>(\.[^;]*+);))""",
    re.X,
)
_DIRECTIVE = re.compile(r"\.(\w+)([\w\s,]*)")
_CARRY = Register("#carry", 1)
_READS_CARRY = ("addc", "subc", "madc")


def parse(text: str) -> Module:
    """Raises PtxError, and nothing else, for text that is not PTX."""
    reader = _Reader(_COMMENT_OR_STRING.sub(_without_comment, text))
    try:
        return _ModuleParser(reader).parse()
    except ValueError as error:
        raise PtxError(reader.line, str(error)) from None


def _without_comment(match: re.Match[str]) -> str:
    return match[0] if match[0][0] == '"' else " " + "\n" * match[0].count("\n")


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.line = 1
        """Of the statement being worked on."""
        self._counted = 0

    def take(self, pattern: re.Pattern[str]) -> tuple[str, tuple[str, ...]]:
        """The name of the alternative that matches next, and the groups from there on."""
        match = pattern.match(self.text, self.position)
        start = match.start(match.lastindex or 0) if match else self._next_word()
        self.line += self.text.count("\n", self._counted, start)
        self._counted = start
        if not match:
            rest = self.text[start : start + 40].partition("\n")[0]
            raise ValueError(f"cannot read {rest!r}" if rest else "the text ends inside a function")
        self.position = match.end()
        return match.lastgroup or "", match.groups("")[match.lastindex :]

    def take_until(self, closer: str) -> str:
        end = self.text.find(closer, self.position)
        if end < 0:
            raise ValueError(f"{closer!r} is missing")
        taken, self.position = self.text[self.position : end], end + 1
        return taken

    def _next_word(self) -> int:
        return len(self.text) - len(self.text[self.position :].lstrip())


class _ModuleParser:
    def __init__(self, reader: _Reader) -> None:
        self.reader = reader
        self.functions: dict[str, Function] = {}
        self.variables: dict[str, Variable] = {}
        self.files: dict[int, str] = {}

    def parse(self) -> Module:
        # Files are declared after the code that refers to them.
        for number, first, second in _FILE.findall(self.reader.text):
            self.files[int(number)] = "/".join(_unquote(part) for part in (first, second) if part)
        kind, groups = self.reader.take(_TOP_LEVEL)
        if kind != "version":
            raise ValueError("PTX starts with .version")
        version = int(groups[0]), int(groups[1])
        target: tuple[str, ...] = ()
        sections: dict[str, str] = {}
        bodies = []
        aliases = {}
        while kind != "end":
            kind, groups = self.reader.take(_TOP_LEVEL)
            if kind == "target":
                target = tuple(groups[0].replace(",", " ").split())
            elif kind == "section":
                sections[groups[0]] = sections.get(groups[0], "") + self.reader.take_until("}")
            elif kind == "variable":
                self._declare(groups[0])
            elif kind == "alias":
                aliases[groups[0]] = groups[1]
            elif kind == "function" and (body := self._function(*groups[:6])):
                bodies.append(body)
        for body in bodies:
            self.functions[body.header.name] = body.resolve()
        for alias, original in aliases.items():
            if original not in self.functions:
                raise ValueError(f"{original} is not declared")
            self.functions[alias] = replace(self.functions[original], name=alias)
        return Module(version, target, self.functions, self.variables, self.files, sections)

    def _declare(self, text: str) -> None:
        for declaration in declare(text):
            variable = declaration.variable
            if not (variable.extern and variable.name in self.variables):
                self.variables[variable.name] = variable

    def _function(
        self, kind: str, results: str, name: str, parameters: str, directives: str, ending: str
    ) -> "_Body | None":
        scope = Scope(Names(self.variables, self.functions))
        header = Function(
            name,
            kind == "entry",
            _parameters(parameters, scope),
            _parameters(results, scope),
            directives={
                word: tuple(map(integer, numbers.replace(",", " ").split()))
                for word, numbers in _DIRECTIVE.findall(directives)
            },
        )
        self.functions.setdefault(name, header)
        return _Body(self.reader, self.files, header, scope) if ending == "{" else None


def _unquote(quoted: str) -> str:
    raw = re.sub(rb'\\(?![0-3][0-7]{2}|[\\"bfnrt])', rb"\\\\", quoted[1:-1].encode(errors="replace"))
    return codecs.escape_decode(raw)[0].decode(errors="replace")


def _parameters(text: str, scope: Scope) -> tuple[Variable, ...]:
    parameters = []
    for part in split(text):
        declaration = declare(part)[0]
        variable = declaration.variable
        if variable.space != "reg":
            name = variable.name if variable.name == "_" else scope.symbol(variable.name)
            parameters.append(replace(variable, name=name))
            continue
        scope.declare(declaration)
        size = variable.size // declaration.lanes
        for register in flatten(scope.operand(variable.name)):
            if isinstance(register, Register):
                parameters.append(replace(variable, name=register.name, size=size, align=size))
    return tuple(parameters)


class _Body:
    """Read first and resolved later, since a label or function may be used before it is declared."""

    def __init__(self, reader: _Reader, files: dict[int, str], header: Function, outer: Scope) -> None:
        self.reader = reader
        self.files = files
        self.header = header
        self.names = outer.names
        self.labels: dict[str, int] = {}
        self.tables: dict[str, tuple[Scope, str]] = {}
        self.places: dict[tuple[str, ...], Location] = {}
        self.statements: list[tuple[Scope, tuple[str, ...], Location | None, int]] = []
        self._read(Scope(outer.names, outer))

    def _read(self, scope: Scope) -> None:
        location = None
        while scope.parent:
            kind, groups = self.reader.take(_STATEMENT)
            if kind == "instruction":
                self.statements.append((scope, groups[:3], location, self.reader.line))
            elif kind == "loc":
                location = self._locate(groups[:3], groups[3:6])
            elif kind == "label":
                self.labels[scope.symbol(groups[0])] = len(self.statements)
            elif kind == "variable":
                for declaration in declare(groups[0]):
                    scope.declare(declaration)
            elif kind == "table":
                self.tables[scope.symbol(groups[0])] = scope, groups[2]
            elif kind == "open":
                scope = Scope(self.names, scope)
            elif kind == "close" and scope.parent:
                scope = scope.parent

    def _locate(self, place: tuple[str, ...], caller: tuple[str, ...]) -> Location:
        # `inlined_at` names only the next place outwards; the latest .loc of that place continues the chain.
        outer = (self.places.get(caller) or self._locate(caller, ("",))) if caller[0] else None
        file = self.files.get(int(place[0]), "")
        location = self.places[place] = Location(file, int(place[1]), int(place[2]), outer)
        return location

    def resolve(self) -> Function:
        body = []
        for scope, (guard_text, name, operand_text), location, line in self.statements:
            self.reader.line = line
            opcode, *modifiers = name.split(".")
            guard = scope.operand(guard_text) if guard_text else None
            if guard is not None and not (isinstance(guard, Register) and guard.bits == 1):
                raise ValueError(f"{guard_text} is not a predicate")
            operands = _call(scope, operand_text) if opcode == "call" else scope.operands(operand_text)
            if opcode == "brx":
                operands = self._branch_targets(operands)
            elif opcode in _READS_CARRY or "cc" in modifiers:
                operands = self._with_carry(operands, opcode in _READS_CARRY, "cc" in modifiers)
            body.append(Instruction(opcode, tuple(modifiers), operands, guard, location, line))
        return replace(
            self.header,
            defined=True,
            body=tuple(body),
            labels=self.labels,
            registers=self.names.registers,
            variables=self.names.variables,
        )

    def _with_carry(self, operands: tuple[Operand, ...], reads: bool, writes: bool) -> tuple[Operand, ...]:
        self.names.registers[_CARRY.name] = _CARRY.bits
        results = (Group((*operands[:1], _CARRY)),) if writes else operands[:1]
        return (*results, *operands[1:], *[_CARRY] * reads)

    def _branch_targets(self, operands: tuple[Operand, ...]) -> tuple[Operand, ...]:
        table = self.tables.get(getattr(operands[1], "name", "")) if len(operands) == 2 else None
        if table is None:
            raise ValueError("brx.idx needs an index and a table of branch targets")
        scope, labels = table
        return operands[0], Group(scope.operands(labels))


def _call(scope: Scope, text: str) -> tuple[Operand, ...]:
    parts = [part.strip() for part in split(text)]

    def optional_list() -> Group:
        listed = parts.pop(0)[1:-1] if parts and parts[0].startswith("(") else ""
        return Group(tuple(flatten(*scope.operands(listed))))

    results = optional_list()
    if not parts:
        raise ValueError("a call needs a function")
    return results, scope.operand(parts.pop(0)), optional_list()
