"""Folders with awkward names, and folders that cannot be written."""

import os
import shutil
from pathlib import Path

import pytest

from grader import cache
from grader.build.choice import find_toolchain
from grader.errors import MachineError
from grader.sandbox import Sandbox
from tests.machines.rig import assert_host_code_passes, assert_host_line_is_named, assert_kernel_is_judged
from tests.support import ROOT

AWKWARD = """Zoë's "own" $HOME `id`, a;b"""


def clone(source, target):
    """With hard links where it can, since a toolkit is large."""
    same_disk = source.stat().st_dev == target.parent.stat().st_dev
    shutil.copytree(source, target, symlinks=True, copy_function=os.link if same_disk else shutil.copy)


@pytest.mark.portable
def test_spaces_quotes_and_accents_in_every_path(tmp_path):
    home = tmp_path / AWKWARD
    (home / "tmp").mkdir(parents=True)
    how = {"HOME": str(home), "TMPDIR": str(home / "tmp"), "GRADER_CACHE": "", "XDG_CACHE_HOME": ""}
    shutil.copytree(ROOT / "grader", home / "site/grader")
    for name in ("assignments", "reference", "submissions"):
        shutil.copytree(ROOT / name, home / "site" / name)
    how["PYTHONPATH"] = os.pathsep.join([str(home / "site"), *filter(None, [os.environ.get("PYTHONPATH")])])
    if (packaged := find_toolchain(Sandbox()).nvcc.root).name == "cu13":
        clone(packaged, home / "site/cu13")
        how["GRADER_NVCC"] = str(home / "site/cu13/bin/nvcc")
    assert_kernel_is_judged(home, **how)
    assert_host_code_passes(home, **how)
    assert_host_line_is_named(home, **how)
    assert (home / ".cache/cuda-grader/builds").is_dir() and not any((home / "tmp").iterdir())


@pytest.fixture
def without_a_home(tmp_path, monkeypatch):
    """Not even root can make a folder in /proc."""
    monkeypatch.delenv("GRADER_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", "/proc")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(cache.location, "SHARED_FOLDERS", ())
    return tmp_path / f"cuda-grader-{os.geteuid()}"


def test_with_a_read_only_home_the_cache_is_a_private_temporary_folder(without_a_home):
    assert cache.cache_root() == without_a_home and without_a_home.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("planted", ["open to all", "a link"])
def test_a_temporary_cache_that_others_could_fill_is_not_used(without_a_home, tmp_path, planted):
    if planted == "a link":
        (tmp_path / "theirs").mkdir(mode=0o700)
        without_a_home.symlink_to(tmp_path / "theirs")
    else:
        without_a_home.mkdir()
        without_a_home.chmod(0o777)
    with pytest.raises(MachineError, match="Fix: set GRADER_CACHE"):
        cache.cache_root()


def test_a_chosen_cache_that_cannot_be_made_is_named(monkeypatch):
    monkeypatch.setenv("GRADER_CACHE", str(Path("/proc/cache")))
    with pytest.raises(MachineError, match="GRADER_CACHE is /proc/cache, but it cannot be made"):
        cache.cache_root()
