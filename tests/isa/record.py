"""Records a GPU's answers: `python -m tests.isa.record tests/isa/fixtures`, on compute capability 9.0.

With --all it records every form that ptxas accepts, on more inputs. That is too much to keep; to compare the
emulator with it, point ISA_FIXTURES at the folder and run these tests.
"""

import argparse
import itertools
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from grader.backends.emulator import isa, ptx
from grader.backends.emulator.isa import atomics, matrices
from grader.backends.emulator.isa.forms import FORMS, find, operation_of
from tests.isa import library
from tests.isa.cases import HEADER, THREADS, Case, save

# Forms in which the GPU or a CPU does something that their neighbours do not.
PECULIAR = {
    *("cvt.rm.f16.u32", "cvt.rm.f32.u32", "cvt.rm.f64.u64", "cvt.f32.bf16", "cvt.f32.f32", "cvt.f64.f64"),
    *("cvt.ftz.f64.f32", "cvt.rp.ftz.f16.f32", "cvt.rna.tf32.f32", "cvt.rna.satfinite.tf32.f32"),
}


def spellings(flags, types):
    groups = [group.strip("{}").split("|") + [""] * group.startswith("{") for group in flags.split()]
    groups += [group.split("|") for group in types.split()]
    return [tuple(filter(None, words)) for words in itertools.product(*groups)]


def operand_counts(opcode, words, row):
    if opcode == "mov":
        return (1, 1), (1, 2), (1, 4), (2, 1), (4, 1)
    if callable(row.operands):
        return [tuple(map(len, row.operands(operation_of(opcode, words))))]
    destinations, sources = (len(side.split()) for side in row.operands.split("="))
    return [(destinations - optional, sources) for optional in range(1 + ("?" in row.operands))]


def every_key():
    for opcode, rows in FORMS.items():
        for row in rows:
            for words in spellings(row.flags, row.types):
                if "b128" in words or (opcode == "mov" and words[0][0] == "v"):
                    continue
                counts = operand_counts(opcode, words, row)
                yield from (
                    f"{opcode}.{'.'.join(words)} {d} {s}" for d, s in counts if find(opcode, words, d, s)
                )
    for (flags, types), space in itertools.product(atomics.ATOMIC_FORMS, ("global", "shared")):
        for words in spellings(flags, types):
            if not {"b128", "v2", "v4", "v8"} & set(words):
                yield f"atom.{space}.{'.'.join(words)} 1 {2 + ('cas' in words)}"


def assemble(kernels, *options):
    with tempfile.TemporaryDirectory() as folder:
        source, binary = Path(folder, "k.ptx"), Path(folder, "k.cubin")
        source.write_text(HEADER + "".join(kernels), "utf-8")
        command = ["ptxas", "-arch=sm_90", *options, source, "-o", binary]
        errors = subprocess.run(command, capture_output=True, encoding="utf-8", check=False).stderr
        return binary.read_bytes() if binary.exists() else None, errors


def accepted(cases):
    """The table's rows are wider than PTX: some combinations of their modifiers do not exist."""
    _, errors = assemble([case.kernel(f"k{i}") for i, case in enumerate(cases)])
    refused = {int(line) - HEADER.count("\n") - 1 for line in re.findall(r"line (\d+); error", errors)}
    assert "fatal   : Parsing" not in errors, errors[-500:]
    return [case for i, case in enumerate(cases) if i not in refused]


def traits_of(case):
    op = case.operation
    words = [*op.flags, *enumerate(op.types)]
    row = (case.match.form.flags, case.match.form.types) if case.match else ()
    traits = {(row, op.destinations, op.sources), *words}
    if op.opcode == "cvt":
        traits |= {op.types, *((row, word) for word in words)}
        traits |= {(row, op.types[0], flag) for flag in op.flags if "f" in op.types[0]}
    elif op.opcode == "setp":
        traits |= {(op.type, op.flags[0])} if op.type in ("s32", "u32", "f32") else set()
    elif op.opcode not in ("set", "slct", "wmma"):
        traits |= set(itertools.combinations(words, 2))
    return {(op.opcode, trait) for trait in traits}


def covering(cases):
    """Enough cases that every row occurs, and most pairs of modifiers."""
    seen = set()
    for case in cases:
        if traits_of(case) - seen or case.name in PECULIAR:
            seen |= traits_of(case)
            yield case


