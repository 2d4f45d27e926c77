import subprocess
from pathlib import Path

import pytest

from grader.sandbox import Policy, Sandbox, missing


@pytest.fixture(autouse=True)
def needs_a_sandbox():
    if reason := missing():
        pytest.skip(reason)


@pytest.fixture(scope="session")
def probe(tmp_path_factory):
    program = tmp_path_factory.mktemp("probe") / "probe"
    subprocess.run(["gcc", "-w", "-pthread", Path(__file__).with_name("probe.c"), "-o", program], check=True)
    return program


@pytest.fixture
def scratch(tmp_path):
    folder = tmp_path / "scratch"
    folder.mkdir()
    return folder


@pytest.fixture
def attempt(probe, scratch):
    def run(what, target="", enabled=True, **policy):
        return Sandbox(enabled).run([probe, what, str(target)], Policy(scratch=scratch, **policy))

    return run
