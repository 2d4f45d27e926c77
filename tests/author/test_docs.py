"""The manual's commands and examples work as they are written."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import typer
import yaml

from grader.cli import COMMANDS, application
from grader.spec.loader import load_assignment
from tests.support import EXAMPLES, ROOT, run_grader

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
HANDOUTS = sorted(ROOT.glob("assignments/*/README.md"))
RUN_HERE = re.compile(r"(grader|cp|cd|python3 -m zipfile) ")
NEVER_ENDS_HERE = re.compile(r"--scheduler|--watch|--backend gpu")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines())
    return [line for line in lines if RUN_HERE.match(line) and not NEVER_ENDS_HERE.search(line)]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture
def clone(tmp_path):
    """With the files that the pages say their reader already has."""
    for folder in ("assignments", "reference", "submissions"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    (tmp_path / "download").mkdir()
    shutil.copy(EXAMPLES / "naive" / "matmul.cu", tmp_path / "download" / "leeann_3141_1_matmul.cu")
    shutil.make_archive(tmp_path / "submissions", "zip", tmp_path / "download")
    (tmp_path / "gradebook.csv").write_text(
        'Student,ID,Section,Matrix multiplication\n"Lee, Ann",3141,A,\n', "utf-8"
    )
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=name_of)
def test_a_pages_commands_run(page, clone):
    if page.name == "students.md":
        assert run_grader("pack", "transpose", cwd=clone).returncode == 0
    for line in commands(page):
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            clone /= arguments[0]
        elif program == "grader":
            finished = run_grader(*arguments, cwd=clone, GRADER_PINNED_MANAGED="1")
            status = int(stated[1]) if (stated := re.search(r"# .*status (\d)", line)) else 0
            assert finished.returncode == status, f"{line}\n{finished.stdout}{finished.stderr}"
        else:
            subprocess.run([program, *arguments], cwd=clone, check=True)


@pytest.mark.parametrize("page", PAGES + HANDOUTS, ids=name_of)
def test_every_option_and_link_that_a_page_names_exists(page):
    known = typer.main.get_command(application()).commands
    for command, rest in re.findall(rf"grader ({'|'.join(COMMANDS)})\b([^`#\n]*)", page.read_text("utf-8")):
        options = {"--help", *(name for it in known[command].params for name in it.opts + it.secondary_opts)}
        assert set(re.findall(r"(?<![\w'-])--[a-z][\w-]*", rest.partition(" -- ")[0])) <= options
    for target, anchor in re.findall(r"\]\((?!\w+:)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings
        ]


def test_the_authors_example_spec_loads(tmp_path):
    (tmp_path / "assignment.yaml").write_text(blocks(ROOT / "docs/authors.md", "yaml")[0], "utf-8")
    (tmp_path / "reference.cu").touch()
    (tmp_path / "solution").mkdir()
    assert load_assignment(str(tmp_path)).parts[""].function == "scale"


def test_the_notebooks_cells_run(clone, monkeypatch):
    (_, _, source), call = (cell.partition("\n") for cell in blocks(ROOT / "docs/students.md", "python"))
    monkeypatch.chdir(clone)
    (clone / "transpose.cu").write_text(source, "utf-8")
    assert run_grader("pack", "transpose", cwd=clone).returncode == 0
    names = {}
    exec("".join(call), names)
    assert names["report"].score == 60


def test_the_action_checks_what_the_workflow_gives_it(clone):
    action = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
    given = yaml.safe_load(blocks(ROOT / "docs/ci.md", "yaml")[0])["jobs"]["check"]["steps"][-1]["with"]
    assert set(given) <= set(action["inputs"])
    inputs = {name: it.get("default") for name, it in action["inputs"].items()}
    inputs |= {"assignment": "transpose", "submission": "my $(file).cu", "min-score": "60"}
    shutil.copy(ROOT / "submissions/transpose/unguarded-load/transpose.cu", clone / inputs["submission"])
    installed = clone / "temp/cuda-grader/bin/grader"
    installed.parent.mkdir(parents=True)
    installed.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m grader "$@"\n', "utf-8")
    installed.chmod(0o755)

    step = next(step for step in action["runs"]["steps"] if step.get("id") == "check")
    environment = {name: inputs[re.search(r"inputs\.(\S+)", it)[1]] for name, it in step["env"].items()}
    environment |= {"RUNNER_TEMP": "temp", "GITHUB_ACTIONS": "true", "GITHUB_OUTPUT": "outputs"}
    environment |= {"GITHUB_WORKSPACE": str(clone), "GITHUB_STEP_SUMMARY": "summary"}
    said = subprocess.check_output(["bash", "-ec", step["run"]], cwd=clone, env=os.environ | environment)
    assert b"::error file=my $(file).cu,line=6" in said
    outputs = dict(line.split("=") for line in (clone / "outputs").read_text("utf-8").split())
    assert set(outputs) == {re.search(r"outputs\.(\w+)", it["value"])[1] for it in action["outputs"].values()}
    assert (
        float(outputs["score"]) == json.loads((clone / "grader-out/result.json").read_text("utf-8"))["score"]
    )
