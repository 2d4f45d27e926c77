import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.intake import Submission, select
from tests.intake.packing import KERNEL, OTHER, written

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def choose(files, wanted=("matmul.cu",), provided=(), optional=(), **hints):
    return select(Submission(files), wanted, provided, optional, **hints)


@seeded
@given(
    folder=st.lists(st.sampled_from(["HW05", "my lab", "src", "é"]), max_size=4),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    number=st.sampled_from(["", "-2", " (1)", "(3)", "-1-2", " 2", "-0a1b2c3d-0000-1111-2222-0123456789ab"]),
    line_end=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    mark=st.sampled_from([b"", b"\xef\xbb\xbf"]),
    beside=st.sampled_from([{}, {"HW04/task1.cu": OTHER}, {"spare.cu": OTHER, "reduce.cuh": OTHER}]),
)
def test_files_as_people_save_them_equal_the_clean_ones(folder, case, number, line_end, mark, beside):
    clean = {"reduce.cu": b'#include "reduce.cuh"\n' + KERNEL, "task1.cu": b"int main() {\n}\n"}
    saved = {
        "/".join([*folder, case(name.replace(".", f"{number}."))]): mark + text.replace(b"\n", line_end)
        for name, text in clean.items()
    }
    chosen = choose(saved | beside, list(clean), ["reduce.cuh"])
    assert (chosen.sources, chosen.findings, chosen.ambiguous) == (clean, (), False)


@seeded
@given(st.binary(max_size=8).filter(lambda stray: not {10, 13} & set(stray)))
def test_stray_bytes_in_a_comment_leave_valid_text_on_the_same_lines(stray):
    text = choose({"matmul.cu": b"// " + stray + b"\n" + KERNEL}).sources["matmul.cu"].decode()
    assert text.split("\n")[1:] == KERNEL.decode().split("\n")
    assert "\0" not in text


@pytest.mark.parametrize(
    "paths",
    [
        ("matmul.cu", "matmul-2.cu"),
        ("matmul.cu", "old/matmul.cu"),
        ("MatMul.cu", "matmul.cu"),
        ("a.cu", "b.cu"),
    ],
)
def test_two_possible_answers_are_both_named_unless_they_agree(paths):
    chosen = choose(dict(zip(paths, (KERNEL, OTHER), strict=True)))
    assert chosen.ambiguous
    assert chosen.sources == {}
    assert set(chosen.findings[0].message.rpartition(": ")[2].split(", ")) == set(paths)
    same = choose(dict(zip(paths, (KERNEL, KERNEL.replace(b"\n", b"\r\n")), strict=True)))
    assert (same.sources, same.findings) == ({"matmul.cu": KERNEL}, ())


def test_the_named_file_wins_over_spares_and_empty_copies():
    files = {"matmul.cu": KERNEL, "matmul_old.cu": OTHER, "test.cu": OTHER, "x/matmul.cu": b""}
    assert choose(files).sources == {"matmul.cu": KERNEL}


def test_a_loose_correction_beside_a_complete_archive_is_ambiguous():
    files = {"lab.zip/a.cu": KERNEL, "lab.zip/b.cu": KERNEL, "b.cu": OTHER}
    assert choose(files, ["a.cu", "b.cu"]).ambiguous


def test_the_starter_and_the_handouts_folder_settle_a_tie():
    files = {"HW04/matmul.cu": OTHER, "hw_5/matmul.cu": KERNEL}
    assert choose(files).ambiguous
    assert choose(files, folder="HW05").sources == {"matmul.cu": KERNEL}
    assert choose(files, starters={"matmul.cu": OTHER}).sources == {"matmul.cu": KERNEL}
    assert choose({"matmul.cu": OTHER}, starters={"matmul.cu": OTHER}).sources == {"matmul.cu": OTHER}


def test_what_the_handouts_folder_lacks_is_not_taken_from_another_assignment():
    files = {"HW04/matmul.cu": OTHER, "HW04/task2.cu": OTHER, "HW05/task2.cu": KERNEL}
    chosen = choose(files, ["matmul.cu", "task2.cu"], folder="HW05")
    assert chosen.sources == {"task2.cu": KERNEL}
    assert [found.file for found in chosen.findings] == ["matmul.cu"]


