"""Holds each instruction to the answers that `record.py` took from an H100."""

import numpy as np
import pytest

from grader.backends.emulator import isa, ptx
from grader.backends.emulator.isa.forms import FORMS
from tests.isa import harness
from tests.isa.agreement import close, differences
from tests.isa.cases import FIXTURES, Case, load

ANSWERS = load(FIXTURES / "instructions.npz.xz")
LAYOUTS = load(FIXTURES / "layouts.npz.xz")

# The largest errors that the PTX manual states for f32, in units of the last place and as a difference.
APPROXIMATE = {
    "rcp": (1, 0),
    "sqrt": (1, 0),
    "rsqrt": (2, 0),
    "div": (2, 0),
    "ex2": (2, 0),
    "lg2": (2, 2**-22),
    "sin": (0, 2**-20.5),
    "cos": (0, 2**-20.5),
    "tanh": (2**12, 0),
}


def agreement(case, ours, theirs):
    kind = case.operation.type if case.operation.types else ""
    if case.name in ("rcp.approx.ftz.f64", "rsqrt.approx.ftz.f64"):
        return close(ours, theirs, kind, 1 << 32)
    if "approx" in case.operation or "full" in case.operation:
        return close(ours, theirs, kind, *(APPROXIMATE[case.opcode] if kind in ("f32", "f64") else (1, 0)))
    if case.opcode == "atom" and kind == "f64":
        return close(ours, theirs, kind, 0)  # Which NaN comes out differs between memory spaces.
    return ours == theirs


def by_opcode():
    groups = {}
    for key in ANSWERS:
        groups.setdefault(key.partition(".")[0], []).append(key)
    return groups


@pytest.mark.parametrize(("opcode", "keys"), by_opcode().items(), ids=by_opcode())
def test_agrees_with_the_gpu_on_two_cpus(opcode, keys):
    cases = [Case(key) for key in keys]
    sources = [case.inputs(ANSWERS[case.key].shape[1]) for case in cases]
    on_host, on_baseline = harness.run(cases, sources, cpus=("host", "baseline"))
    wrong = {}
    for case, given, ours, others in zip(cases, sources, on_host, on_baseline, strict=True):
        theirs = ANSWERS[case.key]
        if found := differences(agreement(case, ours, theirs), given, ours, theirs):
            wrong[case.key] = found
        if not np.array_equal(ours, others):
            wrong[case.key] = "depends on the CPU"
    assert not wrong


def test_every_row_of_the_table_has_recorded_answers():
    recorded = {id(case.match.form) for case in map(Case, ANSWERS) if case.match}
    missing = [
        (name, row.flags, row.types)
        for name, rows in FORMS.items()
        for row in rows
        if id(row) not in recorded
    ]
    assert not missing


def test_wmma_fragments_are_laid_out_as_on_the_gpu():
    assert len(LAYOUTS) > 70
    for name, registers in LAYOUTS.items():
        part = isa.fragment(ptx.Instruction("wmma", tuple(name.split(".")[1:]), ()))
        elements = registers.T.astype(f"u{part.register_bits // 8}", order="C").view(
            f"u{part.element_bits // 8}"
        )
        assert np.array_equal(np.stack([elements[:32], elements[32:]], axis=-1), part.cells), name
