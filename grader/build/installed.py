"""Which compilers this machine has, and what each says that it needs.

They are asked rather than guessed at, because a distribution, conda and a cluster's modules each lay their
files out differently, and the sandbox must let a compiler read its own files and no others.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from grader.build.toolchain import HostCompiler, Nvcc, SharedLibraries, Toolchain
from grader.errors import MachineError
from grader.sandbox import SYSTEM_PATH

OLDEST_CUDA = 12
INSTALL_NVCC = (
    "pip install --upgrade --force-reinstall 'cuda-toolkit[nvcc,cudart,cccl]' in the grader's environment"
)
INSTALL_GXX = "sudo apt-get install g++, sudo dnf install gcc-c++, or conda install -c conda-forge gxx"

_BINUTILS = ("as", "ld", "nm", "objcopy", "addr2line")
_RUNTIME = ("libstdc++.so.6", "libgcc_s.so.1", "libgomp.so.1", "libatomic.so.1", "libz.so.1")
_OTHER_GXX = re.compile(r"g\+\+-\d+|\w+-conda-linux-gnu-g\+\+")


def nvcc_candidates() -> Iterator[Path]:
    """The one that came with the grader is first, so that verdicts agree between machines."""
    if chosen := os.environ.get("GRADER_NVCC"):
        if not (found := shutil.which(chosen)):
            raise MachineError(f"GRADER_NVCC is {chosen}, which is not a program. Fix: unset GRADER_NVCC")
        return _programs([Path(found)])
    homes = filter(None, map(os.environ.get, ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")))
    folders = [
        *(Path(site, "nvidia/cu13/bin") for site in sys.path),
        *_search_path(),
        *(Path(home, "bin") for home in (*homes, "/usr/local/cuda", "/opt/cuda")),
        *sorted(Path("/usr/local").glob("cuda-*/bin"), key=_numbers, reverse=True),
    ]
    return _programs(folder / "nvcc" for folder in folders)


def gxx_candidates() -> Iterator[Path]:
    """Every g++ on PATH, and then those under other names, the newest of each folder first."""

    def paths() -> Iterator[Path]:
        yield from (folder / "g++" for folder in _search_path())
        for folder in _search_path():
            others = (path for path in folder.glob("*g++*") if _OTHER_GXX.fullmatch(path.name))
            yield from sorted(others, key=_numbers, reverse=True)

    return _programs(paths())


def unwrapped_gxx(path: Path) -> Path:
    """The compiler itself, where `path` is ccache or a script. Those need files that the sandbox hides."""
    (called,) = _ask([path, "-v"], r"COLLECT_GCC=(.+)", "GCC's g++", os.environ.copy())
    return Path(shutil.which(called) or path).resolve()


def unwrapped_nvcc(path: Path, gxx: Path) -> Path:
    if path.resolve().with_name("nvcc.profile").exists():
        return path.resolve()
    env = os.environ | {"PATH": f"{gxx.parent}:{os.environ.get('PATH', SYSTEM_PATH)}"}
    command: list[Path | str] = [path, f"-ccbin={gxx.name}", "--dryrun", "-ptx", "none.cu"]
    return Path(_ask(command, r"_HERE_=(.+)", "nvcc", env)[0], "nvcc").resolve()


def describe(nvcc: Path, gxx: Path) -> Toolchain:
    host = _describe_gxx(gxx)
    own_parts = (_tell(gxx, f"-print-prog-name={name}") for name in ("cc1plus", "collect2"))
    cuda_parts = (nvcc, nvcc.with_name("ptxas"), nvcc.parent.parent / "nvvm/bin/cicc")
    programs = [*host.programs.values(), *own_parts, *map(str, cuda_parts)]
    libraries = _shared_libraries(programs)
    return Toolchain(
        _describe_nvcc(nvcc), host, libraries, stamps([*programs, *libraries.files, *host.runtime])
    )


def stamps(files: Iterable[str]) -> dict[str, tuple[int, int]]:
    """In whole seconds, which is all that a container's image keeps."""
    facts = {file: Path(file).stat() for file in files if Path(file).exists()}
    return {file: (it.st_size, int(it.st_mtime)) for file, it in facts.items()}


