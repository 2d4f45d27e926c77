"""Oclgrind's speed on the same tiled matmul, with its checks on: python benchmarks/oclgrind.py"""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

KERNEL = """
kernel void tiled(global const float* A, global const float* B, global float* C, int n) {
    local float As[16][16], Bs[16][16];
    int tx = get_local_id(0), ty = get_local_id(1), row = get_global_id(1), col = get_global_id(0);
    float sum = 0;
    for (int t = 0; t < n; t += 16) {
        As[ty][tx] = row < n && t + tx < n ? A[row * n + t + tx] : 0;
        Bs[ty][tx] = col < n && t + ty < n ? B[(t + ty) * n + col] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) sum += As[ty][k] * Bs[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < n && col < n) C[row * n + col] = sum;
}
"""
SMALL, LARGE = 16, 96


def seconds(folder, n):
    arrays = f"<size={4 * n * n} fill=1>\n" * 3
    (folder / "run.sim").write_text(f"tiled.cl\ntiled\n{n} {n} 1\n16 16 1\n{arrays}<size=4>\n{n}\n", "utf-8")
    command = ["oclgrind-kernel", "--data-races", "--uninitialized", "--num-threads", "1", "run.sim"]
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True)
    return time.perf_counter() - began


def main():
    if not shutil.which("oclgrind-kernel"):
        print("Oclgrind is not installed (Debian: apt-get install oclgrind)")
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "tiled.cl").write_text(KERNEL, "utf-8")
        # The difference leaves out its start-up and compilation.
        rate = (LARGE**3 - SMALL**3) / (seconds(folder, LARGE) - seconds(folder, SMALL))
    print(f"Oclgrind, tiled, n = {LARGE}: {rate / 1e6:.2f} M multiply-adds/s")


if __name__ == "__main__":
    main()
