from pathlib import Path

import pytest

from grader.author import reference_page, scaffold
from grader.author.examples import examples_of
from grader.errors import UsageError
from grader.spec.loader import bundled_names, load_assignment
from tests.support import ROOT, grade


def created(folder, files):
    scaffold.write(folder, files)
    return load_assignment(str(folder))


@pytest.mark.parametrize("name", bundled_names())
def test_a_copy_is_complete_private_and_self_contained(tmp_path, name):
    copy, original = created(tmp_path / "mine", scaffold.like(name)), load_assignment(name)
    assert sorted(copy.files.values()) == sorted(original.files.values())
    assert all((tmp_path / "mine" / path).resolve().is_relative_to(tmp_path / "mine") for path in copy.files)
    assert [it.expected for it in examples_of(copy)] == [it.expected for it in examples_of(original)]
    assert (tmp_path / "mine").stat().st_mode & 0o077 == 0
    assert "grader check mine.zip" in (tmp_path / "mine" / "README.md").read_text("utf-8")


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine", "utf-8")
    with pytest.raises(UsageError, match="is there already"):
        scaffold.write(tmp_path, scaffold.plain())
    with pytest.raises(UsageError, match="Did you mean `histogram`"):
        scaffold.like("histogramm")


@pytest.mark.parametrize(
    "example",
    [
        "matmul/tiled",
        "matmul/naive",
        "transpose/padded-tile",
        "histogram/private-counts",
        "convolution/naive",
    ],
)
def test_a_draft_finds_the_shapes_of_a_bundled_kernel(tmp_path, example):
    name = example.partition("/")[0]
    draft = created(tmp_path, scaffold.drafted(ROOT / "submissions" / example / f"{name}.cu", None)).spec
    real = load_assignment(name).spec
    assert [(it.name, it.type, it.shape, it.memory) for it in draft.args] == [
        (it.name, it.type, it.shape, it.memory) for it in real.args
    ]
    if name != "histogram":
        assert [it.split()[0] for it in draft.launch.grid] == [it.split()[0] for it in real.launch.grid]


def test_a_draft_works_as_it_is(tmp_path):
    (tmp_path / "types.h").write_text('#pragma once\n#include "types.h"\ntypedef double real;\n', "utf-8")
    source = """#include "types.h"\r
        __global__ void other(int* p) { p[0] = 1; }\r
        __global__ void total(real scale, const real* __restrict__ x, real sum[], size_t count) {\r
            size_t i = blockIdx.x * blockDim.x + threadIdx.x;\r
            if (i < count) atomicAdd(sum, scale * x[i]);\r
        }"""
    (tmp_path / "mine.cu").write_text(source, "utf-8")
    with pytest.raises(UsageError, match="--kernel: other, total"):
        scaffold.drafted(tmp_path / "mine.cu", None)
    draft = created(tmp_path / "draft", scaffold.drafted(tmp_path / "mine.cu", "total"))
    assert [(it.type, it.shape, it.role) for it in draft.spec.args[1:3]] == [
        ("double", ["count"], "input"),
        ("double", [1], "inout"),
    ]
    assert grade(draft, draft.files["solution/total.cu"].decode()).score == 100
    assert not draft.files_in("provided")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int main() {}", "no __global__ function"),
        ("__global__ void k(Matrix m, float* y) { y[0] = 1; }", "`Matrix m` is neither"),
        ("__global__ void k(const float* x) {}", "stores to none"),
        ("__global__ void k() {}", "stores to none"),
        ("", "cannot be used"),
    ],
)
def test_what_cannot_be_drafted_says_why(tmp_path, source, message):
    (tmp_path / "k.cu").write_text(source, "utf-8")
    with pytest.raises(UsageError, match=message):
        scaffold.drafted(tmp_path / "k.cu", None)


def test_the_schema_and_the_reference_page_are_current():
    fix = "run: python -m grader.author.reference_page docs"
    assert Path(ROOT, "docs/spec.md").read_text("utf-8") == reference_page.page(), fix
    assert Path(ROOT, "docs", reference_page.SCHEMA_FILE).read_text("utf-8") == reference_page.schema(), fix