def transfer_kernel(name, number):
    """Each warp loads one matrix of 4 KiB and writes out its registers."""
    part = isa.fragment(ptx.Instruction("wmma", tuple(name.split(".")[1:]), ()))
    registers = ", ".join(f"r{i}" for i in range(part.registers))
    stores = "".join(f"st.b{part.register_bits} [out+{512 * i}], r{i};" for i in range(part.registers))
    return (
        f""".entry k{number}(.param .u64 a, .param .u64 b) {{
        .reg .b64 in, out; .reg .b32 t, w; .reg .b{part.register_bits} r<{part.registers}>;
        ld.param.u64 in, [a]; ld.param.u64 out, [b]; mov.u32 t, %tid.x; mov.u32 w, %ctaid.x;
        mad.wide.u32 in, w, 4096, in; mad.wide.u32 out, w, 256, out; mad.wide.u32 out, t, 8, out;
        {name} {{{registers}}}, [in]; {stores} }}""",
        part,
    )


def record_layouts(gpu):
    """For each wmma.load, the row that warp 0 finds in each element and the column that warp 1 finds."""
    answers = {}
    for flags, types in matrices.TRANSFERS:
        for words in spellings(f"{flags} sync aligned row|col", types) if "load" in flags else ():
            name = ".".join(("wmma", *words))
            kernel, part = transfer_kernel(name, 0)
            memory = np.zeros((2, 4096), np.uint8).view(f"u{part.element_bits // 8}")
            for warp, plane in enumerate(np.indices((part.rows, part.columns))):
                memory[warp, : plane.size] = plane.ravel("C" if part.row_major else "F")
            answers[name] = kernel, memory, part.registers
    module = gpu.load(assemble([k.replace("k0(", f"k{i}(") for i, (k, _, _) in enumerate(answers.values())]))
    return {name: gpu.run(module, i, *rest, 64) for i, (name, (_, *rest)) in enumerate(answers.items())}


def record_instructions(gpu, cases, threads):
    batches = [cases[start : start + 50] for start in range(0, len(cases), 50)]
    answers = {}
    with ThreadPoolExecutor() as pool:
        binaries = pool.map(lambda batch: assemble([c.kernel(f"k{i}") for i, c in enumerate(batch)]), batches)
        for batch, binary in zip(batches, binaries, strict=True):
            module = gpu.load(binary)
            for i, case in enumerate(batch):
                sources = case.inputs(threads)
                answers[case.key] = gpu.run(module, i, sources, len(case.destinations), sources.shape[1])
    return answers


def record_library(gpu, threads):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "library.cu").write_text(library.source(), "utf-8")
        command = ["nvcc", "-w", "-arch=compute_80", "-code=sm_90", "-cubin", "library.cu"]
        subprocess.run(command, cwd=folder, check=True)
        module = gpu.load((Path(folder, "library.cubin").read_bytes(), ""))
    calls = enumerate(library.CALLS)
    return {call: gpu.run(module, i, library.arguments(call, threads), 1, threads) for i, call in calls}


class Gpu:
    def __init__(self):
        import pycuda.autoinit
        import pycuda.driver

        self.driver = pycuda.driver
        print("Recording on", pycuda.autoinit.device.name())

    def load(self, assembled):
        binary, errors = assembled
        assert binary, errors
        return self.driver.module_from_buffer(binary)

    def run(self, module, number, sources, rows, threads):
        results = np.zeros((rows, threads), np.uint64)
        arguments = self.driver.In(sources), self.driver.InOut(results)
        module.get_function(f"k{number}")(*arguments, block=(32, 1, 1), grid=(threads // 32, 1))
        return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--all", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    cases = accepted([Case(key) for key in dict.fromkeys(every_key())])
    cases, threads = (cases, 2 * THREADS) if options.all else (list(covering(cases)), THREADS)
    gpu = Gpu()
    save(options.folder / "instructions.npz.xz", record_instructions(gpu, cases, threads))
    save(options.folder / "layouts.npz.xz", record_layouts(gpu))
    save(options.folder / "library.npz.xz", record_library(gpu, threads * 5 // 8))
    print(len(cases), "instruction forms")


if __name__ == "__main__":
    main()
