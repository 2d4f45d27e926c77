import gzip
import io
import os
import stat
import struct
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.intake import read_submission, select, submission
from grader.intake.formats import tarfile, zipfile
from grader.intake.items import Item
from tests.intake.packing import FORMS, KERNEL, OTHER, PACKERS, deflated64, packed, tarred, written, zipped


def read(tmp_path, name, data):
    return read_submission(written(tmp_path, {name: data}) / name)


@pytest.mark.portable
def test_every_packing_gives_the_same_submission_without_litter(tmp_path):
    files = {
        "lab/matmul.cu": KERNEL,
        "lab/answers.yaml": b"loads: 16\n",
        "lab/report.PDF": b"%PDF-1.4",
        "lab/a.out": b"\x7fELF",
        "lab/matmul.cu~": OTHER,
        "lab/.git/matmul.cu": OTHER,
        "lab/.ipynb_checkpoints/matmul-checkpoint.cu": OTHER,
        "lab/build/CMakeFiles/CMakeCUDACompilerId.cu": OTHER,
        "__MACOSX/lab/._matmul.cu": b"\0\5",
    }
    folder, *archives = (read_submission(packed(tmp_path, files, form)) for form in FORMS)
    assert folder.files == {"lab/answers.yaml": b"loads: 16\n", "lab/matmul.cu": KERNEL}
    assert folder.others == {"lab/report.PDF": 8}
    assert archives == [folder] * len(PACKERS)


def test_the_digest_follows_content_and_names(tmp_path):
    variants = [{"a.cu": KERNEL}, {"a.cu": OTHER}, {"b.cu": KERNEL}, {"a.cu": KERNEL, "plot.png": b"x"}]
    assert len({read(tmp_path, "x.zip", zipped(files)).digest for files in variants}) == 4


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("lab1.tar-2.gz", tarred({"./matmul.cu": KERNEL})),
        ("lab1.tar (1).gz", tarred({"matmul.cu": KERNEL})),
        ("lab1.tar.gz", tarred({"matmul.cu": KERNEL}, mode="w")),
        ("lab1.tar.gz", zipped({"matmul.cu": KERNEL})),
        ("LAB1.ZIP", zipped({"lab\\src\\matmul.cu": KERNEL})),
        ("lab1.zip", zipped({"inner.tgz": tarred({"again.zip": zipped({"matmul.cu": KERNEL})})})),
        ("lab1.tar", tarred({"inner.zip": zipped({"matmul.cu": KERNEL})}, mode="w")),
        ("lab1.txz", tarred({"matmul.cu": KERNEL}, mode="w:xz")),
        ("lab1.tbz2", tarred({"matmul.cu": KERNEL}, mode="w:bz2")),
        ("solution", KERNEL),
        ("solution.txt", KERNEL),
        ("matmul.cu.txt", KERNEL),
        (os.fsdecode(b"caf\xe9.cu"), KERNEL),
    ],
    ids=lambda value: ascii(value) if isinstance(value, str) else "",
)
def test_names_and_nesting_do_not_matter(tmp_path, name, data):
    chosen = select(read(tmp_path, name, data), ["matmul.cu"], [])
    assert (chosen.sources, chosen.findings) == ({"matmul.cu": KERNEL}, ())


def zip_with_link(target):
    link = zipfile.ZipInfo("matmul.cu")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    return zipped({link: target})


def nested(depth):
    return zipped({"matmul.cu": KERNEL} if depth == 1 else {"inner.zip": nested(depth - 1)})


