"""Everything that a launch keeps in memory, shared between routines, compiled kernels and Python."""

from __future__ import annotations

from enum import IntEnum

from grader.backends.emulator.addresses import SHARED_SLOTS
from grader.backends.emulator.native import LANES, Bytes, Longs, Record, Words

ALL_LANES = (1 << LANES) - 1
FAR = 1 << 62
TALLIES = 5
"""The fields of `ThreadPeaks`."""
BARRIERS = 16
SEGMENT_BITS = 18
ELSEWHERE = -1
"""From a segment whose lanes a routine has moved."""
ROW = 4 * LANES
"""The bytes of one 32-bit register."""


class Space(IntEnum):
    GLOBAL = 0
    SHARED = 1
    LOCAL = 2
    CONSTANT = 3
    PARAMETER = 4


class Operation(IntEnum):
    LOAD = 0
    STORE = 1
    ATOMIC = 2


class Strength(IntEnum):
    """How an access takes part in synchronisation."""

    PLAIN = 0
    PEEK = 1
    """A plain load whose value is compared."""
    VOLATILE = 2
    POLL = 3
    """A volatile load whose value is compared, or the first guess of a compare-and-swap loop."""
    FLAG = 4
    """A volatile store after a fence."""
    BLOCK_ATOMIC = 5
    ATOMIC = 6
    SETTLING = 7
    """An atomic that code commonly skips when a peek shows that it would change nothing, such as max."""


class Region(Record):
    """An allocation, a shared array, a local variable or the kernel's parameters."""

    start: int
    """Its generic address."""
    size: int
    space: int
    data: Bytes
    readable: int
    """The bytes of `data`, with any padding."""
    flags: Bytes
    """One for each byte that has been set."""
    unset: int
    element: int
    """The bytes of one element, or 0 if unknown."""
    stride: int
    """In local memory, the bytes from one lane's copy to the next."""
    first: int
    """In local memory, where this variable lies among those of its call."""
    # The fields from here on last for one launch.
    enlisted: int
    next: Region
    loads: int
    stores: int
    profile: Words
    profile_element: int
    most_loads: int
    most_loads_by_a_block: int
    writes: Longs
    reads: Longs
    others: Longs
    co_writers: Words
    cell_shift: int
    written_from: int
    written_to: int
    read_from: int
    read_to: int
    published: int


class Pattern(Record):
    """The shape of a warp's addresses, apart from where they start. A kernel uses few, over and over."""

    key: int
    """The mask of lanes, and above it the bytes of the access."""
    low: int
    high: int
    bits: int
    """Every bit that is set in any delta."""
    logged: int
    distinct: int
    """Lanes that between them have every address."""
    compact: int
    """Whether each eight lanes stay within eight words, as `group_offsets` and `picks` then describe."""
    group_offsets: Words = Words.inline(4)
    deltas: Words = Words.inline(LANES)
    """From the address of the first active lane; 0 for idle lanes."""
    picks: Words = Words.inline(LANES)
    costs: Bytes = Bytes.inline(64)
    """One more than the sectors, then than the bank conflicts, by the first address modulo 32."""


class Site(Record):
    """A memory instruction."""

    pattern: Pattern
    next: Site
    """A later load of the same size from the same register, which is carried out along with this one."""
    data_offset: int
    """From the data of the first load in that chain."""
    offset: int
    size: int
    place: int
    """A source line, as an index into `Places`; 0 stands for the line that called this function."""
    operation: int
    width: int
    components: int
    strength: int
    compared: int
    returned: int
    """Whether the value becomes the function's result, so that the caller may compare it."""
    only_moved: int
    """Whether the value only goes into a parameter or a fixed local variable, or is a library's own."""
    number: int
    """Counts a function's volatile and atomic sites."""
    combine: int
    """The machine code of an atomic's arithmetic."""
    swaps: int
    blind: int
    """An atomic that ignores the old value."""
    unsets: int
    """A store that leaves its target unset."""
    uncounted: int
    unpriced: int
    """Hardware chooses the requests, so sectors and bank conflicts are unknown."""


class Access(Record):
    """The request that is being carried out: lane i touches `origin + offsets[i]` of `region`."""

    launch: Launch
    warp: Warp
    site: Site
    place: int
    data: Bytes
    """One row of 32 lanes for each component. An atomic has its result in the first and operands after."""
    region: Region
    pattern: Pattern
    origin: int
    offsets: Words
    mask: int
    part: int
    """0 for a whole request. The parts of one that touches several regions count from 1."""
    conflict_offset: int
    addresses: Longs = Longs.inline(LANES)
    deltas: Words = Words.inline(LANES)


class Item(Record):
    """An amount to add to a column of `Counts`."""

    place: int
    column: int
    amount: int
    per_thread: int


class Bill(Record):
    """What is known beforehand of a run of instructions."""

    instructions: int
    flops: int
    items: Item
    count: int


class Save(Record):
    """A register's new value, which goes to its slot in the frame for the lanes that ran."""

    source: int
    in_frame: int
    """Whether `source` is an offset in the frame, and not in scratch memory."""
    target: int
    bits: int


