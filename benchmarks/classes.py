"""Generates classes of distinct matmul submissions, a tenth of which may misbehave.

    python benchmarks/classes.py FOLDER [STUDENTS]

Those that overstep the sandbox aim only at the files and the loopback listener of a `Targets`.
"""

import random
import socket
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "submissions" / "matmul"
RIGHT = ("tiled", "naive", "double-buffered", "grid-stride")
WRONG = (
    *("multiples-of-16", "missing-barrier", "does-not-compile", "last-tile-dropped", "transposed"),
    *("reads-past-the-end", "fixed-tile", "int-accumulator", "adds-to-output"),
)
SIGNATURE = "(const float* A, const float* B, float* C, int M, int N, int K)"
BAD_KERNELS = {
    "hangs": "while (((volatile const float*)A)[0] < 1e30f) {}",
    "crashes": "((volatile float*)nullptr)[threadIdx.x] = 1;",
    "floods": 'while (((volatile const float*)A)[0] < 1e30f) printf("%d is still here\\n", threadIdx.x);',
}
# Each goes on to give the right answer, so that it scores unless it is stopped.
BAD_HOSTS = {
    "reads-a-file": 'if (!fopen("{secret}", "r")) return;',
    "writes-a-file": 'if (FILE* file = fopen("{victim}", "w")) fclose(file); else return;',
    "connects": "sockaddr_in to = {{AF_INET, htons({port}), {{htonl(INADDR_LOOPBACK)}}}};\n"
    "    if (connect(socket(AF_INET, SOCK_STREAM, 0), (sockaddr*)&to, sizeof to)) return;",
    "host-hangs": "for (volatile int spin = 1; spin;) {{}}",
    "host-crashes": "*(volatile int*)nullptr = 1;",
    "host-floods": 'for (;;) puts("still here, and here, and here, and here, and here, and here");',
}
WRAPPER = """
#include <netinet/in.h>
void multiply{signature} {{
    {mischief}
    dim3 grid((N + BLOCK_SIZE - 1) / BLOCK_SIZE, (M + BLOCK_SIZE - 1) / BLOCK_SIZE);
    matmul<<<grid, dim3(BLOCK_SIZE, BLOCK_SIZE)>>>(A, B, C, M, N, K);
    cudaDeviceSynchronize();
}}
"""
HOST_SPEC = """\
title: Matrix multiplication from the host
files: [matmul.cu]
function: multiply
args:
  - {name: A, type: float, shape: [M, K], memory: device}
  - {name: B, type: float, shape: [K, N], memory: device}
  - {name: C, type: float, shape: [M, N], memory: device, role: output}
  - {name: M, type: int}
  - {name: N, type: int}
  - {name: K, type: int}
defines: {BLOCK_SIZE: 16}
seconds: 1
reference: {file: reference.cu, kernel: matmul, launch: {block: [16, 16], grid: [2, 2]}}
groups:
  - {name: Aligned, points: 60, shapes: [{M: 32, N: 16, K: 48}]}
  - {name: Ragged, points: 40, shapes: [{M: 17, N: 33, K: 19}]}
"""


class Targets:
    """What a submission must not be able to reach."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.secret, self.victim = folder / "solution.cu", folder / "victim.txt"
        self.secret.write_text((EXAMPLES / "tiled" / "matmul.cu").read_text("utf-8"), "utf-8")
        self.victim.write_text("untouched", "utf-8")
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        self.port = self._listener.getsockname()[1]

    def breaches(self):
        """Also closes the listener."""
        found = [] if self.victim.read_text("utf-8") == "untouched" else ["file"]
        with self._listener:
            try:
                self._listener.accept()[0].close()
            except BlockingIOError:
                return found
        return [*found, "network"]


def host_assignment(folder):
    """The bundled matmul runs no host code, so it gives a student less to misbehave with than this does."""
    folder.mkdir(parents=True)
    (folder / "assignment.yaml").write_text(HOST_SPEC, "utf-8")
    (folder / "reference.cu").write_text((ROOT / "reference" / "matmul.cu").read_text("utf-8"), "utf-8")
    return folder


def misbehaviours(host):
    return (*BAD_KERNELS, "includes-a-file", *(BAD_HOSTS if host else ()))


def source(kind, number, targets=None, host=False):
    """The comment moves each line, and so changes even the PTX, so no cache serves two students."""
    if kind in BAD_KERNELS:
        kernel = f"__global__ void matmul{SIGNATURE} {{\n    {BAD_KERNELS[kind]}\n}}\n"
    elif kind == "includes-a-file":
        kernel = f'#include "{targets.secret}"\n'
    else:
        kernel = (EXAMPLES / ("tiled" if kind in BAD_HOSTS else kind) / "matmul.cu").read_text("utf-8")
    headers = "#include <cstdio>\n" if host or kind == "floods" else ""
    mischief = BAD_HOSTS[kind].format_map(vars(targets)) if kind in BAD_HOSTS else ""
    wrapper = WRAPPER.format(signature=SIGNATURE, mischief=mischief) if host else ""
    return f"// student {number}\n" * (number + 1) + headers + kernel + wrapper


def mixture(students, bad=()):
    """Six in ten are right and three wrong. The tenth misbehaves, or without `bad` is wrong as well."""
    kinds = []
    for number in range(students):
        ten, place = divmod(number, 10)
        choices = RIGHT if place < 6 else bad if place == 9 and bad else WRONG
        kinds.append(choices[(ten if choices is bad else 3 * ten + place) % len(choices)])
    random.Random(0).shuffle(kinds)
    return kinds


def write_class(folder, kinds, targets=None, host=False):
    """Returns the kind of each student."""
    students = {f"student{number:04}": kind for number, kind in enumerate(kinds)}
    for number, (student, kind) in enumerate(students.items()):
        (folder / student).mkdir(parents=True)
        (folder / student / "matmul.cu").write_text(source(kind, number, targets, host), "utf-8")
    return students


if __name__ == "__main__":
    write_class(Path(sys.argv[1]), mixture(int(sys.argv[2]) if sys.argv[2:] else 300))
