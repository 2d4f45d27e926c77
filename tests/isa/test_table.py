"""What the table says of an instruction before it runs."""

import pytest

from grader.backends.emulator import isa, ptx
from tests.isa.cases import HEADER


def instruction(text):
    registers = ".reg .b32 a, b, c, d; .reg .b64 w; .reg .pred p, q; .reg .v4 .b32 v; .reg .v2 .b32 u;"
    return ptx.parse(f"{HEADER}.entry k() {{ {registers} {text}; }}").functions["k"].body[0]


@pytest.mark.parametrize(
    ("text", "sources", "destinations", "signed"),
    [
        ("mad.wide.s32 w, a, b, w", (32, 32, 64), (64,), True),
        ("cvt.s8.u32 a, b", (32,), (8,), True),
        ("div.ftz.rn.f32 a, b, c", (32, 32), (32,), False),
        ("setp.lt.and.s32 p|q, a, 1, !p", (32, 32, 1), (1, 1), False),
        ("mov.b64 {a, _}, w", (64,), (32, 32), False),
        ("mov.v2.u32 u, {a, b}", (32, 32), (32, 32), False),
        ("addc.cc.u32 a, b, c", (32, 32, 1), (32, 1), False),
    ],
)
def test_signature(text, sources, destinations, signed):
    assert isa.signature(instruction(text)) == isa.Signature(sources, destinations, signed)


@pytest.mark.parametrize(
    "text",
    [
        "frobnicate.u32 a, b",
        "add.banana.u32 a, b, c",
        "add.rn.rz.f32 a, b, c",
        "add.sat.u32 a, b, c",
        "add.u32 a, b",
        "add.u32 a, b, c, d",
        "add a, b, c",
        "add.u32 7, b, c",
        "mul.u32 a, b, c",
        "mov.b32 {a, b, c}, d",
        "mov.b32",
        "cvt.rs.f16x2.f32 a, b, c, d",
        "fma.rn.oob.f16 a, b, c, d",
        "vadd.u32.u32.u32.add a.b0, b, c, d",
        "mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16 v, u, u, v",
    ],
)
def test_what_is_not_implemented_has_no_signature(text):
    assert isa.signature(instruction(text)) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fma.rn.f32 a, b, c, d", ("float_flops", 2)),
        ("div.rn.f64 w, w, w", ("double_flops", 1)),
        ("fma.rn.f16x2 a, b, c, d", ("half_flops", 4)),
        (
            "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 v, v, u, v",
            ("half_flops", 2 * 16 * 8 * 16 // 32),
        ),
        ("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 v, v, u, v", ("float_flops", 64)),
        ("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 v, v, u, v", None),
        ("mad.lo.s32 a, b, c, d", None),
        ("max.f32 a, b, c", None),
    ],
)
def test_flops(text, expected):
    assert isa.flops(instruction(text)) == expected


def test_member_masks():
    assert isa.member_mask(instruction("shfl.sync.up.b32 a|p, b, 1, 0, c")) == ptx.Register("c", 32)
    assert isa.member_mask(instruction("activemask.b32 a")) is None


def test_atomic_widths():
    assert isa.atomic_bits(instruction("atom.acq_rel.gpu.global.cas.b64 w, [w], w, w")) == 64
    assert isa.atomic_bits(instruction("atom.global.mul.u32 a, [w], b")) is None
