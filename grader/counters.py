"""What the emulator counts. Specs state their requirements over these."""

from msgspec import Struct

Dim3 = tuple[int, int, int]
LAUNCH_MILLISECONDS = 1.0
"""The least that emulated events measure for a launch. It shows even when printed without decimals."""


class Counts(Struct, frozen=True, omit_defaults=True):
    """Loads and stores count elements per thread, so a 4-wide vector load is four."""

    global_loads: int = 0
    global_stores: int = 0
    global_atomics: int = 0
    shared_loads: int = 0
    shared_stores: int = 0
    shared_atomics: int = 0
    local_loads: int = 0
    local_stores: int = 0
    constant_loads: int = 0
    half_flops: int = 0
    """Additions, multiplications, divisions and the like; a fused multiply-add is two."""
    float_flops: int = 0
    double_flops: int = 0
    load_requests: int = 0
    """Global loads, one for each warp that issues one."""
    load_sectors: int = 0
    """Distinct 32-byte sectors, summed over those requests."""
    store_requests: int = 0
    store_sectors: int = 0
    shared_requests: int = 0
    bank_conflicts: int = 0
    """Passes through shared memory beyond the fewest that a request's width needs."""
    branches: int = 0
    """Conditional branches, one for each warp that reaches one."""
    divergent_branches: int = 0
    barriers: int = 0
    """Block-wide barriers, one for each warp that reaches one."""
    instructions: int = 0
    """One for each warp that runs one. Budgets are in this unit."""


class LineCounts(Struct, frozen=True):
    file: str
    line: int
    counts: Counts


class ThreadPeaks(Struct, frozen=True):
    """The most that any one thread did, field by field."""

    global_loads: int = 0
    global_stores: int = 0
    shared_loads: int = 0
    shared_stores: int = 0
    flops: int = 0


class ArrayUse(Struct, frozen=True):
    """Global traffic on one allocation. The two peaks are measured only when the job asks for a profile."""

    name: str
    loads: int
    stores: int
    most_loads_of_an_element: int = 0
    most_loads_of_an_element_by_a_block: int = 0


class LaunchRecord(Struct, frozen=True):
    kernel: str
    grid: Dim3
    block: Dim3
    static_shared_bytes: int
    dynamic_shared_bytes: int
    totals: Counts
    lines: tuple[LineCounts, ...] = ()
    per_thread: ThreadPeaks = ThreadPeaks()
    arrays: tuple[ArrayUse, ...] = ()


class HostCounts(Struct, frozen=True):
    """What host code asked of the CUDA runtime."""

    bytes_to_device: int = 0
    bytes_to_host: int = 0
    synchronizations: int = 0
    event_times: int = 0
    """Elapsed times that were asked for."""
    timed_launches: int = 0
    """Launches between two events whose elapsed time was asked for."""
    managed_bytes: int = 0
    unfinished_launches: int = 0
    """Launches that nothing had waited for when the student's function returned."""
