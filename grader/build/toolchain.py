"""A pair of nvcc and g++: what they need in the sandbox, and the flags that every build has."""

import re
import tempfile
from pathlib import Path

from msgspec import Struct

from grader import cache
from grader.build.records import Recipe
from grader.errors import MachineError
from grader.sandbox import SYSTEM_PATH, Policy

COMPILE_SECONDS = 120
COMPILE_MEMORY_BYTES = 4 << 30
COMPILE_FILE_BYTES = 256 << 20
COMPILE_OUTPUT_BYTES = 8 << 20
EMULATED_CAPABILITY = 80
PROVIDED = ".provided"
"""The assignment's files lie in this folder of a build's scratch folder; the student's lie at its top."""

# nvcc hands paths to a shell with little quoting. So it meets its own, and g++'s, only through these links.
_CUDA_LINK, _PROGRAM_LINKS = f"{PROVIDED}/.cuda", f"{PROVIDED}/.bin"
_HARMLESS_PATH = re.compile(r"[\w./+-]+", re.ASCII)


class Nvcc(Struct, frozen=True):
    path: str
    version: str
    architectures: tuple[str, ...]
    """The GPUs that it can build for, such as `sm_90`."""
    target: str
    """The folder that holds the runtime's `include` and `lib`. In conda it is not the one above `bin`."""
    read: tuple[str, ...]

    @property
    def root(self) -> Path:
        return Path(self.path).parent.parent

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])


class HostCompiler(Struct, frozen=True):
    programs: dict[str, str]
    """The paths of g++ and of the binutils that go with it, by name."""
    version: str
    read: tuple[str, ...]
    runtime: tuple[str, ...]
    """Its own libstdc++ and the like, which the programs that it links need in place of the system's."""

    @property
    def runtime_folders(self) -> list[Path]:
        return list(dict.fromkeys(Path(library).parent for library in self.runtime))


class SharedLibraries(Struct, frozen=True):
    """What some programs load as they start."""

    files: tuple[str, ...] = ()
    search_path: str = ""
    """The part of the user's LD_LIBRARY_PATH that leads to them."""

    @property
    def environment(self) -> dict[str, str]:
        return {"LD_LIBRARY_PATH": self.search_path} if self.search_path else {}


class Toolchain(Struct, frozen=True):
    nvcc: Nvcc
    gxx: HostCompiler
    libraries: SharedLibraries
    """Of the compilers themselves."""
    stamps: dict[str, tuple[int, int]]
    """The size and time of each program and library, since a repair or an update may keep the version."""

    @property
    def version(self) -> str:
        return f"nvcc {self.nvcc.version}, g++ {self.gxx.version}"

    @property
    def readable(self) -> tuple[Path, ...]:
        return tuple(map(Path, (*self.nvcc.read, *self.gxx.read, *self.libraries.files)))

    def new_scratch(self) -> Path:
        """A folder to build in, for the caller to remove."""
        scratch = Path(tempfile.mkdtemp(prefix="grader-build-", dir=_build_root()))
        (scratch / _PROGRAM_LINKS).mkdir(parents=True)
        (scratch / _CUDA_LINK).symlink_to(self.nvcc.root)
        for name, path in self.gxx.programs.items():
            (scratch / _PROGRAM_LINKS / name).symlink_to(path)
        return scratch

    def policy(self, scratch: Path, read: tuple[Path, ...] = ()) -> Policy:
        """Under it, g++ and binutils go by their plain names."""
        return Policy(
            read=(*self.readable, *read),
            scratch=scratch,
            seconds=COMPILE_SECONDS,
            memory_bytes=COMPILE_MEMORY_BYTES,
            file_bytes=COMPILE_FILE_BYTES,
            output_bytes=COMPILE_OUTPUT_BYTES,
            processes=True,
            env={"PATH": f"{scratch / _PROGRAM_LINKS}:{SYSTEM_PATH}"} | self.libraries.environment,
        )

    def nvcc_command(self, scratch: Path) -> list[str]:
        nvcc = scratch / _CUDA_LINK / Path(self.nvcc.path).relative_to(self.nvcc.root)
        return [str(nvcc), f"-ccbin={scratch / _PROGRAM_LINKS}/g++"]


def nvcc_flags(recipe: Recipe) -> list[str]:
    """For any CUDA source that is compiled in its scratch folder."""
    return [
        _target(recipe.gpu_arch),
        "-G" if recipe.debug else "-lineinfo",
        *(f"-D{name}={value}" for name, value in recipe.defines.items()),
        *recipe.flags,
        # ptxas refuses -G together with a recipe's own -Xptxas -O3.
        *(["-Xptxas=-O0"] if recipe.debug else []),
    ]


def capability_of(arch: str) -> int:
    return int(arch.removeprefix("sm_"))


def _target(gpu_arch: str | None) -> str:
    """ptxas always runs, because only it refuses a kernel with too much shared memory.

    The GPU runs the very PTX that the emulator does, unless it is too old for that.
    """
    real = capability_of(gpu_arch) if gpu_arch else EMULATED_CAPABILITY
    return f"-gencode=arch=compute_{min(real, EMULATED_CAPABILITY)},code=sm_{real}"


def include_flags(scratch: Path) -> list[str]:
    return [f"-I{scratch / PROVIDED}", f"-I{scratch}"]


def rpath_flags(folders: list[Path]) -> list[str]:
    """The old kind of tag, which LD_LIBRARY_PATH cannot override. -Wl would split a path at its commas."""
    flags = [f"-rpath={folder}" for folder in folders] + ["--disable-new-dtags"] * bool(folders)
    return [word for flag in flags for word in ("-Xlinker", flag)]


def _build_root() -> Path:
    """No link will do here, since nvcc also gives its shell the real path of each source."""
    for folder in (tempfile.gettempdir(), *cache.SHARED_FOLDERS, cache.cache_root()):
        real = Path(folder).resolve()
        if _HARMLESS_PATH.fullmatch(str(real)) and not cache.unfit(real):
            return real
    raise MachineError(
        "there is no folder to build in. Fix: set TMPDIR to one that you can write and run programs in, "
        "with only ASCII letters, digits and . _ + - in its path"
    )