def test_an_untouched_starter_does_not_hide_work_under_another_name():
    files = {"matmul.cu": OTHER, "mine.cu": KERNEL}
    assert choose(files, starters={"matmul.cu": OTHER}).ambiguous
    another_parts = {"matmul.cu": OTHER, "mine.cu": b""}
    assert choose(files, starters=another_parts).sources == {"matmul.cu": OTHER}


def test_numbered_names_that_the_assignment_asks_for_are_not_resubmissions():
    files = {"task.cu": KERNEL, "task-2.cu": OTHER}
    assert choose(files, list(files)).sources == files


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.cu": KERNEL}, "b.cu is missing. The submission holds a.cu"),
        ({"a.cu": KERNEL, "b.cu": b"\xef\xbb\xbf \r\n"}, "b.cu is empty"),
        (
            {"a.cu": KERNEL, "b.cu": KERNEL.decode().encode("utf-32")},
            "b.cu is not plain text in UTF-8 or UTF-16",
        ),
        ({"a.cu": KERNEL, "b.cu": b"{\\rtf1 int x;}"}, "b.cu is not plain text in UTF-8 or UTF-16"),
    ],
)
def test_one_unusable_file_leaves_the_other(files, message):
    chosen = choose(files, ["a.cu", "b.cu"])
    assert (chosen.sources, chosen.ambiguous) == ({"a.cu": KERNEL}, False)
    assert [(found.kind, found.file, found.message) for found in chosen.findings] == [
        ("missing-file", "b.cu", message)
    ]


def test_optional_files_come_from_beside_the_answer_and_are_not_missed():
    files = {"HW5/matmul.cu": KERNEL, "HW5/Answers.yml": b"a: 1", "HW4/answers.yaml": b"a: 2"}
    assert choose(files, optional=["answers.yaml"]).sources["answers.yaml"] == b"a: 1"
    assert choose({"x.cu": KERNEL}, optional=["answers.yaml"]).findings == ()


def test_the_selection_compiles_however_the_includes_were_spelled(tmp_path):
    files = {
        "lab/src/Main-2.cpp": b'#include <Kernel.cu>\n#include "..\\Include\\util.h"\n#include "../Given.H"\n'
        b'#include <math.h>\n  #  include <far.h>\n/*\n#include "unused.h"\n*/\n'
        b"static_assert(KERNEL + UTIL + DEEP + GIVEN + FAR == 5 && __LINE__ == 9 && M_PI > 3);\n",
        "lab/src/kernel.cu": b"#define KERNEL 1\n",
        "lab/include/Util.h": b'#pragma once\n#include "detail/deep.inl"\n#define UTIL 1\n',
        "lab/include/detail/deep.inl": b'#include "../util.h"\n#include "given.h"\n#define DEEP 1\n',
        "lab/given.h": b"#error the student's copy\n",
        "lab/src/math.h": b"#error a stub\n",
        "lab/src/unused.h": b"\n",
        "common/inc/far.h": b"#define FAR 1\n",
        "other-lab/include/util.h": b"#error another lab\n",
    }
    chosen = choose(files, ["main.cpp", "kernel.cu"], ["given.h"])
    assert set(chosen.sources) == {
        "main.cpp",
        "kernel.cu",
        "Include/util.h",
        "Include/detail/deep.inl",
        "far.h",
    }
    written(tmp_path, chosen.sources | {"given.h": b"#define GIVEN 1\n"})
    subprocess.run(["g++", "-fsyntax-only", "-I.", "main.cpp"], cwd=tmp_path, check=True)


def test_a_file_that_the_other_includes_is_no_rival():
    chosen = choose({"mine.cu": b'#include "helper.cu"\n', "helper.cu": KERNEL})
    assert chosen.origins == {"matmul.cu": "mine.cu", "helper.cu": "helper.cu"}


def test_equal_files_with_different_headers_are_ambiguous():
    main = b'#include "tile.h"\n'
    assert choose({"a/matmul.cu": main, "a/tile.h": KERNEL, "b/matmul.cu": main, "b/tile.h": OTHER}).ambiguous
    assert choose({"matmul.cu": main, "a/tile.h": KERNEL, "b/tile.h": OTHER}).ambiguous


