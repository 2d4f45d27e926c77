"""A routine means the same in machine code as in Python."""

import platform

import pytest
from llvmlite import binding

from grader.backends.emulator.native import Record, Words, inlined, invoke, jit, lanes, routine, translate


class Sums(Record):
    total: int
    parts: Words = Words.inline(32)


@inlined
def clamped(value: int) -> int:
    return max(-5, min(value, 1000)) if value or value < 0 else 7


@routine
def tangle(sums: Sums, mask: int, bias: int) -> int:
    for lane in lanes(mask):
        if lane % 5 == 3:
            continue
        if not 0 <= lane + bias < 30 and lane > 8:
            break
        sums.parts[lane] -= clamped(lane * bias) >> 1
    for lane in range(2, 32):
        sums.total += sums.parts[lane] ^ ~lane
    while sums.total & 3:
        sums.total += 1
    return (mask & 2 and bias) or sums.total


@routine
def with_a_list(value: int) -> int:
    return [value][0]


def test_agrees_with_python():
    engine = jit.Engine()
    engine.add_object(jit.optimised_object(translate.translate([tangle])))
    code = engine.address_of(translate.symbol_of(tangle))
    for mask in (0, 0xFFFFFFFF, 0x80F0A0F5):
        for bias in (-20, 0, 3, 400):
            compiled, interpreted = Sums.new(), Sums.new()
            assert invoke(code, compiled, mask, bias) == tangle(interpreted, mask, bias)
            assert compiled.total == interpreted.total


@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX-512 is x86's")
def test_no_avx512_is_emitted_even_where_the_processor_has_it(monkeypatch):
    features = binding.FeatureMap.fromkeys(("avx2", "avx512f", "avx512vl", "avx512bw", "avx10.1"), True)
    monkeypatch.setattr(binding, "get_host_cpu_name", lambda: "sapphirerapids")
    monkeypatch.setattr(binding, "get_host_cpu_features", lambda: features)
    cpu, allowed, triple, _ = jit.host.__wrapped__()
    machine = binding.Target.from_triple(triple).create_target_machine(cpu, allowed)
    code = "define <16 x i32> @f(<16 x i32> %a) { %b = add <16 x i32> %a, %a ret <16 x i32> %b }"
    assembly = machine.emit_assembly(binding.parse_assembly(code))
    assert "ymm" in assembly and "zmm" not in assembly


def test_other_syntax_is_refused():
    with pytest.raises(SyntaxError, match=r"with_a_list: a routine cannot hold `\[value\]`"):
        translate.translate([with_a_list])
