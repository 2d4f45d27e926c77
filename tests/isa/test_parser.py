import random
import re
import struct

import pytest

from grader.backends.emulator import ptx
from grader.backends.emulator.ptx import Address, Group, Immediate, Named, Register, Relocation, Symbol
from tests.isa.cases import HEADER
from tests.isa.compiler import compile_to_ptx

PROGRAM = """#include <cstdio>
struct Point { float x, y, z; };
typedef float Row[5];
__device__ int table[3][2] = {{1, 2}, {3}};
__device__ int* cursor = &table[1][0];
__constant__ Point points[4];
__device__ __noinline__ int depth(int n) { return n ? depth(n - 1) * n : 1; }
__device__ int twice(int n) { return 2 * n; }
__device__ int (*choices[2])(int) = {depth, twice};
__device__ __forceinline__ float inner(float x) { return __shfl_xor_sync(~0u, x, 1); }
__device__ __forceinline__ float outer(int n) { double own[7] = {}; own[n] = 1; return inner(own[n / 2]); }
extern "C" __global__ void __launch_bounds__(64) k(const float* in, short (*rows)[8], int n, void*) {
  __shared__ Row tile[2];
  extern __shared__ double rest[];
  tile[n][1] = outer(n) + in[0] + points[n].x + rest[n];
  printf("%f %d", tile[1][n], choices[n](*cursor) + rows[n][n]);
}
"""


@pytest.fixture(scope="module")
def optimised():
    return compile_to_ptx(PROGRAM, "-lineinfo", name="é q.cu")


@pytest.fixture(scope="module")
def debug():
    return compile_to_ptx(PROGRAM, "-G")


def kernel(body):
    return ptx.parse(f"{HEADER}.entry k() {{\n.reg .b32 %r<9>; .reg .pred %p<3>;\n{body}\n}}").functions["k"]


def test_declarations_from_nvcc(optimised):
    module = ptx.parse(optimised)
    assert list(module.kernels) == ["k"]
    assert not module.functions["vprintf"].defined
    assert module.kernels["k"].directives["maxntid"] == (64, 1, 1)
    assert [parameter.size for parameter in module.kernels["k"].parameters] == [8, 8, 4, 8]
    assert module.variables["table"].initial.ljust(24, b"\0") == struct.pack("<6i", 1, 2, 3, 0, 0, 0)
    assert module.variables["cursor"].relocations == (Relocation(0, 8, Symbol("table", 8), generic=True),)
    assert [r.target.name for r in module.variables["choices"].relocations] == ["_Z5depthi", "_Z5twicei"]
    assert (module.variables["rest"].extern, module.variables["rest"].size) == (True, 0)


def test_calls_have_three_operands(optimised):
    indirect, direct = (i for i in ptx.parse(optimised).kernels["k"].body if i.opcode == "call")
    assert isinstance(indirect.operands[1], Register)
    assert direct.operands[1:] == (Symbol("vprintf"), Group((Symbol("param0#2"), Symbol("param1"))))


def test_an_intrinsic_leads_back_through_each_inlined_call(optimised):
    shuffle = next(i for i in ptx.parse(optimised).kernels["k"].body if i.opcode == "shfl")
    header, *own = shuffle.location.chain()
    assert header.file.endswith(".hpp")
    assert [place.line for place in own] == [10, 11, 15]
    assert own[0].file.endswith("é q.cu")


def test_debug_names(debug):
    names = ptx.debug_names(ptx.parse(debug))
    assert set(names.variables.values()) >= {
        Named("table", (3, 2), 4),
        Named("cursor", (), 8),
        Named("points", (4,), 12),
        Named("tile", (2, 5), 4),
        Named("rest", (0,), 8),
    }
    assert names.parameters["k"] == (
        Named("in", (0,), 4),
        Named("rows", (0, 8), 2),
        Named("n", (), 4),
        Named("", (0,), 0),
    )
    assert list(names.locals.values()) == [((0, Named("own", (7,), 8)),)]


def test_no_debug_names_without_debugging_information(optimised):
    assert ptx.debug_names(ptx.parse(optimised)) == ptx.DebugNames()


