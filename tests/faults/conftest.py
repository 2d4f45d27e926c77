import shutil

import pytest

from tests.faults import lab


@pytest.fixture(scope="session")
def graded_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graded")
    lab.lay_out(folder / "course")
    finished = lab.grade(folder / "course")
    assert (finished.returncode, lab.final_grades(folder / "course")) == (0, lab.GRADES), finished.stderr
    shutil.copytree(folder / "course", folder / "copy")
    return folder


@pytest.fixture
def course(graded_once):
    """As the first run left it, at the same path, which its results folder remembers."""
    shutil.rmtree(graded_once / "course")
    return shutil.copytree(graded_once / "copy", graded_once / "course")
