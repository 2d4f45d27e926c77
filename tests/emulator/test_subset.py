"""The compiler of routines refuses whatever it would not translate to what Python does."""

import importlib.util
import sys

import pytest

from grader.backends.emulator.native import invoke, jit, translate

PRELUDE = """\
from grader.backends.emulator.native import *

class Node(Record):
    count: int
    next: "Node"
    parts: Words = Words.inline(32)

TABLE = Words.new(4)
RATE = 0.5
shadowed = 7

def plain(n): return n

@routine
def bump(node: Node) -> int:
    node.count += 1
    return node.count

@routine
def nothing(n: int) -> None:
    return

"""


@pytest.fixture
def define(tmp_path, monkeypatch):
    def define(source):
        (tmp_path / "routines.py").write_text(PRELUDE + source + "\n", "utf-8")
        spec = importlib.util.spec_from_file_location("routines", tmp_path / "routines.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "routines", module)
        spec.loader.exec_module(module)
        return module

    return define


def around(body):
    lines = body.replace("\n", "\n    ")
    return f"@routine\ndef f(n: int, p: Words, node: Node) -> int:\n    {lines}\n    return 0"


BODIES = {
    "for i in range(0, n, 2): n += i": "a loop is over",
    "for i in plain(n): n += i": "a loop is over",
    "for i in lanes(1, n): n += i": "a loop is over",
    "for i in p: n += i": "a loop is over",
    "for i in range(p): n += i": "Words where int",
    "for i in range(n): n += i\nelse: n = 0": "`orelse` of For",
    "while n: n -= 1\nelse: n = 5": "`orelse` of While",
    "n = min(n, 1, key=abs)": "`keywords` of Call",
    "nothing(n=1)": "`keywords` of Call",
    "n = min(n, 1, 2)": "arguments must be 2",
    "nothing()": "arguments must be 1",
    "p = Words(n, 4)": "arguments must be 1",
    "n = p.lanes.sum(1)": "arguments must be 0",
    "n = plain(n)": "not a routine",
    "n = abs(n)": "not a routine",
    "n = n.bit_count()": "int where Reference",
    "n = n.min()": "int where Lanes",
    "n = bump(p)": "Words where Node",
    "n = nothing(n)": "NoneType where",
    "n = +n": "UAdd",
    "n = n / 2": "Div",
    "n = n ** 2": "Pow",
    "n = n // -2": "not negative",
    "n = -7 % n": "not negative",
    "n = n << 64": "by 0 to 63",
    "p.lanes = p.lanes >> 32": "by 0 to 31",
    "p = p - 1": "Words where int or Lanes",
    "p = 1 + p": "Words where int",
    "p.lanes = -p.lanes": "Lanes where int",
    "n = p.lanes < 1": "Lanes where int",
    "if p.lanes: n = 1": "Lanes where",
    "n = node == node.next": "Node where int",
    "n = node is node.next": "Is is not",
    "n = 0 <= n < p[n]": "does not stop early",
    "n = 0 < n < bump(node)": "does not stop early",
    "n = 1.5": "float where int",
    "n = RATE": "float where",
    "n = 18446744073709551616": "64 bits",
    "n = TABLE[0]": "Words where Pointer",
    "n = TABLE.address": "no constant",
    "n = shadowed\nshadowed = 1": "no value yet",
    "n = misspelt": "not defined",
    "p = Longs(n)": "Longs where Words",
    "p = p if n else Bytes(n)": "Bytes where Words",
    "p = n and p": "Truth where Words",
    "v = p.lanes\nv = v.widen()": "another width",
    "p.lanes = n": "int where Lanes",
    "node.parts = p": "no such field",
    "node.address = n": "no such field",
    "n = node[0]": "Node where Pointer",
    "n = p[1:2]": "Slice",
    "n, m = 1, 2": "Tuple",
    "m: int = 1": "AnnAssign",
    "assert n": "Assert",
    "n == 1": "no effect",
    "if n: return": "declared to return int",
    "if n: return p": "Words where int",
}


@pytest.mark.parametrize(("body", "why"), BODIES.items(), ids=list(BODIES))
def test_a_statement_is_refused(define, body, why):
    with pytest.raises(SyntaxError, match=why) as caught:
        translate.translate([define(around(body)).f])
    assert caught.value.filename.endswith("routines.py")


DEFINITIONS = {
    "def f(n: float) -> int: return 0": "a parameter is",
    "def f(n: bool) -> int: return 0": "a parameter is",
    "def f(n: Lanes) -> int: return 0": "a parameter is",
    "def f(n: Words | None) -> int: return 0": "a parameter is",
    "def f(n) -> int: return 0": "a parameter is",
    "def f(n: int) -> float: return 0": "it returns",
    "def f(n: int): return 0": "it returns",
    "def f(n: int) -> None: return n": "declared to return None",
    "def f(n: int) -> int:\n  if n: return 1": "without returning",
    "def f(n: int) -> int:\n  while True:\n    if n: break": "without returning",
    "def f(n: int = 1) -> int: return n": "`defaults`",
    "def f(*, n: int) -> int: return 0": "`kwonlyargs`",
    "def f(n: int, /) -> int: return 0": "`posonlyargs`",
    "def f(*n: int) -> int: return 0": "`vararg`",
    "def f(**n: int) -> int: return 0": "`kwarg`",
    "def f[T](n: int) -> int: return 0": "`type_params`",
    "@plain\ndef f(n: int) -> int: return 0": "one decorator",
    "async def f(n: int) -> int: return 0": "plain `def`",
}


@pytest.mark.parametrize(("source", "why"), DEFINITIONS.items(), ids=list(DEFINITIONS))
def test_a_definition_is_refused(define, source, why):
    with pytest.raises(SyntaxError, match=why):
        translate.translate([define(f"@routine\n{source}").f])


@pytest.mark.parametrize(
    "field",
    ["x: float", "x: 'Wrods'", "x: 'Words | None'", "x: Lanes", "x: int = 3", "x: Words = Bytes.inline(8)"],
)
def test_a_field_of_another_type_is_not_taken_for_an_int(define, field):
    with pytest.raises(TypeError, match=r"Odd\.x"):
        source = f"class Odd(Record):\n    {field}\n@routine\ndef f(odd: Odd) -> int: return odd.x"
        translate.translate([define(source).f])


def test_records_neither_inherit_nor_drop_fields(define):
    with pytest.raises(TypeError, match="cannot inherit"):
        define("class More(Node):\n    extra: int")
    with pytest.raises(TypeError, match="no field cuont"):
        define("class Row(Record):\n    count: int").Row.table([{"cuont": 1}])


def test_a_target_is_read_before_a_call_changes_it(define):
    module = define(around("node.count += 10 * bump(node)"))
    engine, compiled, interpreted = jit.Engine(), module.Node.of(count=1), module.Node.of(count=1)
    engine.add_module(translate.translate([module.f]))
    invoke(engine.address_of(translate.symbol_of(module.f)), 0, 0, compiled)
    module.f(0, None, interpreted)
    assert compiled.count == interpreted.count == 21


def test_of_two_definitions_with_one_name_the_right_one_is_compiled(define):
    source = "@routine\ndef f() -> int: return -(~4)\nfirst = f\n@routine\ndef f() -> int: return 2"
    first, engine = define(source).first, jit.Engine()
    engine.add_module(translate.translate([first]))
    assert invoke(engine.address_of(translate.symbol_of(first))) == 5
