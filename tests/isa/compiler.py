import subprocess
import tempfile
from pathlib import Path

from grader.build.toolchain import find_toolchain


def compile_to_ptx(source, *flags, name="kernel.cu"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(source)
        command = [find_toolchain().nvcc, "-w", "-arch=compute_80", "-ptx", *flags, name, "-o", "out.ptx"]
        subprocess.run(command, cwd=folder, check=True)
        return Path(folder, "out.ptx").read_text()