def test_scopes_make_names_unique():
    function = kernel(
        "{ .reg .b16 %r1; @%p1 bra OUT; mov.b16 %r1, 1; OUT: } { bra OUT; mov.b32 %r1, 2; OUT: }"
    )
    assert function.registers == {"%p1": 1, "%r1": 16, "%r1#2": 32}
    assert [function.labels[i.operands[0].name] for i in function.body if i.opcode == "bra"] == [2, 4]


def test_a_global_variable_in_a_function_joins_the_module():
    module = ptx.parse(HEADER + ".entry k() { .global .u8 x = 7; .reg .b64 a; mov.u64 a, x; }")
    assert module.variables[module.kernels["k"].body[0].sources[0].name].initial == b"\7"


def test_operands():
    load, compare, jump = kernel(
        "ld.v2.b32 {%r1, _}, [%r2+-8]; /* ; */ @!%p0 setp.eq.or.u32 %p1|%p2, %tid.x, 0x10, !%p1; // }\n"
        "T: .branchtargets A, B; brx.idx %r1, T; A: B:"
    ).body
    assert load.operands == (Group((Register("%r1", 32), ptx.Sink())), Address(Register("%r2", 32), -8))
    assert compare.guard == Register("%p0", 1, negated=True)
    assert compare.sources == [ptx.Special("%tid.x"), Immediate(16), Register("%p1", 1, negated=True)]
    assert jump.operands[1] == Group((Symbol("A"), Symbol("B")))


@pytest.mark.parametrize(
    ("text", "bits", "expected"),
    [
        ("-1", 16, 0xFFFF),
        ("010", 32, 8),
        ("0b101U", 32, 5),
        ("(1 << 4) | 2 * 3 - 1", 32, 21),
        ("WARP_SZ", 32, 32),
        ("0f3F800000", 32, 0x3F800000),
        ("0f3F800000", 64, 0x3FF << 52),
        ("-1.5", 32, 0xBFC00000),
        ("1e300", 32, 0x7F800000),
    ],
)
def test_literals(text, bits, expected):
    assert kernel(f"mov.b32 %r1, {text};").body[0].operands[1].at(bits) == expected


def test_initialisers():
    variables = ptx.parse(
        HEADER + ".global .u16 a[][3] = {{1}, {2, -1}}, b = 5; .global .u8 c[2] = {7, 0xFF00(generic(a)+2)};"
    ).variables
    assert (variables["a"].size, variables["a"].initial) == (12, struct.pack("<5h", 1, 0, 0, 2, -1))
    assert variables["b"].initial == b"\5\0"
    assert variables["c"].relocations == (Relocation(1, 1, Symbol("a", 2), generic=True, shift=8),)


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("bra NOWHERE;", "NOWHERE is not declared"),
        ("A: A:", "declared twice"),
        ("@%r1 ret;", "not a predicate"),
        ("mov.b32 %r1, 1/0;", "division by zero"),
        ("mov.b32 {%r1, %r2;", "unbalanced"),
        (".local .b33 x;", "unknown qualifier"),
        ("{" * 100, "nested too deeply"),
        ("mov.b32 %r1, " + "(" * 5000 + "1" + ")" * 5000 + ";", "unbalanced"),
        ("mov.b32 %r1, " + "-" * 5000 + "1;", "cannot read the number"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_name_the_line(body, problem):
    with pytest.raises(ptx.PtxError, match=f"line 6 .*{problem}"):
        kernel(body)


def damage(text, rng):
    tokens = re.findall(r"[\w%$]+|\s+|.", text)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(tokens))
        extra = rng.choice([*'{}[]()|!@,;:."=<>-+_\0é', "/*", "9" * 30, "", rng.choice(tokens)])
        tokens[start : start + rng.choice((0, 1, 1, 5))] = [extra] * rng.choice((1, 1, 1, 2, 2000))
    return "".join(tokens)


def test_damaged_text_is_read_or_refused(optimised, debug):
    rng = random.Random(3)
    refused = 0
    for text in [optimised] * 200 + [debug] * 50:
        try:
            ptx.debug_names(ptx.parse(damage(text, rng)))
        except ptx.PtxError:
            refused += 1
    assert 50 < refused < 250
