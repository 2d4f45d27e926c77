"""One instruction as a test case. Its key, such as `add.rn.f32 1 2`, counts destinations and sources."""

import io
import lzma
import os
from pathlib import Path

import numpy as np

from grader.backends.emulator import ptx
from grader.backends.emulator.isa import matrices
from grader.backends.emulator.isa.forms import BITS, find, operation_of
from tests.isa import inputs

FIXTURES = Path(os.environ.get("ISA_FIXTURES", Path(__file__).parent / "fixtures"))
HEADER = ".version 9.0\n.target sm_90\n.address_size 64\n"
THREADS = 512
_PAIRED = ("setp", "shfl", "match", "elect")


class Case:
    def __init__(self, key):
        self.key = key
        self.name, destinations, sources = key.split()
        self.opcode, *modifiers = self.name.split(".")
        self.operation = operation_of(self.opcode, tuple(modifiers), int(destinations), int(sources))
        self.match = (
            None
            if self.opcode == "atom"
            else find(self.opcode, tuple(modifiers), int(destinations), int(sources))
        )
        self.sources = self.match.sources if self.match else [self.operation.type] * int(sources)
        self.destinations = self.match.destinations if self.match else [self.operation.type]
        self.is_matrix = self.opcode in ("mma", "wmma")

    def inputs(self, count):
        if self.is_matrix:
            parts = enumerate(matrices.fragments_of(self.operation)[1:])
            return np.array([r for i, part in parts for r in inputs.matrix_register(part, i, 32)], np.uint64)
        columns = [inputs.column(name, i, count) for i, name in enumerate(self.sources)]
        if self.opcode in ("shfl", "vote", "match", "redux", "elect"):
            columns[-1] = inputs.member_masks(count) | np.uint64(0xFFFFFFFF * (self.opcode == "shfl"))
        if self.opcode in ("vote", "match"):
            columns[0] = np.where(np.arange(count) < 128, np.repeat(columns[0], 32)[:count], columns[0])
        if self.opcode == "lop3":
            columns[3] = np.full(count, 0x9B, np.uint64)
        if self.opcode == "fns":
            columns[1:] = (
                columns[1] % np.uint64(32),
                (columns[2] % np.uint64(19) - np.uint64(9)) % np.uint64(2**32),
            )
        return np.array(columns or [[0] * count], np.uint64)

    def statement(self):
        d = [f"d{i}" for i in range(len(self.destinations))]
        s = [f"s{i}" for i in range(len(self.sources))]
        if self.opcode == "atom":
            space, bits = self.name.split(".")[1], BITS[self.sources[0]]
            return (
                f"st.{space}.b{bits} [{space}_slot], s0; {self.name} d0, [{space}_slot], {', '.join(s[1:])};"
                f"ld.volatile.{space}.b{bits} d0, [{space}_slot];"
            )
        if self.is_matrix:
            names = iter(d + s)
            operands = [
                _braces([next(names) for _ in range(p.registers)])
                for p in matrices.fragments_of(self.operation)
            ]
        elif self.opcode == "mov":
            operands = [_braces(side) if len(side) > 1 else side[0] for side in (d, s)]
        else:
            operands = ["|".join(d) if self.opcode in _PAIRED else d[0], *s]
        if self.opcode == "lop3":
            operands[-1] = "0x9B"
        if self.opcode not in ("addc", "subc", "madc"):
            return f"{self.name} {', '.join(operands)};" + self._carry_out()
        carry = operands.pop()
        return (
            f"selp.u32 t, 1, 0, {carry}; add.cc.u32 t, t, -1; {self.name} {', '.join(operands)};"
            + self._carry_out()
        )

    def _carry_out(self):
        return " addc.u32 t, 0, 0; setp.ne.u32 d1, t, 0;" if "cc" in self.operation else ""

    def kernel(self, name):
        """Thread i reads source j from in[j][i] and writes result j to out[j][i], all in 64-bit slots."""
        lines = [_PROLOGUE.replace("NAME", name)]
        for i, kind in enumerate(self.sources):
            load = (
                f"ld.b32 t, [in]; setp.ne.u32 s{i}, t, 0;"
                if kind == "pred"
                else f"ld.b{BITS[kind]} s{i}, [in];"
            )
            lines += [f".reg {_register(kind)} s{i}; {load} add.u64 in, in, row;"]
        lines += [f".reg {_register(kind)} d{i};" for i, kind in enumerate(self.destinations)]
        lines += [self.statement()]
        for i, kind in enumerate(self.destinations):
            store = (
                f"selp.u32 t, 1, 0, d{i}; st.b32 [out], t;"
                if kind == "pred"
                else f"st.b{BITS[kind]} [out], d{i};"
            )
            lines += [f"{store} add.u64 out, out, row;"]
        # On one line, so that ptxas's line numbers tell which kernel it refuses.
        return " ".join(lines).replace("\n", " ") + "}\n"

    def parsed(self):
        body = ptx.parse(HEADER + self.kernel("k")).functions["k"].body
        line = [instruction for instruction in body if instruction.name == self.name]
        return next(i for i in line if getattr(i.destinations[0], "name", "") == "d0")


_PROLOGUE = """.entry NAME(.param .u64 a, .param .u64 b) {
.reg .b64 in, out, row, at, global_slot; .reg .b32 t, i, n, shared_slot; .shared .b64 slots[32];
ld.param.u64 in, [a]; ld.param.u64 out, [b];
mov.u32 t, %tid.x; mov.u32 i, %ctaid.x; mov.u32 n, %nctaid.x;
mov.u32 shared_slot, slots; mad.lo.u32 shared_slot, t, 8, shared_slot;
mad.lo.u32 i, i, 32, t; mul.wide.u32 at, i, 8; mul.wide.u32 row, n, 256;
add.u64 in, in, at; add.u64 out, out, at; cvta.to.global.u64 global_slot, out;"""


def _register(kind):
    return ".pred" if kind == "pred" else f".b{BITS[kind]}"


def _braces(names):
    return "{" + ", ".join(names) + "}"


def save(path, answers):
    """Byte planes of like significance lie together, which halves the size."""
    planes = {key: np.moveaxis(rows[..., None].view(np.uint8), -1, 0).copy() for key, rows in answers.items()}
    archive = io.BytesIO()
    np.savez(archive, **planes)
    path.write_bytes(lzma.compress(archive.getvalue()))


def load(path):
    with np.load(io.BytesIO(lzma.decompress(path.read_bytes()))) as archive:
        return {key: np.moveaxis(archive[key], 0, -1).copy().view(np.uint64)[..., 0] for key in archive}
