import subprocess
import tempfile
from pathlib import Path

from grader.build.choice import find_toolchain
from grader.sandbox import Sandbox


def compile_to_ptx(source, *flags, name="kernel.cu"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(source, "utf-8")
        command = [
            Path(find_toolchain(Sandbox()).nvcc.path),
            "-w",
            "-arch=compute_80",
            "-ptx",
            *flags,
            name,
            "-o",
            "out.ptx",
        ]
        subprocess.run(command, cwd=folder, check=True)
        return Path(folder, "out.ptx").read_text("utf-8")