@seeded
@given(
    st.lists(
        st.lists(st.sampled_from(["..", ".", "", "a", "a.h", "A.h", "matmul.cu"]), max_size=4), max_size=5
    )
)
def test_no_include_leads_a_source_out_of_the_build_folder_or_onto_another(spellings):
    text = "".join(f'#include "{"/".join(steps)}"\n' for steps in spellings).encode() + KERNEL
    files = {"x/matmul.cu": text, "x/a.h": text + b"//", "x/a/a.h": text + b"///", "a.h": OTHER}
    chosen = choose(files)
    for key, source in chosen.sources.items():
        assert not {"", ".", ".."} & set(key.split("/"))
        assert not any(other.startswith(f"{key}/") for other in chosen.sources)
        assert source.count(b"\n") == files[chosen.origins[key]].count(b"\n")


def test_intake_loads_nothing_heavy():
    code = "import sys, grader.intake; sys.exit(bool({'numpy', 'yaml', 'rich'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_is_read_with_its_includes(encoding):
    clean = {"matmul.cu": '#include "tile.h"\n// größe\n' + KERNEL.decode(), "tile.h": "#define TILE 16\n"}
    saved = {name: ("\ufeff" + text.replace("\n", "\r\n")).encode(encoding) for name, text in clean.items()}
    chosen = choose(saved)
    assert (chosen.sources, chosen.findings) == ({name: text.encode() for name, text in clean.items()}, ())


@pytest.mark.parametrize(
    ("one", "other", "differ"),
    [
        ("void f() {\n    a = b + 1;\n}\n", "void f()\n{\n\n\ta=b+1;  \n}", False),
        ("#define N 16 // side\nint a;", "  # define N\t16   //side\n\nint  a;", False),
        ('puts("a b");', 'puts("a  b");', True),
        ("c = ' ';", "c = '\t';", True),
        ("a = b + +c;", "a = b ++c;", True),
        ("int a;", "inta;", True),
        ("// wait\n__syncthreads();", "// wait __syncthreads();", True),
        ("#define N 1\n+ 1", "#define N 1 + 1", True),
        ("#define N \\\n1\n+ 1", "#define N \\\n1 + 1", True),
        ("#define F(x) + 1", "#define F (x) + 1", True),
    ],
)
def test_copies_are_one_file_unless_their_white_space_means_something(one, other, differ):
    chosen = choose({"matmul.cu": one.encode(), "handin.tgz/matmul.cu": other.encode()})
    assert chosen.ambiguous == differ
    assert chosen.origins == ({} if differ else {"matmul.cu": "matmul.cu"})


def test_a_reindented_starter_is_still_the_starter():
    files = {"matmul.cu": OTHER.replace(b" { }", b"\n{\n}"), "v2/matmul.cu": KERNEL}
    assert choose(files, starters={"matmul.cu": OTHER}).sources == {"matmul.cu": KERNEL}


def test_files_that_never_mention_the_entry_point_are_no_rivals():
    spares = {"reduce.cu": b"int reduce();", "task1.cu": b"int main() {}"}
    chosen = choose(spares, entry="matmul")
    assert chosen.left_open is None
    assert [found.message[:20] for found in chosen.findings] == ["matmul.cu is missing"]
    mine = {"mine.cu": b'#include "tiles.cuh"\n', "tiles.cuh": KERNEL}
    assert choose(spares | mine, entry="matmul").origins["matmul.cu"] == "mine.cu"
    assert choose(spares | mine | {"also.cu": OTHER}, entry="matmul").ambiguous
    assert choose({"lone.cu": b"int matmol();"}, entry="matmul").origins == {"matmul.cu": "lone.cu"}


@pytest.mark.parametrize(
    "lines",
    [
        b'#define H "inc/m.h"\n#include H\n',
        b"#define H \\\n <m.h>\n#include H\n",
        b"#define TEXT(x) #x\n#include TEXT(m.h)\n",
        b'#include "config.h"\n#include CHOSEN\n',
    ],
)
def test_a_header_named_by_a_macro_is_found(tmp_path, lines):
    files = {
        "lab/matmul.cu": lines + b"static_assert(DEEP);\n",
        "lab/config.h": b'#define CHOSEN "inc/m.h"\n',
        "lab/inc/m.h": b'#define NEXT "deep.h"\n#include NEXT\n',
        "lab/inc/deep.h": b"#define DEEP 1\n",
        "lab/unused.h": b"#error\n",
    }
    chosen = choose(files)
    assert "unused.h" not in chosen.sources
    written(tmp_path, chosen.sources)
    subprocess.run(["g++", "-fsyntax-only", "-I.", "-xc++", "matmul.cu"], cwd=tmp_path, check=True)
