"""Keys, seals and the limit on size."""

import os
import shutil
import time

import pytest

from grader import cache
from grader.cache import entries, keys, trimming
from grader.errors import MachineError, UsageError
from grader.intake import Submission
from grader.judge.grading import Judge
from grader.judge.options import Options
from tests.course.running import Course, injected, scores
from tests.support import DOUBLING, ROOT, grade, run_grader, twice, write_assignment

HOUR = 3600


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def put(key, size=1000, hours_ago=0):
    folder = cache.entry("builds", key)
    with cache.publishing(folder) as draft:
        (draft / "data").write_bytes(bytes(size))
    os.utime(folder, (time.time() - hours_ago * HOUR,) * 2)
    return folder


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "data").write_bytes(bytes(999) + b"1"),
        lambda folder: (folder / "data").rename(folder / "other"),
        lambda folder: (folder / "data").chmod(0o700),
        lambda folder: (folder / "more").touch(),
        lambda folder: shutil.copytree(put("other"), folder, dirs_exist_ok=True),
    ],
)
def test_a_changed_entry_is_gone_even_for_the_process_that_made_it(root, damage):
    folder = put("key")
    assert cache.entry("builds", "key").is_dir()
    time.sleep(0.02)  # A file's times move in ticks.
    damage(folder)
    assert not cache.entry("builds", "key").exists()


def test_the_least_recently_used_go_first_and_what_may_be_in_use_never(root, monkeypatch):
    folders = {
        key: put(key, hours_ago=hours) for key, hours in {"a": 9, "b": 8, "c": 7, "d": 6, "e": 1}.items()
    }
    own, abandoned = root / "builds" / "my notes", root / "builds" / "draft-abcdefgh"
    for folder in (own, abandoned):
        folder.mkdir()
        os.utime(folder, (0, 0))
    cache.entry("builds", "a")

    def kept_within(size, key):
        monkeypatch.setenv("GRADER_CACHE_GIB", str(size / 2**30))
        folders[key] = put(key)
        return "".join(key for key, folder in folders.items() if folder.exists())

    assert kept_within(4500, "f") == "adef"
    assert kept_within(0, "g") == "aefg"
    assert own.exists() and not abandoned.exists()


def test_a_limit_that_is_no_number_is_named(root, monkeypatch):
    monkeypatch.setenv("GRADER_CACHE_GIB", "5G")
    with pytest.raises(UsageError, match="GRADER_CACHE_GIB is 5G"):
        trimming.limit_bytes()


def test_two_graders_may_make_the_same_entry(root):
    folder = cache.entry("builds", "key")
    with cache.undisturbed(), cache.publishing(folder) as draft:
        (draft / "data").write_bytes(b"second")
        put("key")
    assert (cache.entry("builds", "key") / "data").read_bytes() == bytes(1000)


def test_an_entry_that_is_damaged_while_in_use_gives_no_grade(tmp_path, monkeypatch):
    assignment = write_assignment(tmp_path)
    with Judge(assignment, Options(backend="emulator", explain=False, control=False)) as judge:
        judge.prepare()
        real = judge.machine.run

        def run(job, on_gpu):
            os.truncate(job.build.ptx[0], 0)
            return real(job, on_gpu)

        monkeypatch.setattr(judge.machine, "run", run)
        with pytest.raises(MachineError, match="while it was in use"):
            judge.grade(Submission(files={"twice.cu": twice(before=f"// {tmp_path}\n").encode()}))


@pytest.mark.parametrize(
    ("changes", "wrong"),
    [
        ({"data": {"x": {"kind": "integers", "low": 0, "high": "TOP"}}}, "(char)(2 * x[i])"),
        ({"data": {"x": {"kind": "constant", "value": "TOP"}}}, "2"),
    ],
)
def test_cases_that_differ_only_in_a_param_of_their_data_get_their_own(tmp_path, changes, wrong):
    group = {"name": "All", "points": 100, "shapes": [{"n": 50}], "params": {"TOP": [1, 1000]}} | changes
    assignment = write_assignment(tmp_path, params={"TOP": 1}, groups=[group])
    assert grade(assignment, twice(f"if (i < n) y[i] = {wrong};")).score == 50


def test_cases_that_differ_in_nothing_that_the_reference_gets_share_their_data(tmp_path):
    group = DOUBLING["groups"][0] | {"shapes": [{"n": 50}], "defines": {"UNROLL": [1, 2]}}
    with Judge(write_assignment(tmp_path, groups=[group]), Options(backend="emulator")) as judge:
        first, second = judge.plan["All"]
        assert judge.samples.folder(first) == judge.samples.folder(second)


def test_any_change_to_the_graders_code_changes_every_key(root, tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "PACKAGE", tmp_path / "package")
    monkeypatch.setattr(entries, "code_digest", keys.code_digest.__wrapped__)
    (tmp_path / "package/inner").mkdir(parents=True)
    seen = {cache.entry("builds", "key")}
    for name in ("a.py", "inner/b.h", "inner/c.cpp"):
        (tmp_path / "package" / name).write_text("new", "utf-8")
        seen.add(cache.entry("builds", "key"))
    assert len(seen) == 4


def test_other_code_or_another_compiler_grades_the_class_again(tmp_path):
    course = Course(tmp_path)
    course.grade()
    assert "0 run now" in course.grade()
    shutil.copytree(
        ROOT / "grader", tmp_path / "upgraded/grader", ignore=shutil.ignore_patterns("__pycache__")
    )
    with (tmp_path / "upgraded/grader/errors.py").open("a", encoding="utf-8") as file:
        file.write("# The same version.\n")
    arguments = ("grade", *course.arguments, "--backend=emulator")
    assert "2 run now" in run_grader(*arguments, cwd=tmp_path / "upgraded").stdout
    other = "from grader.build.toolchain import Toolchain; Toolchain.version = 'nvcc 99'"
    assert "2 run now" in course.grade(env=injected(tmp_path / "hook", other, into="grader"))
    assert scores(course.out) == course.expected


def test_a_programs_input_follows_its_params(tmp_path):
    program = {"stdin": ["BY"], "expect": [{"numbers": ["2 * BY"]}]}
    groups = [{"name": "All", "points": 100, "params": {"BY": [1, 5]}}]
    keys = dict.fromkeys(["kernel", "launch", "args", "reference"])
    assignment = write_assignment(
        tmp_path, files=["a.cpp"], program=program, params={"BY": 1}, groups=groups, **keys
    )
    right = '#include <stdio.h>\nint main() { int by; scanf("%d", &by); printf("%d", 2 * by); }'
    assert grade(assignment, right).score == 100
