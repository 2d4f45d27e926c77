"""Allocations, what is said of a bad access, and the functions that the driver supplies."""

import mmap

import numpy as np
import pytest

from grader.backends.emulator import Device, addresses
from grader.backends.emulator.explain.names import source_name
from tests.emulator.support import assembled, built, ints, kinds, launch, line_of, place


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape) + 1


def message(outcome):
    (found,) = outcome.findings
    return found.message.removeprefix("thread (0,0,0) of block (0,0,0) ")


@pytest.mark.parametrize(("lucky", "stand_in"), [(False, np.nan), (True, 0)])
def test_an_overrun_is_named_and_execution_goes_on(lucky, stand_in):
    device, to = Device(lucky=lucky), floats(4)
    outcome = launch(built(), "copy", 1, 4, place(device, floats(2, 3), "A"), to, 4, device=device)
    assert message(outcome) == "thread (2,0,0) of block (0,0,0) read A[6], but A has 6 elements (2 x 3)"
    np.testing.assert_array_equal(to, [5, 6, stand_in, stand_in])


@pytest.mark.parametrize(
    ("debug", "element", "extent"), [(False, "tile[32]", ""), (True, "tile[4][0]", " (4 x 8)")]
)
def test_an_overrun_never_lands_in_the_next_shared_array(debug, element, extent):
    out = ints(32)
    outcome = launch(built(debug), "tile_overrun", 1, 32, out, 1)
    assert message(outcome).endswith(f"wrote {element}, but tile has 32 elements{extent}")
    assert (outcome.findings[0].line, set(out)) == (line_of("tile[row"), {3})


def test_an_unnamed_allocation_takes_its_parameters_name():
    said = [
        message(launch(built(debug), "wrapping_index", 1, 2, floats(2), floats(2))) for debug in (False, True)
    ]
    assert said == [
        "read element 4294967295 of the array passed as argument 1, but it has 2 elements",
        "read from[4294967295], but from has 2 elements",
    ]


def test_pointers_to_no_allocation():
    device, on_the_hosts_stack = Device(), 0x7FFC_0000_0000
    freed = place(device, floats(4), "old")
    device.free(freed)
    said = [
        message(launch(built(), "copy", 1, 1, it, floats(1), 0, device=device))
        for it in (freed, 0, on_the_hosts_stack)
    ]
    assert said[:2] == ["read old after it was freed", "read through a null pointer"]
    assert "host pointer" in said[2]


@pytest.mark.parametrize(
    "access", ["ld.v2.u64 {%rd3, %rd4}, [%rd2]", "st.u8 [%rd2], 1", "atom.add.u32 %r2, [%rd2+-4], 1"]
)
def test_no_address_reaches_outside_the_emulated_memory(access):
    rng, host = np.random.default_rng(0), ints(64)
    program = assembled(
        f""".shared .b8 some[40]; .local .b8 own[24]; mov.u32 %r3, some; mov.u64 %rd5, own;
        mad.wide.u32 %rd2, %r1, 8, %rd1; ld.global.u64 %rd2, [%rd2+256]; {access};"""
    )
    device = Device()
    bystander = place(device, ints(8))
    starts = [
        0,
        host.ctypes.data,
        addresses.PARAMETERS,
        addresses.LOCAL_WINDOW + (1 << 23),
        bystander.address + 48,
    ]
    starts += [addresses.SHARED_WINDOW + addresses.shared_address(0), addresses.GLOBAL_BASE, -(1 << 63)]
    for _ in range(60):
        steps = rng.integers(0, 4, 64) << rng.choice([2, 4, 5, 23, 24, 31, 32, 36, 43, 61], 64)
        pointers = np.int64(rng.choice(rng.choice(starts, 2), 64)) + steps * rng.choice([1, -(1 << 4)], 64)
        pointers[(pointers >= bystander.address - 16) & (pointers < bystander.address + 48)] = 0
        data = np.concatenate([ints(64), pointers.view(np.int32)])
        assert ("out-of-bounds", "error") in kinds(launch(program, "k", 1, 64, data, device=device))
    assert not host.any() and not bystander.bytes.any()


def test_unset_state_travels_with_a_copy():
    device = Device()
    source, target, out = device.allocate(16), device.allocate(16, "y", "float32"), floats(4)
    source.bytes[:8] = floats(2).view(np.uint8)
    source.mark_set(0, 8)
    device.copy(target, 0, source, 0, 16)
    assert target.is_set(4, 8).tolist() == [True] * 4 + [False] * 4
    outcome = launch(built(), "copy", 1, 4, target, out, 0, device=device)
    assert message(outcome).endswith("read y[2], which nothing had written")
    np.testing.assert_array_equal(out, [1, 2, np.nan, np.nan])


def test_a_shared_buffer_is_written_in_place():
    device, buffer = Device(), mmap.mmap(-1, 4096)
    address = device.next_address()
    allocation = device.allocate(4096, buffer=buffer)
    launch(built(), "copy", 1, 2, floats(2), allocation, 0, device=device)
    assert np.frombuffer(buffer, np.float32, 2).tolist() == [1, 2]
    assert (device.find(address + 4095), device.find(address + 4096)) == (allocation, None)


def test_addresses_are_used_again_only_when_none_are_left():
    device, seen = Device(), []
    for _ in range(addresses.GLOBAL_SLOTS + 1):
        seen.append((allocation := device.allocate(1)).address)
        device.free(allocation)
    assert (len(set(seen)), seen[-1]) == (addresses.GLOBAL_SLOTS, seen[0])


def test_each_device_has_its_own_variables():
    first, second, out = Device(), Device(), ints(1)
    first.variable(built(), "weights").bytes.view(np.int32)[0] = 10
    results = []
    for device in (first, first, second):
        out[0] = 0
        launch(built(), "variables", 1, 1, out, device=device)
        results.append(out[0])
    assert results == [410, 420, 41]


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZZ5tiledPKfS0_PfiiiE2As", "As"),
        ("_ZZ1kvE5tile2_0", "tile2"),
        ("_ZN6tables7weightsE", "weights"),
        ("_ZZ1kILi16EEvPfE12partial_sums", "partial_sums"),
        ("_ZZ1kvE3s1d", "s1d"),
        ("s", "s"),
    ],
)
def test_source_names(symbol, name):
    assert source_name(symbol) == name


def test_printf():
    line = "{}| 2.50|ab  |z|10000000000|  7|1|1.000000e+03|100%\n"
    assert launch(built(), "prints", 1, 2, 1).printed.decode() == line.format(0) + line.format(-1)


def test_a_flood_of_printf_is_cut_off():
    outcome = launch(built(), "prints", 1, 32, 1 << 30, instructions=1 << 30)
    assert (outcome.finished, kinds(outcome), len(outcome.printed)) == (False, [("limit", "error")], 1 << 20)


def test_assert():
    assert launch(built(), "asserts", 1, 8, 8).finished
    outcome = launch(built(), "asserts", 1, 8, 5)
    assert message(outcome) == "assert(threadIdx.x < limit) failed in thread (5,0,0) of block (0,0,0)"
    assert not outcome.finished


def test_device_malloc_is_checked_too():
    out = ints(40)
    assert launch(built(), "heap", 1, 40, out, 4).findings == ()
    assert out.tolist() == list(range(3, 43))
    assert kinds(launch(built(), "heap", 1, 40, out, 3)) == [("out-of-bounds", "error")]
