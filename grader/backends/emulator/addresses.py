"""The emulated address space.

Every allocation and every shared array lies alone in a wide slot. The top bits of an address say which one
it belongs to, and an overrun lands in the gap around it, never in a neighbour.
"""

GLOBAL_BASE = 1 << 44
"""From here to 5 * 2**44 Linux maps nothing by itself, so a host process can map managed memory there."""
GLOBAL_SLOT_BITS = 32
GLOBAL_SLOTS = 1 << 14
GLOBAL_MARGIN = 1 << 30
LARGEST_ALLOCATION = (1 << 31) - (1 << 12)

SHARED_WINDOW = 1 << 43
"""Added to a 32-bit shared address to make a generic one."""
SHARED_SLOT_BITS = 23
SHARED_SLOTS = 1 << 8

LOCAL_WINDOW = 3 << 42
"""One slot for each depth of calls. Above the depth is the number of the variable, or 0 for all of them."""
LOCAL_SLOT_BITS = 24
DEEPEST_CALL = 4096
LOCAL_VARIABLE_SHIFT = 36
LOCAL_VARIABLES = 64

PARAMETERS = 1 << 42
FUNCTIONS = 1 << 41


def global_address(slot: int) -> int:
    return GLOBAL_BASE + (slot << GLOBAL_SLOT_BITS) + GLOBAL_MARGIN


def global_slot(address: int) -> int:
    return (address - GLOBAL_BASE) >> GLOBAL_SLOT_BITS


def shared_address(slot: int) -> int:
    return (2 * slot + 1) << (SHARED_SLOT_BITS - 1)
