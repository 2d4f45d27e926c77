"""The race check against a brute-force definition, and hand-overs by flag and by lock."""

import itertools
import random

import numpy as np
import pytest

from tests.emulator.support import built, ints, kinds, launch, line_of

READ, WRITE, ADD, READ_BYTE, WRITE_BYTE, READ_PAIR, WRITE_PAIR = range(1, 8)
SIZES = {READ: 4, WRITE: 4, ADD: 4, READ_BYTE: 1, WRITE_BYTE: 1, READ_PAIR: 8, WRITE_PAIR: 8}
READS = {READ, READ_BYTE, READ_PAIR}
SYNC_WARP, SYNC_BLOCK = 1, 2
BLOCKS, THREADS, STEPS = 3, 64, 6
RACE = [("race", "error")]


def is_race(first, second, meetings, in_shared):
    (step, one, action, offset), (later_step, other, later_action, later_offset) = first, second
    actions, between = {action, later_action}, meetings[step:later_step]
    overlap = offset < later_offset + SIZES[later_action] and later_offset < offset + SIZES[action]
    if one == other or not overlap or actions <= READS or actions == {ADD}:
        return False
    if one // THREADS != other // THREADS:
        return not in_shared
    return SYNC_BLOCK not in between and not (one // 32 == other // 32 and SYNC_WARP in between)


@pytest.mark.parametrize("in_shared", [False, True])
def test_finds_a_race_exactly_when_there_is_one(in_shared):
    rng, verdicts = random.Random(in_shared), []
    for _ in range(600):
        threads = rng.sample([0, 1, 31, 32, 33, 64, 65, 96, 128, 191], rng.randint(2, 5))
        actions = rng.choice([[READ, READ, WRITE], [READ, ADD, ADD, WRITE], [*SIZES, *READS]])
        slots = rng.sample(list(itertools.product(range(STEPS), threads)), rng.randint(2, 7))
        moves = [(*slot, a := rng.choice(actions), rng.randrange(0, 8, SIZES[a])) for slot in sorted(slots)]
        meetings = [rng.randrange(3) for _ in range(STEPS)]
        script = ints((BLOCKS * THREADS, STEPS, 2))
        for value, (step, thread, action, offset) in enumerate(moves, 1):
            script[thread, step] = action, value << 8 | offset
        arguments = script, np.int32(meetings), STEPS, ints(16), int(in_shared), ints(BLOCKS * THREADS)
        outcome = launch(built(), "scripted", BLOCKS, THREADS, *arguments)
        verdicts.append(any(is_race(*pair, meetings, in_shared) for pair in itertools.combinations(moves, 2)))
        assert kinds(outcome) == RACE * verdicts[-1], (moves, meetings)
    assert 50 < sum(verdicts) < 550


@pytest.mark.parametrize("reads", [0, 3000, 20_000])
def test_a_read_is_remembered_however_many_follow_it(reads):
    (found,) = launch(built(debug=True), "many_reads_then_a_write", 1, 64, ints(64), reads).findings
    assert found.message == (
        "race on shared memory table[63]: "
        "written by thread (63,0,0) and read by thread (0,0,0), with no barrier between"
    )
    assert [site.line for site in found.sites] == [line_of("table[63] = sum"), line_of("? table[63]")]


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize(("fence", "expected"), [(0, RACE), (1, RACE), (2, [])])
def test_a_flag_needs_a_fence_that_reaches_the_reader(debug, fence, expected):
    data = ints(9)
    outcome = launch(built(debug), "hand_over", 9, 1, data, ints(1), fence)
    assert (kinds(outcome), data.tolist()) == (expected, [7] * 9)


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("fences", [(1, 1), (0, 1), (1, 0), (0, 0)])
def test_a_lock_needs_a_fence_on_each_side(debug, fences):
    total = ints(1)
    outcome = launch(built(debug), "locked", 2, 40, total, ints(1), *fences)
    assert ([kind for kind in kinds(outcome) if kind[1] == "error"], total[0]) == (RACE * (0 in fences), 80)
    assert 0 in fences or not outcome.findings


def test_a_lock_that_is_never_released_times_out_on_its_line():
    (found,) = launch(built(), "locked", 2, 40, ints(1), ints(1) + 1, 1, 1, instructions=1 << 40).findings
    assert (found.kind, found.line) == ("timeout", line_of("atomicCAS(lock"))
    assert "never comes" in found.message


def test_a_wait_that_gives_up_is_no_deadlock():
    out = ints(40)
    assert launch(built(), "patient", 1, 40, ints(1), out).findings == ()
    assert set(out) == {20_000}


def test_comparing_volatile_values_does_not_make_them_flags():
    assert RACE[0] in kinds(launch(built(), "volatile_maximum", 1, 128, ints(1)))


def test_a_block_that_works_while_it_waits_lets_a_later_one_start():
    assert launch(built(), "busy_waiting", 2, 1, ints(1), ints(1)).findings == ()