def _describe_nvcc(nvcc: Path) -> Nvcc:
    version = _ask([nvcc, "--version"], r"V(\d+\.\d+\.\d+)", "nvcc")[0]
    if int(version.partition(".")[0]) < OLDEST_CUDA:
        raise MachineError(f"{nvcc} is nvcc {version}, and {OLDEST_CUDA}.0 is the oldest that works")
    root = nvcc.parent.parent
    homes = (*root.glob("targets/*"), root)
    target = next((home for home in homes if (home / "include/cuda_runtime.h").exists()), root)
    # Not all of the root, which may be a conda environment or the home folder.
    parts = (home / name for home in (root, target) for name in ("bin", "include", "nvvm", "libdevice"))
    read = [*parts, target / "lib", target / "lib64", nvcc.with_name("nvcc.profile")]
    architectures = _ask([nvcc, "--list-gpu-code"], r"sm_\d+", "nvcc")
    return Nvcc(str(nvcc), version, tuple(architectures), str(target), _outermost(read))


def _describe_gxx(gxx: Path) -> HostCompiler:
    programs = {"g++": str(gxx)}
    nearest_first = os.pathsep.join(map(str, (gxx.parent, *_search_path(), SYSTEM_PATH)))
    for name in _BINUTILS:
        if not (found := shutil.which(_tell(gxx, f"-print-prog-name={name}"), path=nearest_first)):
            raise MachineError(
                f"{gxx} needs {name}, which is not installed. "
                "Fix: sudo apt-get install binutils, or load the binutils module"
            )
        programs[name] = str(Path(found).resolve())
    searched = re.findall(r"^(?:programs|libraries): =(.*)", _tell(gxx, "-print-search-dirs"), re.MULTILINE)
    includes = re.findall(r"^ (/.*)", _tell(gxx, "-E", "-Wp,-v", "-xc++", os.devnull), re.MULTILINE)
    read = [*programs.values(), *":".join(searched).split(":"), *includes, _tell(gxx, "-print-sysroot")]
    libraries = (Path(_tell(gxx, f"-print-file-name={name}")) for name in _RUNTIME)
    # A folder with the C library is the system's, or a copy of one that is only for linking.
    runtime = (it for it in libraries if it.is_absolute() and not it.with_name("libc.so.6").exists())
    return HostCompiler(
        programs,
        _ask([gxx, "-dumpfullversion"], r"\d+\.[\d.]+", "GCC's g++")[0],
        _outermost(Path(path) for path in read if path.startswith("/")),
        tuple(str(library.parent.resolve() / library.name) for library in runtime),
    )


def _shared_libraries(programs: Iterable[str]) -> SharedLibraries:
    files = dict.fromkeys(re.findall(r"=> (/.+) \(0x", _tell("ldd", *programs)))
    folders = {Path(file).parent for file in files}
    wanted = (it for it in os.environ.get("LD_LIBRARY_PATH", "").split(":") if Path(it) in folders)
    return SharedLibraries(tuple(files), ":".join(wanted))


def _search_path() -> list[Path]:
    return [Path(folder) for folder in os.get_exec_path() if folder.startswith("/")]


def _programs(paths: Iterable[Path]) -> Iterator[Path]:
    seen = set()
    for path in paths:
        if shutil.which(path) and (real := path.resolve()) not in seen:
            seen.add(real)
            yield path.absolute()


def _numbers(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(path))]


def _outermost(paths: Iterable[Path]) -> tuple[str, ...]:
    real = {path.resolve() for path in paths if path.exists()} - {Path("/")}
    return tuple(sorted(str(path) for path in real if real.isdisjoint(path.parents)))


def _tell(*command: Path | str, env: dict[str, str] | None = None) -> str:
    """By default without CPATH and the like, which would make verdicts differ between machines."""
    plain = {"PATH": SYSTEM_PATH, "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
    try:
        answer = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=(env or plain) | {"LC_ALL": "C"},
            check=False,
        )
    except OSError as error:
        raise MachineError(f"{command[0]} does not start: {error.strerror}. Fix: install it again") from error
    return os.fsdecode(answer.stdout).rstrip("\n")


def _ask(command: list[Path | str], pattern: str, what: str, env: dict[str, str] | None = None) -> list[str]:
    said = _tell(*command, env=env)
    if found := re.findall(pattern, said):
        return found
    fix = INSTALL_NVCC if what == "nvcc" else INSTALL_GXX
    raise MachineError(
        f"{command[0]} does not answer as {what} does: {said[:500] or 'it is silent'}\nFix: {fix}"
    )