class Segment(Record):
    """Straight-line code. Running it gives the lanes that go to `target`, or ELSEWHERE."""

    has_code: int
    bill: Bill
    saves: Save
    save_count: int
    target: int
    following: int
    place: int
    """That of the branch or the loop. Negative for a branch that is not in the source."""
    is_latch: int
    is_urgent: int
    """Whether the following segment must run before any other lanes do."""


class Function(Record):
    code: int
    segments: Segment
    pointer: int
    """Its value as a function pointer in device code."""
    frame_bytes: int
    local_bytes: int
    local_starts: Longs
    """Where each local variable starts, and then where the last one ends."""
    local_variables: int
    spare: Frame


class Frame(Record):
    """One call by some lanes of a warp. Its registers follow it in memory."""

    function: Function
    caller: Frame
    resume: int
    results: int
    """Where the caller expects them."""
    depth: int
    rank: int
    """Added to a segment's number to order lanes: deeper calls run first."""
    place: int
    compared: int
    members: int
    local: Region
    """All local memory, followed by a region for each variable in it."""
    spare: Frame
    registers: Bytes = Bytes.inline(0)


class Copy(Record):
    """An asynchronous copy that nobody has waited for yet."""

    next: Copy
    site: Site
    place: int
    mask: int
    groups: Words = Words.inline(LANES)
    targets: Words = Words.inline(LANES)
    data: Words = Words.inline(4 * LANES)


class Warp(Record):
    launch: Launch
    block: Block
    frame: Frame
    """That of the lanes which are running."""
    index: int
    present: int
    live: int
    waiting: int
    """Lanes at a block barrier."""
    parked: int
    """Lanes at a warp-level instruction, waiting for the others in its mask."""
    released: int
    """Lanes that have been waited for, and must read `exchange` before anything else runs."""
    yielded: int
    group: int
    """The lanes that take part in the current warp-level instruction."""
    spinning: int
    synced: int
    """The time at which all its lanes last met."""
    barrier: int
    passes: int
    """Whether it only arrives at that barrier, without waiting."""
    checked_in: int
    votes: int
    voters: int
    copies: Copy
    common_tallies: Longs = Longs.inline(TALLIES)
    keys: Words = Words.inline(LANES)
    """Where each lane goes on: its frame's rank plus a segment's number."""
    frames: Longs = Longs.inline(LANES)
    thread_index: Words = Words.inline(3 * LANES)
    tallies: Longs = Longs.inline(TALLIES * LANES)
    wanted: Words = Words.inline(LANES)
    meetings: Words = Words.inline(LANES)
    places: Words = Words.inline(LANES)
    """Of the barrier or warp-level instruction at which each lane last stopped."""
    exchange: Words = Words.inline(4 * LANES)
    committed: Words = Words.inline(LANES)
    polls: Longs = Longs.inline(16)
    warps_met: Words = Words.inline(LANES)
    """What another warp did before this time is ordered before this one, by a barrier for some warps."""
    lanes_met: Words = Words.inline(LANES * LANES)
    """Likewise for each lane and each other lane."""


class Barrier(Record):
    warps: int
    sleepers: int
    expected: int
    place: int
    thread: int
    votes: int
    voters: int
    clock: Words = Words.inline(LANES)


class Block(Record):
    launch: Launch
    next: Block
    index: int
    warps: Warp
    live_warps: int
    barriers: Barrier
    open_barriers: int
    born: int
    resumed: int
    barrier_time: int
    fenced: int
    spun: int
    changes_seen: int
    fruitless_turns: int
    fingerprint: int
    stuck_at: int
    """The launch's count of changes when the block was last seen to repeat itself exactly."""
    coordinates: Longs = Longs.inline(3)
    shared: Longs = Longs.inline(SHARED_SLOTS)


class LoggedRead(Record):
    region: Region
    pattern: Pattern
    origin: int
    stamp: int


class Launch(Record):
    python: int
    """The machine code through which routines raise an `Event`."""
    kernel: Function
    access: Access
    regions: Longs
    nowhere: Region
    parameters: Region
    patterns: Pattern
    scratch: Bytes
    counts: Longs
    shared_sizes: Longs
    shared_arrays: int
    dynamic_shared_bytes: int
    shared_bytes: int
    threads: int
    warps: int
    blocks: int
    lucky: int
    filler: int
    """The byte that unset registers and invalid reads hold."""
    profiling: int
    has_fences: int
    has_polled: int
    budget: int
    fuel: int
    pause_at: int
    fuel_at_last_start: int
    stopped: int
    loop_key: int
    loop_place: int
    spun: int
    time: int
    """Ticks at every synchronisation, and whenever a block starts or resumes."""
    turns: Longs
    """Pairs: a time, and the block that ran from then on."""
    turn_count: int
    started: int
    finished: int
    changes: int
    publications: int
    first: Block
    last: Block
    spare_blocks: Block
    spare_copies: Copy
    enlisted: Region
    arena: int
    arena_end: int
    log: LoggedRead
    logged: int
    grid: Longs = Longs.inline(3)
    block: Longs = Longs.inline(3)
    peaks: Longs = Longs.inline(TALLIES)
    settled: Longs = Longs.inline(1024)
    """Hashes of the questions that Python need not be asked again."""
