"""Divergence, calls, budgets, and what happens to PTX that cannot run."""

import random

import numpy as np
import pytest

from grader.backends.emulator import Device, Program
from tests.emulator.support import assembled, built, ints, kinds, launch, line_of

BLOCKS, TURNS = 7, 30


def random_graph(rng):
    """For each block: a multiplier, the bit that it tests, and where it goes on either answer."""
    return [
        (rng.randrange(3, 99, 2), 1 << rng.randrange(2, 8), *rng.choices(range(BLOCKS), k=2))
        for _ in range(BLOCKS)
    ]


def follow(graph, value):
    block = 0
    for _ in range(TURNS + value % 8):
        factor, bit, yes, no = graph[block]
        value = (value * factor + block) % 2**32
        block = yes if value & bit else no
    return value


@pytest.mark.parametrize("seed", range(8))
def test_each_thread_takes_its_own_path_through_any_graph(seed):
    graph = random_graph(random.Random(seed))
    body = f"and.b32 %r2, %r0, 7; add.u32 %r2, %r2, {TURNS};"
    for block, (factor, bit, yes, no) in enumerate(graph):
        body += f"""B{block}: mad.lo.u32 %r0, %r0, {factor}, {block}; sub.u32 %r2, %r2, 1;
            setp.eq.u32 %p0, %r2, 0; @%p0 bra END; and.b32 %r3, %r0, {bit}; setp.ne.u32 %p1, %r3, 0;"""
        jump = f"selp.u32 %r4, 0, 1, %p1; T{block}: .branchtargets B{yes}, B{no}; brx.idx %r4, T{block};"
        body += jump if block == seed else f"@%p1 bra B{yes}; bra B{no};"
    values = np.arange(45, dtype=np.uint32)
    outcome = launch(
        assembled(body + "END: activemask.b32 %r5; xor.b32 %r0, %r0, %r5;"),
        "k",
        1,
        45,
        values,
        lucky=seed % 2,
    )
    together = [2**32 - 1] * 32 + [2**13 - 1] * 13
    assert outcome.findings == ()
    assert values.tolist() == [follow(graph, value) ^ mask for value, mask in enumerate(together)]


def test_registers_that_swap_in_a_loop():
    body = """mov.u32 %r2, 100; mov.u32 %r4, %r1;
        TOP: mov.u32 %r3, %r0; mov.u32 %r0, %r2; mov.u32 %r2, %r3;
        setp.ne.u32 %p0, %r4, 0; sub.u32 %r4, %r4, 1; @%p0 bra TOP;"""
    values = ints(4) + 5
    launch(assembled(body), "k", 1, 4, values)
    assert values.tolist() == [100, 5, 100, 5]


def test_guarded_calls_and_exits():
    twice = ".func (.reg .b32 y) twice(.reg .b32 x) { add.u32 y, x, x; ret; }"
    body = "setp.lt.u32 %p0, %r1, 2; @%p0 call (%r0), twice, (%r0); add.u32 %r0, %r0, 1;"
    body += "setp.eq.u32 %p1, %r1, 3; @%p1 exit;"
    values = ints(4) + 5
    assert launch(assembled(body, twice), "k", 1, 4, values).findings == ()
    assert values.tolist() == [11, 11, 6, 5]


@pytest.mark.parametrize("debug", [False, True])
def test_structs_pass_through_recursive_calls(debug):
    out = ints(8)
    assert launch(built(debug), "struct_calls", 1, 8, out).findings == ()
    assert out.tolist() == [100 * (1, 2, 1, 1)[t % 4] + 1 - 2 * t * max(t % 4, 1) for t in range(8)]


@pytest.mark.parametrize("debug", [False, True])
def test_lanes_in_different_calls_shuffle_together(debug):
    out = ints(32)
    assert launch(built(debug), "shuffles_across_branches", 1, 32, out).findings == ()
    assert out.tolist() == [1000 - (t - 1) if t % 2 else 2 * (t + 1) for t in range(32)]


@pytest.mark.parametrize(("inner", "step", "loop"), [(50, 0, "int outer"), (1 << 30, 1, "k < inner")])
def test_a_timeout_names_the_loop_that_goes_on(inner, step, loop):
    outcome = launch(built(), "nested_loops", 1, 32, ints(33), inner, step, instructions=50_000)
    assert [(found.kind, found.line) for found in outcome.findings] == [("timeout", line_of(loop))]
    assert not outcome.finished


def test_launches_share_the_budget():
    needed = launch(built(), "nested_loops", 1, 32, ints(33), 5, 1).instructions
    device = Device(instructions=2 * needed)
    finished = [
        launch(built(), "nested_loops", 1, 32, ints(33), 5, 1, device=device).finished for _ in range(3)
    ]
    assert finished == [True, True, False]


def test_a_huge_grid_stops_at_the_budget():
    outcome = launch(built(), "asserts", (2**31 - 1, 65535, 65535), 1, 1, instructions=1000)
    assert kinds(outcome) == [("timeout", "error")]
    assert outcome.blocks_finished > 0


@pytest.mark.parametrize(
    ("grid", "block", "shared_bytes", "words"),
    [
        (0, 1, 0, "the grid has 0 x 1 x 1 blocks"),
        (1, (33, 32), 0, "has 1056 threads"),
        (1, (1, 1, 65), 0, "the most along z is 64"),
        ((1, 65536), 1, 0, "the most along y is 65535"),
        (1, 32, 49152 - 255, "asks for 49153 bytes"),
    ],
)
def test_launches_that_hardware_refuses(grid, block, shared_bytes, words):
    outcome = launch(built(), "tile_overrun", grid, block, ints(32), 0, shared_bytes=shared_bytes)
    assert (outcome.finished, kinds(outcome)) == (False, [("launch-error", "error")])
    assert words in outcome.findings[0].message


@pytest.mark.parametrize(
    ("instruction", "kind", "words"),
    [
        ("mbarrier.init.shared.b64 [%r2], 1", "unsupported", "mbarrier.init.shared.b64"),
        ("mov.u32 %r0, %pm0", "unsupported", "%pm0"),
        ("ld.global.surprising.u32 %r0, [%rd0]", "unsupported", "ld.global.surprising.u32"),
        ("ld.param.u64 %rd2, [data+8]", "unsupported", "outside the parameter"),
        ("call missing", "unsupported", "a call of missing"),
        ("call %rd0, (), shape", "crash", "not to a device function"),
        ("call forever", "crash", "overflowed its stack"),
        ("trap", "crash", "thread (2,0,0)"),
        ("bar.sync 1", "barrier-divergence", "deadlock"),
    ],
)
def test_what_cannot_run_stops_only_a_thread_that_reaches_it(instruction, kind, words):
    before = ".extern .func missing(); .func forever() { call forever; ret; }"
    body = f"shape: .callprototype _ (); setp.eq.u32 %p0, %r1, 2; @%p0 {instruction}; bar.sync 0;"
    program = assembled(body, before)
    assert launch(program, "k", 1, 2, ints(3)).findings == ()
    outcome = launch(program, "k", 1, 3, ints(3))
    assert [(found.kind, words in found.message) for found in outcome.findings] == [(kind, True)]
    assert not outcome.finished


def test_unreadable_ptx_is_unsupported():
    outcome = Device().launch(Program(".version 8.0 }{"), "k", (1, 1, 1), (1, 1, 1), 0, b"")
    assert (outcome.finished, kinds(outcome)) == (False, [("unsupported", "error")])
