import re
import shutil

import pytest

from grader.errors import UsageError
from grader.spec.loader import load_assignment
from tests.support import ROOT

SPEC = """\
title: Matrix multiplication
files: [matmul.cu]
kernel: matmul
args:
  - {name: A, type: float, shape: [M, K]}
  - {name: B, type: float, shape: [K, N]}
  - {name: C, type: float, shape: [M, N], role: output}
  - {name: M, type: int}
  - {name: N, type: int}
  - {name: K, type: int}
defines: {BLOCK_SIZE: 16}
launch:
  block: [BLOCK_SIZE, BLOCK_SIZE]
  grid: [ceil(N / BLOCK_SIZE), ceil(M / BLOCK_SIZE)]
reference: matmul.cu
groups:
  - {name: Aligned, points: 60, shapes: aligned}
  - {name: Any, points: 40, shapes: [ragged, edge], credit: all}
"""


@pytest.fixture
def load(tmp_path):
    shutil.copy(ROOT / "reference" / "matmul.cu", tmp_path)

    def load(text):
        (tmp_path / "assignment.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_assignment(str(tmp_path))

    return load


@pytest.mark.parametrize(
    ("old", "new", "line", "key", "fix"),
    [
        ("points: 40", "pionts: 40", 18, "groups[1].pionts", "Did you mean `points`?"),
        ("launch:", "lanuch:", 12, "lanuch", "Did you mean `launch`?"),
        ("role: output", "role: outptu", 7, "args[2].role", "Did you mean `output`?"),
        ("B, type: float", "B, type: flaot", 6, "args[1].type", "Did you mean `float`?"),
        ("B, type: float", "B, type: float*", 6, "args[1].type", "without const or *"),
        ("[ragged, edge]", "[ragged, egde]", 18, "groups[1].shapes[1]", "Did you mean `edge`?"),
        ("N / BLOCK_SIZE", "N / BLOCKSIZE", 14, "launch.grid[0]", "Did you mean `BLOCK_SIZE`?"),
        ("ceil(N / BLOCK_SIZE)", "max(N, 1)", 14, "launch.grid[0]", "put quotes"),
        ("ceil(N / BLOCK_SIZE)", "2 ^ N", 14, "launch.grid[0]", "2 ** 10"),
        ("ceil(N / BLOCK_SIZE)", "N.real", 14, "launch.grid[0]", "only numbers"),
        ("[K, N]", "[k, N]", 6, "args[1].shape", "Did you mean `K`?"),
        ("name: N,", "name: n,", 9, "args[4].name", "Did you mean `N`?"),
        ("BLOCK_SIZE: 16", "OTHER: 1, BLOCK_SIZE: big", 11, "defines.BLOCK_SIZE", "a whole number"),
        ("points: 60", "points: -1", 17, "groups[0].points", ">= 0"),
        ("points: 60, ", "", 17, "groups[0]", "`points` is missing"),
        ("name: Any", "name: aligned", 18, "groups[1].name", "a name of its own"),
        (", role: output", "", 4, "args", "role: output"),
        ("reference: matmul.cu", "reference: matmull.cu", 15, "reference", "Did you mean `matmul.cu`?"),
        ("files: [matmul.cu]", "files: matmul.cu", 2, "files", "a list"),
        ("files: [matmul.cu]", "files: [../x.cu]", 2, "files[0]", "relative file name"),
        ("shapes: aligned", "shapes: [{M: 1, N: 1}]", 17, "groups[0].shapes[0]", "value for K"),
        ("kernel: matmul", "kernel: matmul\nkernel: other", 4, "kernel", "on line 3 too"),
        (
            "credit: all",
            "require: [{that: global_load < 1, message: x}]",
            18,
            "groups[1].require[0].that",
            "`global_loads`",
        ),
        ("title:", "severity: {races: error}\ntitle:", 1, "severity", "Did you mean `race`?"),
    ],
)
def test_a_mistake_gives_file_line_key_and_fix(load, old, new, line, key, fix):
    with pytest.raises(UsageError) as caught:
        load(SPEC.replace(old, new, 1))
    assert f"assignment.yaml:{line}: {key}: " in str(caught.value)
    assert fix in str(caught.value)


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "empty"),
        ("- a\n- b", "expected keys and values"),
        ("title: a\n\tfiles: b", ":2: not valid YAML"),
        (b"\x00\x01\xff", "not YAML text"),
        ("a: " + "[" * 100_000, "nest"),
        (BOMB, "aliases"),
        ("a: &a [*a]", "aliases"),
        ("title: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_other_files_are_refused(load, text, said):
    with pytest.raises(UsageError, match=re.escape(said)):
        load(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_saved_on_windows_is_the_same(load, encoding):
    assert load(SPEC.replace("\n", "\r\n").encode(encoding)).fingerprint == load(SPEC).fingerprint


def test_an_exponent_without_a_point_is_a_number(load):
    assignment = load(SPEC.replace("role: output", "role: output, tolerance: {rtol: 1e-5}"))
    assert assignment.spec.args[2].tolerance.rtol == 1e-5


def test_points_do_not_change_the_fingerprint_but_shapes_do(load):
    original = load(SPEC).fingerprint
    assert load(SPEC.replace("points: 60", "points: 5").replace(", credit: all", "")).fingerprint == original
    assert load(SPEC.replace("shapes: aligned", "shapes: edge")).fingerprint != original


def test_parts_take_their_defaults_from_the_top(load):
    parts = "parts:\n  small: {defines: {BLOCK_SIZE: 8}}\n  usual: {}\n"
    assignment = load(SPEC.replace("points:", "part: small, points:") + parts)
    assert [part.defines["BLOCK_SIZE"] for part in assignment.parts.values()] == [8, 16]
    assert assignment.parts["small"].kernel == "matmul"


def test_an_unknown_name_suggests_a_bundled_one():
    with pytest.raises(UsageError, match="Did you mean `matmul`"):
        load_assignment("matmull")
