"""Decides whether two accesses that no barrier orders are a race, and words it."""

import ctypes
from typing import NamedTuple

from grader.backends.emulator.checks import shadow
from grader.backends.emulator.checks.handovers import Handovers, Moment
from grader.backends.emulator.explain.scene import Scene
from grader.backends.emulator.native import LANES, lanes
from grader.backends.emulator.runtime.state import Space, Strength, Warp
from grader.findings import Severity

_VOLATILE = {Strength.VOLATILE, Strength.POLL, Strength.FLAG}
_ATOMIC = {Strength.BLOCK_ATOMIC, Strength.ATOMIC, Strength.SETTLING}


class _Side(NamedTuple):
    block: int
    thread: int
    time: int
    place: int
    strength: Strength
    writes: bool

    @classmethod
    def of(cls, stamp: int, block: int) -> "_Side":
        place = stamp >> shadow.PLACE_SHIFT & (shadow.PLACES - 1)
        strength = Strength(shadow.strength_of(stamp))
        return cls(
            block,
            stamp & shadow.THREAD,
            stamp >> shadow.TIME_SHIFT,
            place,
            strength,
            bool(stamp & shadow.WRITE),
        )

    @property
    def verb(self) -> str:
        if self.strength in _ATOMIC:
            return "updated atomically" if self.writes else "read atomically"
        return "written" if self.writes else "read"


class _Verdict(NamedTuple):
    lack: str
    hint: str
    severity: Severity = "error"


class Conflicts:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._handovers = Handovers()

    def _now(self, warp: Warp) -> Moment:
        block = warp.block
        return Moment(block.index, warp.index, self._scene.launch.time, block.barrier_time)

    def on_fence(self, warp: Warp, device_wide: int, *_: int) -> None:
        self._handovers.fence(self._now(warp), bool(device_wide))

    def on_signal(self, warp: Warp, acquires: int, publishes: int, changed: int) -> None:
        access, now = self._scene.launch.access, self._now(warp)
        region, site = access.region, access.site
        start, offsets = (
            region.start + access.origin,
            (ctypes.c_int32 * LANES).from_address(access.offsets.address),
        )
        touched = {start + offsets[lane] for lane in lanes(access.mask)}
        device_wide = region.space == Space.GLOBAL and site.strength != Strength.BLOCK_ATOMIC
        if acquires:
            self._handovers.acquire(now, touched, device_wide)
        if publishes:
            self._handovers.publish(now, touched, device_wide)
        if changed and site.swaps:
            found = (
                (lane, ctypes.string_at(access.data.address + lane * site.width, site.width))
                for lane in lanes(changed)
            )
            self._handovers.take_lock(now, {(start + offsets[lane], value) for lane, value in found})

    def on_conflict(self, warp: Warp, earlier: int, later: int, earlier_block: int) -> bool:
        """Whether it is a race."""
        first, second, now = (
            _Side.of(earlier, earlier_block),
            _Side.of(later, warp.block.index),
            self._now(warp),
        )
        then = Moment(first.block, first.thread // LANES, first.time)
        if not self._handovers.orders(then, now):
            verdict = _judge(first, second, bool(self._scene.launch.has_fences), self._updates(first, second))
            self._report(warp, first, second, verdict)
        elif self._handovers.lacks_entry_fence(then, now):
            hint = (
                "Taking a lock does not by itself make the last holder's writes visible. What must follow it?"
            )
            self._report(warp, first, second, _Verdict("under a lock that is taken without a fence", hint))
        else:
            return False
        return True

    def _updates(self, first: _Side, second: _Side) -> bool:
        """Whether it looks like `x += y` by several threads: on one line, and the writer has read it too."""
        access = self._scene.launch.access
        if first.place != second.place or not second.writes:
            return False
        offsets = [access.offsets[lane] for lane in lanes(access.mask)]
        read = access.region.reads[access.conflict_offset >> access.region.cell_shift]
        last_read = _Side.of(read, second.block)
        is_shared_target = first.writes or offsets.count(access.conflict_offset - access.origin) > 1
        return last_read.place == second.place and not last_read.writes and is_shared_target

    def _report(self, warp: Warp, first: _Side, second: _Side, verdict: _Verdict) -> None:
        scene, access = self._scene, self._scene.launch.access
        array = scene.array(warp, access.region, access.conflict_offset, access.site.width)
        lines = scene.program.places.all
        writer, other = sorted(
            (first, second), key=lambda side: (not side.writes, lines[side.place].line or 0)
        )
        notes = [f"{side.verb} by {scene.thread(side.thread)}" for side in (writer, other)]
        if writer.block != other.block:
            notes = [
                f"{note} of {scene.block(side.block)}"
                for note, side in zip(notes, (writer, other), strict=True)
            ]
        notes[1] += f", {verdict.lack}"
        space = "shared" if access.region.space == Space.SHARED else "global"
        message = f"race on {space} memory {array.element(access.conflict_offset)}: {notes[0]} and {notes[1]}"
        topic = f"{array.title} and line {lines[other.place].line}"
        sites = [(writer.place, notes[0]), (other.place, notes[1])]
        scene.report("race", writer.place, message, verdict.hint, topic, verdict.severity, sites)


def _judge(first: _Side, second: _Side, has_fences: bool, updates: bool) -> _Verdict:
    strengths = {first.strength, second.strength}
    in_one_warp = first.block == second.block and first.thread // LANES == second.thread // LANES
    if in_one_warp and strengths & _VOLATILE and not strengths & _ATOMIC:
        hint = "Since Volta the threads of a warp need not run in step. Where would __syncwarp() belong?"
        return _Verdict("in one warp, with only volatile to order them", hint, "warning")
    if strengths == {Strength.PEEK, Strength.SETTLING}:
        hint = "The plain read may see an old value. That is harmless only if the atomic has the last word."
        return _Verdict("with nothing to order them", hint, "warning")
    if strengths <= _ATOMIC:
        return _Verdict(
            "but one atomic covers only its own block", "Which scope do threads of two blocks need?"
        )
    lack = (
        "with no barrier between" if first.block == second.block else "with nothing to order the two blocks"
    )
    if updates:
        hint = "Several threads update this element, and no barrier can help. What makes an update atomic?"
        return _Verdict(lack if first.block != second.block else "at the same time", hint)
    if first.block != second.block:
        hint = "Blocks run in any order, and a barrier covers only one. Can two blocks use the same element?"
        if has_fences:
            hint = "Between blocks, __threadfence() must come after the data and before the flag or unlock."
        return _Verdict(lack, hint)
    if first.writes and second.writes:
        hint = "Which value should remain? Should each thread have its own element, or use an atomic?"
    elif first.place == second.place:
        hint = "Can one thread overwrite this element while another still needs the old value?"
    else:
        hint = (
            "Can a thread reach one line while another is still at the other, if only in a loop's next turn?"
        )
    return _Verdict(lack, hint)
