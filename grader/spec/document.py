"""Reads YAML into a model, and remembers the line of every key."""

import copy
import re
from functools import reduce
from typing import Any

import msgspec
import yaml
from msgspec import inspect

from grader.errors import UsageError
from grader.spec import values
from grader.spec.problems import KeyPath, SpecProblem, show, suggest

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000
MAX_DEPTH = 20

_STEP = re.compile(r"\.(\w+)|\[(\d+)\]|\[\.\.\.\]")
_TYPE_WORDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list, as in [a, b]",
    "object": "keys and values, as in {a: 1}",
    "null": "nothing",
}


class Document:
    def __init__(self, name: str, contents: bytes) -> None:
        self.name = name
        self._lines: dict[KeyPath, int] = {}
        if len(contents) > MAX_BYTES:
            raise UsageError(f"{name}: the file is larger than {MAX_BYTES >> 20} MiB")
        try:
            self._check_events(contents)
            root = yaml.compose(contents, values.Composer)
            if root is None:
                raise UsageError(f"{name}: the file is empty")
            self.root: yaml.Node = root
            self._index(root, ())
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            advice = "Indent with spaces, and put quotes around text that holds any of : , { [ ! & *"
            if "\N{NO-BREAK SPACE}".encode() in contents:
                advice = "The file holds no-break spaces, as text from a web page may. Type plain ones."
            raise UsageError(f"{name}:{line}: not valid YAML: {error.problem}. {advice}") from None
        except (yaml.YAMLError, ValueError) as error:
            raise UsageError(f"{name}: not YAML text in UTF-8: {str(error).splitlines()[0]}") from None

    def _check_events(self, contents: bytes) -> None:
        """Before composing, which recurses in C and drops a lone `!`."""
        depth = 0
        for event in yaml.parse(contents, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise UsageError(f"{self.name}: values are nested more than {MAX_DEPTH} deep")
            if (tag := getattr(event, "tag", None)) and tag not in values.TAGS:
                where = f"{self.name}:{event.start_mark.line + 1 if event.start_mark else 1}"
                raise UsageError(f"{where}: not valid YAML: ! starts a tag. Write `not`, or use quotes.")

    def _index(self, node: yaml.Node, path: KeyPath) -> None:
        self._lines.setdefault(path, node.start_mark.line + 1)
        if len(self._lines) > MAX_VALUES or len(path) > MAX_DEPTH:
            raise UsageError(f"{self.name}: its aliases expand to more than {MAX_VALUES} values")
        if isinstance(node, yaml.SequenceNode):
            for position, item in enumerate(node.value):
                self._index(item, (*path, position))
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                inner = (*path, str(key.value))
                first = self._lines.get(inner)
                self._lines[inner] = key.start_mark.line + 1
                if first:
                    raise self.error(SpecProblem(inner, f"this key is on line {first} too. Keep one."))
                self._index(value, inner)

    def error(self, problem: SpecProblem) -> UsageError:
        path = problem.path
        if path[:1] == ("parts",) and path[:3] not in self._lines and path[2:3] in self._lines and path[2:]:
            path = path[2:]  # The part inherited this key.
        line = next(self._lines[path[:end]] for end in range(len(path), -1, -1) if path[:end] in self._lines)
        return UsageError(f"{self.name}:{line}: {show(path) + ': ' if path else ''}{problem}")

    @property
    def data(self) -> Any:
        """With every scalar as text."""
        return self._read(values.TEXT)

    def _read(self, kinds: values.Kinds) -> Any:
        try:
            return values.read(self.root, kinds)
        except SpecProblem as problem:
            raise self.error(problem) from None

    def convert[Model](self, model: type[Model]) -> Model:
        data = self._read([inspect.type_info(model)])
        try:
            return _convert(data, model)
        except msgspec.ValidationError as error:
            raise self.error(_explain(str(error), data, model)) from None


def _convert[Model](data: Any, model: type[Model]) -> Model:
    # Not strict, so that 1e3 and "1000" are whole numbers too.
    return msgspec.convert(data, model, strict=False)


def _explain(error: str, data: Any, model: type) -> SpecProblem:
    text, _, where = error.partition(" - at ")
    path = _locate(where.rpartition("$")[2], error, data, model)
    options = reduce(values.inside, path, [inspect.type_info(model)])
    if unknown := re.search(r"unknown field `(.*)`", text):
        keys = [
            field.name for kind in options if isinstance(kind, inspect.StructType) for field in kind.fields
        ]
        cut = _at(data, path).get(unknown[1], "") is None
        advice = " If a comma cut a value short, put quotes around it." if cut else ""
        return SpecProblem((*path, unknown[1]), f"unknown key. {suggest(unknown[1], keys)}{advice}")
    if missing := re.search(r"missing required field `(.*)`", text):
        return SpecProblem(path, f"the key `{missing[1]}` is missing. Add it.")
    if invalid := re.match(r"Invalid enum value '?(.*?)'?$", text):
        literals = [kind for kind in options if isinstance(kind, inspect.LiteralType)]
        choices = [value for kind in literals for value in kind.values]
        keyed = [value for kind in values.key_kinds(options) for value in _values(kind)]
        return SpecProblem(path, f"`{invalid[1]}` is not known. {suggest(invalid[1], choices or keyed)}")
    plain = re.sub(r"`([\w |]+)`", lambda types: _in_words(types[1]), text)
    return SpecProblem(path, f"{plain[0].lower()}{plain[1:]}.")


def _values(kind: inspect.Type) -> tuple[object, ...]:
    return kind.values if isinstance(kind, inspect.LiteralType) else ()


def _in_words(types: str) -> str:
    names = types.split(" | ")
    return " or ".join(_TYPE_WORDS.get(name, name) for name in names if name != "null" or len(names) == 1)


def _at(data: Any, path: KeyPath) -> Any:
    for key in path:
        data = data[key]
    return data


def _locate(where: str, error: str, data: Any, model: type) -> KeyPath:
    """msgspec writes `[...]` for a mapping's key: it is the one that gives the same error when left alone."""
    path: KeyPath = ()
    for name, position in _STEP.findall(where):
        if name or position:
            path = (*path, name or int(position))
            continue
        for key, value in _at(data, path).items():
            trial = copy.deepcopy(data)
            _at(trial, path[:-1])[path[-1]] = {key: value}
            try:
                _convert(trial, model)
            except msgspec.ValidationError as again:
                if str(again) == error:
                    path = (*path, key)
                    break
    return path
