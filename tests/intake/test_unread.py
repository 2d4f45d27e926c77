"""What the grader could not read leaves points open. What was never handed in does not."""

import pytest

from grader.intake import read_submission, select
from tests.intake.packing import KERNEL, OTHER, written

SEVEN_ZIP = b"7z\xbc\xaf\x27\x1c"
STARTER = b"// Your code\n__global__ void matmul() {}\n"
SPARE = {"test.cu": b"int main() {}\n"}
HUGE = KERNEL + b" " * (5 << 20)
OPEN = {
    "foreign archive": (SPARE | {"lab.7z": SEVEN_ZIP}, "lab.7z was not opened"),
    "rare archive": ({"report.pdf": b"%PDF", "lab.tar.lz": b"LZIP"}, "lab.tar.lz was refused"),
    "damaged archive": (SPARE | {"lab.zip": b"PK"}, "damaged"),
    "starter beside an archive": ({"matmul.cu": STARTER, "mine.rar": b"Rar!"}, "mine.rar was not opened"),
    "empty beside an archive": ({"matmul.cu": b"", "mine.rar": b"Rar!"}, "mine.rar was not opened"),
    "oversize": (SPARE | {"matmul.cu": HUGE}, "larger than 4 MiB"),
    "oversize and renamed": (SPARE | {"mine.cu": HUGE}, "larger than 4 MiB"),
    "no byte order mark": ({"matmul.cu": KERNEL.decode().encode("utf-16-le")}, "matmul.cu is not plain text"),
    "rich text": ({"matmul.cu": b"{\\rtf1 " + KERNEL}, "matmul.cu is not plain text"),
    "garbled header": (
        {"matmul.cu": b'#include "k.h"\n', "k.h": KERNEL.decode().encode("utf-32")},
        "k.h is not plain text",
    ),
}
FINAL = {
    "nothing": {},
    "only a report": {"report.pdf": b"%PDF"},
    "empty": {"matmul.cu": b"\n"},
    "starter": {"matmul.cu": STARTER},
    "compiled over": {"matmul.cu": b"\x7fELF" + bytes(100)},
    "work beside an archive": {"matmul.cu": OTHER, "data.7z": SEVEN_ZIP},
    "only an oversize header unread": SPARE | {"table.h": HUGE},
}


def choose(folder, files):
    submission = read_submission(written(folder, files))
    return select(submission, ["matmul.cu"], [], starters={"matmul.cu": STARTER}, entry="matmul")


@pytest.mark.parametrize("case", OPEN)
def test_unread_work_is_left_open_with_one_cause(tmp_path, case):
    files, cause = OPEN[case]
    chosen = choose(tmp_path, files)
    assert chosen.left_open == "unread"
    assert [cause in found.message for found in chosen.findings] == [True]


@pytest.mark.parametrize("case", FINAL)
def test_work_that_was_read_or_never_came_is_not(tmp_path, case):
    assert choose(tmp_path, FINAL[case]).left_open is None


def test_a_link_to_a_folder_elsewhere_may_hold_the_work(tmp_path):
    work = written(tmp_path / "work", SPARE)
    (work / "src").symlink_to(written(tmp_path / "elsewhere", {"matmul.cu": KERNEL}))
    assert choose(work, {}).left_open == "unread"