def tar_claiming(size, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo("data.bin")
    info.size, info.type = size, kind
    return gzip.compress(info.tobuf(tarfile.GNU_FORMAT) + bytes(2048))


REFUSED = {
    "parent": (lambda: zipped({"matmul.cu": KERNEL, "a/../../x": b""}), "leads outside"),
    "absolute": (lambda: tarred({"matmul.cu": KERNEL, "/x": b""}), "leads outside"),
    "drive": (lambda: zipped({"C:\\x.cu": KERNEL}), "leads outside"),
    "zip link": (lambda: zip_with_link("../other/matmul.cu"), "link matmul.cu leads outside"),
    "symlink": (
        lambda: tarred({"matmul.cu": KERNEL}, [("x", tarfile.SYMTYPE, "/x")]),
        "link x leads outside",
    ),
    "hard link": (lambda: tarred({}, [("a/x.cu", tarfile.LNKTYPE, "../x.cu")]), "leads outside"),
    "deep": (lambda: nested(submission.MAX_NESTING + 1), "nested more than 4 deep"),
    "many": (lambda: zipped(dict.fromkeys(map(str, range(20_001)), b"")), "more than 20,000"),
    "bomb": (lambda: tar_claiming(1 << 40), "more than 512 MiB"),
    "long header": (lambda: tar_claiming(1 << 28, tarfile.XHDTYPE), "oversize header"),
    "large source": (lambda: zipped({"matmul.cu": b" " * (5 << 20)}), "larger than 4 MiB"),
    "many sources": (lambda: zipped({f"{i}.h": bytes(4 << 20) for i in range(17)}), "more than 64 MiB"),
    "cut short": (lambda: zipped({"matmul.cu": KERNEL})[:-30], "damaged"),
    "empty": (bytes, "damaged"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_bad_archives_are_refused_with_the_reason(tmp_path, case):
    make, reason = REFUSED[case]
    found = read(tmp_path, "work.zip", make())
    assert found.files == {}
    assert reason in found.problem.message
    chosen = select(found, ["matmul.cu"], [])
    assert (chosen.findings, chosen.left_open) == ((found.problem,), "unread")


def test_the_deepest_allowed_nesting_is_read(tmp_path):
    assert list(read(tmp_path, "work.zip", nested(submission.MAX_NESTING)).files.values()) == [KERNEL]


def test_a_bad_spare_archive_costs_only_a_warning(tmp_path):
    found = read(tmp_path, "work.zip", zipped({"data.tar.gz": tar_claiming(1 << 40), "matmul.cu": KERNEL}))
    chosen = select(found, ["matmul.cu"], [])
    assert chosen.sources == {"matmul.cu": KERNEL}
    assert [(finding.severity, finding.topic) for finding in chosen.findings] == [("warning", "data.tar.gz")]


def test_links_within_an_archive_are_copies(tmp_path):
    links = [("lab/a.h", tarfile.SYMTYPE, "../common/a.h"), ("lab/b.h", tarfile.LNKTYPE, "common/a.h")]
    found = read(tmp_path, "work.tar.gz", tarred({"common/a.h": KERNEL}, links))
    assert found.files == dict.fromkeys(["common/a.h", "lab/a.h", "lab/b.h"], KERNEL)


def test_a_clone_cannot_link_to_a_classmate(tmp_path):
    written(tmp_path, {"ann/matmul.cu": KERNEL, "bo/spare.cu": OTHER})
    (tmp_path / "bo/matmul.cu").symlink_to("../ann/matmul.cu")
    (tmp_path / "bo/src").symlink_to(tmp_path / "ann")
    os.mkfifo(tmp_path / "bo/pipe.cu")
    found = read_submission(tmp_path / "bo")
    assert found.files == {"spare.cu": OTHER}
    assert "matmul.cu was refused: it is a link" in select(found, ["matmul.cu"], []).findings[0].message


def test_one_name_twice_in_an_archive_is_ambiguous(tmp_path):
    found = read(tmp_path, "work.tar.gz", tarred({"a.cu": KERNEL, "./a.cu": OTHER, "b.cu": KERNEL}))
    assert select(found, ["a.cu", "b.cu"], []).ambiguous


def test_a_missing_path_and_a_foreign_archive_are_explained(tmp_path):
    assert "absent.cu" in read_submission(tmp_path / "absent.cu").problem.message
    assert "only zip and tar" in read(tmp_path, "work.rar", b"Rar!").problem.message


def stored_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("lab/matmul.cu"), KERNEL)
    return buffer.getvalue()


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(
    st.sampled_from(
        [stored_zip(), tarred({"é/matmul.cu": KERNEL}, mode="w")[:2560], tarred({"a.cu": KERNEL})]
    ),
    st.lists(st.tuples(st.integers(0, 2559), st.integers(0, 255)), max_size=4),
    st.integers(0, 40),
)
def test_a_damaged_archive_never_raises(archive, changes, cut):
    data = bytearray(archive)
    for position, value in changes:
        data[position % len(data)] = value
    damaged = bytes(data[: len(data) - cut])
    found = submission.gather([Item("work.zip", len(damaged), lambda: damaged)], "work.zip")
    chosen = select(found, ["matmul.cu"], [])
    assert chosen.sources or chosen.findings[0].kind == "missing-file"


@pytest.mark.portable
@pytest.mark.parametrize(
    ("name", "form"),
    [("a.tar.zst", "tar.zst"), ("a.tzst", "tar.zst"), ("a.tar-2.zst", "tar.zst"), ("a.zip", "zstd.zip")],
)
def test_zstandard_is_read_and_damage_to_it_is_named(tmp_path, name, form):
    source = KERNEL + b"".join(b"// %d\n" % (number * number) for number in range(50_000))
    data = PACKERS[form]({"matmul.cu": source})
    assert read(tmp_path, name, data).files == {"matmul.cu": source}
    for damaged in (data[: len(data) // 2], data[:60] + bytes(200) + data[260:]):
        assert "damaged" in read(tmp_path, name, damaged).problem.message


@pytest.mark.parametrize("form", PACKERS)
def test_a_flipped_bit_never_becomes_the_students_text(tmp_path, form):
    files = {"matmul.cu": KERNEL + b"".join(b"// %d\n" % (number * number) for number in range(50_000))}
    data = PACKERS[form](files)
    for at in range(200, len(data) - 200, len(data) // 20):
        found = read(tmp_path, f"a.{form}", data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        assert found.files == files or (not found.files and "damaged" in found.problem.message)


def test_stray_bytes_after_a_tar_gz_do_no_harm(tmp_path):
    assert read(tmp_path, "a.tar.gz", tarred({"matmul.cu": KERNEL}) + b"\r\n").files == {"matmul.cu": KERNEL}


def test_deflate64_unpacks_no_more_than_the_size_that_it_declares(tmp_path):
    data = bytearray(deflated64({"matmul.cu": bytes(64 << 20)}))
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, 5000)
    tracemalloc.start()
    try:
        found = read(tmp_path, "a.zip", bytes(data))
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()
    assert "damaged" in found.problem.message


@pytest.mark.parametrize("form", FORMS)
def test_an_included_file_is_read_whatever_its_suffix(tmp_path, form):
    by_macro = b'#define TABLE "table.txt"\n#include TABLE\n'
    files = {"deep": b"2\n", "table.txt": b'1,\n#include "deep"\n', "matmul.cu": by_macro}
    found = read_submission(packed(tmp_path, files | {"notes.txt": b"Hello"}, form))
    assert found.files == files


def test_a_name_in_utf_8_needs_no_flag(tmp_path):
    data = zipped({"groXXe.cu": KERNEL}).replace(b"groXXe", "große".encode())
    assert list(read(tmp_path, "a.zip", data).files) == ["große.cu"]
