"""Findings about where threads go: barriers, warp masks, endless loops and traps."""

from collections.abc import Callable

from grader.backends.emulator.addresses import DEEPEST_CALL
from grader.backends.emulator.explain.scene import Scene
from grader.backends.emulator.native import LANES, lanes, lowest
from grader.backends.emulator.runtime.events import Event
from grader.backends.emulator.runtime.state import ALL_LANES, Warp
from grader.findings import Severity


def early_exit(scene: Scene, warp: Warp, place: int, arrived: int, _: int) -> None:
    if any(found.topic == "different barriers" for found in scene.findings.values()):
        return
    threads = scene.launch.threads
    message = (
        f"{threads - arrived} of the {threads} threads of {scene.block(warp.block.index)} "
        "ended without reaching this barrier"
    )
    hint = "GPUs let the others pass, but CUDA does not promise it. Did those threads still have work to do?"
    scene.report("barrier-divergence", place, message, hint, "early exit", "warning")


def split_barrier(scene: Scene, warp: Warp, place: int, lane: int, rival: int) -> None:
    """Hardware counts whole warps whichever barrier they are at, so only a split warp is an error."""
    places = scene.program.places.all
    sides = [divmod(rival, 1 << 32), (place, LANES * warp.index + lane)]
    (first, one), (second, other) = sorted(sides, key=lambda side: places[side[0]].line or 0)
    message = (
        f"{scene.thread(one)} of {scene.block(warp.block.index)} waits at this __syncthreads() "
        f"while {scene.thread(other)} waits at another, on line {places[second].line}"
    )
    hint = "All threads of a block must reach the same barrier. Does a condition or a loop bound differ?"
    sites = [(at, f"{scene.thread(who)} waits here") for at, who in ((first, one), (second, other))]
    severity: Severity = "error" if one // LANES == other // LANES else "warning"
    scene.report("barrier-divergence", first, message, hint, "different barriers", severity, sites)


def outside_mask(scene: Scene, warp: Warp, place: int, lane: int, mask: int) -> None:
    message = f"{scene.who(warp, lane)} is lane {lane}, which its mask {mask & ALL_LANES:#010x} leaves out"
    hint = "The mask must name exactly the lanes that make this call."
    scene.report("barrier-divergence", place, message, hint, "lane outside mask")


def absent_lanes(scene: Scene, warp: Warp, place: int, lane: int, absent: int) -> None:
    missing = lowest(absent)
    message = (
        f"{scene.who(warp, lane)} waits for the lanes of mask {warp.wanted[lane] & ALL_LANES:#010x}, "
        f"but lane {missing} never makes this call"
    )
    hint = "Every lane in the mask must make the call. Is it inside a branch that only some of them take?"
    sites = [(place, f"lane {lane} waits here"), (warp.places[missing], f"lane {missing} waits here")]
    scene.report("barrier-divergence", place, message, hint, "absent lanes", sites=sites)


def idle_source(scene: Scene, warp: Warp, place: int, lane: int, source: int) -> None:
    message = f"{scene.who(warp, lane)} shuffled an undefined value from lane {source}, which takes no part"
    hint = "What happens in a warp that is not full, or when some of its threads have returned?"
    scene.report("uninitialized-read", place, message, hint, "shuffle", "warning")


def deadlock(scene: Scene, warp: Warp, *_: int) -> None:
    block = warp.block
    waiting: dict[int, int] = {}
    for index in lanes(block.live_warps):
        each = block.warps + index
        for lane in lanes(each.waiting):
            waiting.setdefault(each.places[lane], LANES * index + lane)
    message = f"deadlock: the threads of {scene.block(block.index)} wait at barriers that can never fill"
    sites = [(place, f"{scene.thread(thread)} waits here") for place, thread in waiting.items()]
    hint = "Do all threads use the same barriers, in the same order and with the same counts?"
    scene.report("barrier-divergence", next(iter(waiting), 0), message, hint, "deadlock", sites=sites)
    scene.launch.stopped = True


def stack_overflow(scene: Scene, warp: Warp, place: int, mask: int, _: int) -> None:
    message = f"{scene.who(warp, lowest(mask))} overflowed its stack, {DEEPEST_CALL} calls deep"
    scene.stop("crash", place, message, "Does the recursion always reach its base case?", "stack")


def trap(scene: Scene, warp: Warp, place: int, mask: int, _: int) -> None:
    hint = (
        "The compiler also puts a trap where it can prove that code is undefined, such as a null dereference."
    )
    scene.stop(
        "crash", place, f"{scene.who(warp, lowest(mask))} stopped the kernel with a trap", hint, "trap"
    )


def unsupported(scene: Scene, warp: Warp, place: int, mask: int, index: int) -> None:
    what = scene.layout.unsupported[index]
    scene.stop("unsupported", place, f"the emulator does not support {what}", topic=what)


def bad_call(scene: Scene, place: int, address: int) -> None:
    what = "a pointer that is not to a device function of this type" if address else "a null function pointer"
    hint = "A function's address that was taken in host code means nothing on the device."
    scene.stop("crash", place, f"a thread called {what}", hint, "function pointer")


def timeout(scene: Scene) -> None:
    launch = scene.launch
    if launch.spun:
        message = "threads wait in this loop for a value that never comes"
        hint = "Which thread should change it? Can that thread get there while these wait?"
    else:
        message = f"the kernel had not ended after {launch.budget:,} warp instructions"
        is_loop = launch.loop_place and not launch.finished
        message += (
            ", and was still in this loop"
            if is_loop
            else f", with {launch.finished:,} of {launch.blocks:,} blocks done"
        )
        hint = (
            "Does every thread's loop variable move towards its bound?"
            if is_loop
            else "Is there more work than the task needs?"
        )
    scene.stop("timeout", launch.loop_place, message, hint)


EVENTS: dict[Event, Callable[..., None]] = {
    Event.EARLY_EXIT: early_exit,
    Event.SPLIT_BARRIER: split_barrier,
    Event.OUTSIDE_MASK: outside_mask,
    Event.ABSENT_LANES: absent_lanes,
    Event.IDLE_SOURCE: idle_source,
    Event.DEADLOCK: deadlock,
    Event.STACK_OVERFLOW: stack_overflow,
    Event.TRAP: trap,
    Event.UNSUPPORTED: unsupported,
}
