"""What PTX instructions compute, as LLVM IR on vectors of 32 lanes. Memory and control flow are not here."""

from grader.backends.emulator.isa.atomics import atomic_bits, combine
from grader.backends.emulator.isa.fragments import Fragment
from grader.backends.emulator.isa.lowering import (
    Signature,
    flops,
    lower,
    member_mask,
    shuffle_lanes,
    signature,
)
from grader.backends.emulator.isa.matrices import fragment

__all__ = [
    "Fragment",
    "Signature",
    "atomic_bits",
    "combine",
    "flops",
    "fragment",
    "lower",
    "member_mask",
    "shuffle_lanes",
    "signature",
]
