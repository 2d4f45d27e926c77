"""`check`, `run` and `pack` replace their own kind of file, and no other."""

import zipfile

import pytest

from tests.support import run_grader, twice, write_assignment

CHECK = ("check", "lab", "twice.cu", "--out", ".", "--junit", "junit.xml")
RUN = ("run", "main.cu", "--json", "findings.json")
PACK = ("pack", "lab", "--out", "lab.zip")


@pytest.fixture
def folder(tmp_path):
    write_assignment(tmp_path / "lab")
    (tmp_path / "twice.cu").write_text(twice(), "utf-8")
    (tmp_path / "main.cu").write_text("int main() {}", "utf-8")
    return tmp_path


def assert_refused(command, path):
    before = path.read_bytes()
    finished = run_grader(*command, cwd=path.parent)
    assert finished.returncode == 2 and f"{path.name} would be overwritten" in finished.stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        (CHECK, "report.html", "<!doctype html>\n<h1>My lab report</h1>"),
        (CHECK, "result.json", '{"format": 1, "milliseconds": 3}'),
        (CHECK, "junit.xml", '<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="pytest tests"/>'),
        (RUN, "findings.json", '{"findings": []}'),
        (("run", "main.cu", "--json", "main.cu"), "main.cu", "int main() {}"),
        (PACK, "lab.zip", "not even a zip"),
    ],
)
def test_another_file_is_left_alone(folder, command, name, text):
    (folder / name).write_text(text, "utf-8")
    assert_refused(command, folder / name)


@pytest.mark.parametrize("command", [CHECK, RUN, PACK], ids=lambda command: command[0])
def test_an_empty_file_and_then_its_own_are_replaced(folder, command):
    (folder / command[-1]).touch()
    for _ in range(2):
        assert run_grader(*command, cwd=folder).returncode == 0
        assert (folder / command[-1]).stat().st_size


def test_a_pack_replaces_neither_the_other_kind_nor_one_that_was_added_to(folder):
    assert run_grader(*PACK, cwd=folder).returncode == 0
    assert_refused((*PACK, "--for", "gradescope"), folder / "lab.zip")
    with zipfile.ZipFile(folder / "lab.zip", "a") as archive:
        archive.write(folder / "twice.cu", "mine.cu")
    assert_refused(PACK, folder / "lab.zip")
