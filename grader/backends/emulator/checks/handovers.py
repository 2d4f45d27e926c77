"""Order that comes from a fence and a flag, or from a lock. These are rare enough for plain Python.

A fence makes a fact: what its warp has done so far, and its block before the last barrier. A strong write
after the fence leaves the fact at its address, and a strong read of that address picks it up. Knowledge is a
graph of such facts, which is searched only when two accesses conflict.
"""

import heapq
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

_REMEMBERED_PROOFS = 32


class Moment(NamedTuple):
    block: int
    warp: int
    time: int
    barrier_time: int = 0


@dataclass(eq=False, slots=True)
class Knowledge:
    time: int
    sources: "tuple[Knowledge, ...]"
    fact: Moment | None = None
    proven: tuple[Moment, ...] = ()
    """The last accesses found from here, which spares the next holder of a lock the same search."""

    def __lt__(self, other: "Knowledge") -> bool:
        return self.time > other.time


def _join(time: int, *parts: Knowledge | None) -> Knowledge | None:
    sources = tuple(dict.fromkeys(part for part in parts if part))
    return Knowledge(time, sources) if len(sources) > 1 else next(iter(sources), None)


class _Search:
    """Gathers facts from the newest backwards, and no further back than has been asked."""

    def __init__(self, root: Knowledge) -> None:
        self._root = root
        self._frontier = [root]
        self._seen = {root}
        self._until: dict[tuple[int, int | None], int] = defaultdict(int)

    def covers(self, access: Moment) -> bool:
        until, frontier = self._until, self._frontier
        while access.time >= max(until[access.block, access.warp], until[access.block, None]):
            if not frontier or frontier[0].time <= access.time:
                return False
            known = heapq.heappop(frontier)
            if fact := known.fact:
                until[fact.block, fact.warp] = max(until[fact.block, fact.warp], fact.time)
                until[fact.block, None] = max(until[fact.block, None], fact.barrier_time)
            for block, warp, time, _ in known.proven:
                until[block, warp] = max(until[block, warp], time + 1)
            for source in known.sources:
                if source not in self._seen:
                    self._seen.add(source)
                    heapq.heappush(frontier, source)
        self._root.proven = (access, *self._root.proven[:_REMEMBERED_PROOFS])
        return True


@dataclass
class _Ledger:
    """What the warps of one block hold. At a barrier they share it."""

    common: Knowledge | None = None
    own: dict[int, Knowledge | None] = field(default_factory=dict)
    barrier_time: int = 0

    def held(self, now: Moment) -> tuple[Knowledge | None, Knowledge | None]:
        if now.barrier_time != self.barrier_time:
            self.common = _join(now.barrier_time, self.common, *self.own.values())
            self.own, self.barrier_time = {}, now.barrier_time
        return self.own.get(now.warp), self.common

    def add(self, now: Moment, *news: Knowledge | None) -> None:
        own, _ = self.held(now)
        self.own[now.warp] = _join(now.time, own, *news)


@dataclass
class _Hold:
    """A successful compare-and-swap, and the first fences after it."""

    locks: set[tuple[int, bytes]]
    """Each address, with the value that meant "free"."""
    time: int
    block_fence: float = float("inf")
    device_fence: float = float("inf")


class Handovers:
    def __init__(self) -> None:
        self._acquired: dict[int, _Ledger] = defaultdict(_Ledger)
        self._fenced: dict[tuple[int, bool], _Ledger] = defaultdict(_Ledger)
        self._left: dict[tuple[int, int | None], Knowledge | None] = {}
        """By address, and by the block that may pick it up, or None for any."""
        self._holds: dict[tuple[int, int], list[_Hold]] = defaultdict(list)
        self._search = lru_cache(maxsize=64)(_Search)

    def fence(self, now: Moment, device_wide: bool) -> None:
        sources = tuple(known for known in self._acquired[now.block].held(now) if known)
        self._fenced[now.block, device_wide].add(now, Knowledge(now.time, sources, now))
        for hold in reversed(self._holds.get((now.block, now.warp), ())):
            if (hold.device_fence if device_wide else hold.block_fence) < now.time:
                break
            # A lock that one thread takes for its whole block is followed by a barrier instead.
            time = hold.time if now.barrier_time > hold.time else now.time
            hold.block_fence = min(hold.block_fence, time)
            if device_wide:
                hold.device_fence = time

    def acquire(self, now: Moment, addresses: set[int], device_wide: bool) -> None:
        audiences = (now.block, None) if device_wide else (now.block,)
        self._acquired[now.block].add(now, *(self._left.get((a, to)) for a in addresses for to in audiences))

    def publish(self, now: Moment, addresses: set[int], device_wide: bool) -> None:
        for_all = self._fenced[now.block, True].held(now)
        news = {now.block: (*for_all, *self._fenced[now.block, False].held(now))} | (
            {None: for_all} if device_wide else {}
        )
        for address in addresses:
            for audience, known in news.items():
                self._left[address, audience] = _join(now.time, self._left.get((address, audience)), *known)

    def take_lock(self, now: Moment, locks: set[tuple[int, bytes]]) -> None:
        self._holds[now.block, now.warp].append(_Hold(locks, now.time))

    def orders(self, earlier: Moment, now: Moment) -> bool:
        held = self._acquired[now.block].held(now) if now.block in self._acquired else ()
        return any(self._search(known).covers(earlier) for known in held if known)

    def lacks_entry_fence(self, earlier: Moment, now: Moment) -> bool:
        """Whether both accesses are under one lock, and either has no fence between the lock and itself.

        Either, because on hardware the other thread may be the one that comes second.
        """
        first, second = self._last_hold(earlier), self._last_hold(now)
        if not first or not second or first is second or first.locks.isdisjoint(second.locks):
            return False
        pairs = [(first, earlier), (second, now)] if now.barrier_time < second.time else [(first, earlier)]
        in_one_block = earlier.block == now.block
        return any((hold.block_fence if in_one_block else hold.device_fence) > at.time for hold, at in pairs)

    def _last_hold(self, access: Moment) -> _Hold | None:
        holds = self._holds.get((access.block, access.warp), [])
        count = bisect_right(holds, access.time, key=lambda hold: hold.time)
        return holds[count - 1] if count else None
