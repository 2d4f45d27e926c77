import json
import re
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from grader.atomic import write_atomically
from grader.errors import MachineError, UsageError
from grader.findings import Finding, Site
from grader.report import course, files, github, gradescope, junit, student, terminal
from grader.result.model import CaseResult, Cause, GroupResult
from tests.report.samples import HOSTILE, SOURCE, full, scored, sweep


def commands_in(log):
    """What GitHub's runner would obey."""
    return [line for line in re.split("[\r\n]", log) if line.lstrip().startswith("::") or "##[" in line]


def test_a_finding_quotes_its_lines_with_their_notes(capsys):
    sites = (Site("a.cu", 5, "written"), Site("a.cu", 6, "read"))
    terminal.print_findings(
        [Finding("race", "on s[0]", "error", "a.cu", 5, "Why?", sites)], {"a.cu": SOURCE}, True
    )
    assert capsys.readouterr().err.splitlines() == [
        "a.cu:5: error: on s[0] [race]",
        "     5 | s[threadIdx.x] = x[32 * threadIdx.x];          written",
        "     6 | y[threadIdx.x] = 2.0f * s[63 - threadIdx.x];   read",
        "  Why?",
        "",
    ]


def test_lines_are_numbered_as_the_compiler_numbers_them():
    source = "one\x0c\u2028still one\r\ntwo\r\n"
    assert "2 | two" in terminal.finding_text(Finding("race", "", file="a.cu", line=2), {"a.cu": source})


def test_the_terminal_says_what_was_not_checked_and_how_to_repeat_a_case(capsys):
    terminal.print_result(full(), None, "my file.cu")
    printed = capsys.readouterr().out
    assert "Not checked: Large (10 points). It needs a GPU." in printed
    assert "grader check scale 'my file.cu' --case 'n=3 text'" in printed
    assert "38 / 80 checked, 20 not checked" in printed


@pytest.mark.parametrize(
    "text", [HOSTILE, ":::error::x", "\u2003::error::x", "###[error]", "\x85::a::", "\udcff"]
)
def test_student_text_cannot_steer_the_terminal_or_a_runner(capsys, text):
    terminal.print_result(full(text), None, text)
    printed = capsys.readouterr().out
    assert commands_in(printed) == []
    assert printed.replace("\n", "").isprintable()


def test_cpp_stays_readable():
    assert terminal.inert("std::reduce(a ## b[0])") == "std::reduce(a ## b[0])"


def test_a_result_comes_back_as_it_was_written(tmp_path):
    assert files.write_result(full(HOSTILE), tmp_path / "new") == tmp_path / "new" / "report.html"
    assert files.read_result(tmp_path / "new" / "result.json") == full(HOSTILE)
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == ["report.html", "result.json"]


@pytest.mark.parametrize("content", [b"", b'{"format": 1, "ti', b'{"format": 2}', b'{"title": "\xff"}'])
def test_a_damaged_result_is_named(tmp_path, content):
    (tmp_path / "result.json").write_bytes(content)
    with pytest.raises(UsageError, match=r"result\.json is not a result"):
        files.read_result(tmp_path)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    write_atomically(tmp_path / "file", b"old")
    with pytest.raises(TypeError):
        write_atomically(tmp_path / "file", "not bytes")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("render", [student.render, junit.render, gradescope.render, github.summary])
def test_no_format_shows_a_hidden_case(render):
    assert "SECRET" not in render(full())


@pytest.mark.parametrize(
    "filler",
    ["\n" * 10**6, "x" * 10**6, "a[0]<1;\n" * 1400, "'\"<&" * 90 + "\n", "\0" * 399 + "\n"],
    ids=range(5),
)
@pytest.mark.parametrize("copies", [1, 250])
def test_the_report_stays_small_whatever_the_source(filler, copies):
    source = SOURCE + (filler * copies)[: 10**6]
    html = student.render(replace(full(), sources={"text.cu": source, "more.cu": source}))
    assert len(html.encode()) < 500_000
    assert 'id="s0-5"' in html


def test_junit_has_a_test_for_each_public_case():
    root = ElementTree.fromstring(junit.render(full(HOSTILE)).encode())
    outcomes = [[child.tag for child in test if child.tag != "system-out"] for test in root.iter("testcase")]
    assert outcomes == [[], *[["failure"]] * 4, ["skipped"], ["skipped"]]
    assert [root.get(name) for name in ("tests", "failures", "skipped", "errors")] == ["7", "4", "2", "0"]
    failure = root.find(".//failure")
    assert (failure.get("type"), failure.get("message")[:25]) == ("race", "right only by luck: race ")


def test_gradescope_hides_hidden_groups_and_scores_no_unchecked_one():
    document = json.loads(gradescope.render(full()))
    tests = [(test.get("score"), test.get("max_score"), test["visibility"]) for test in document["tests"]]
    assert tests == [
        (30, 60, "visible"),
        (5, 10, "visible"),
        (5, 10, "after_published"),
        *[(None, None, "visible")] * 2,
    ]
    assert document["score"] == 38
    assert "38" not in document["output"]


@pytest.mark.parametrize("reason", ["unsupported", "ambiguous", "hidden"])
def test_gradescope_gets_no_file_while_the_autograders_points_are_open(reason):
    open_group = GroupResult("Open", (CaseResult("n=1", "unchecked"),), 10, 0, 10, reason)
    result = replace(scored(100), groups=(*scored(100).groups, open_group), unchecked_points=10)
    with pytest.raises(MachineError, match="Not checked here: Open"):
        gradescope.render(result)


def test_a_sweep_ranks_only_code_without_faults():
    def speeds(result):
        return course.summarize("s", "", replace(result, groups=(), timings=(sweep(),)), "graded").speeds

    assert speeds(scored(100)) == (
        course.Speed("Time against size, at n=32768", sweep().series[0].points[-1].milliseconds),
    )
    assert speeds(scored(60, ["race"])) == ()


def test_a_wrong_output_that_only_comes_with_a_race_is_not_a_cause_of_its_own():
    def causes(*found_in_cases):
        group = GroupResult("g", tuple(CaseResult("", "failed", found) for found in found_in_cases))
        return course.summarize(
            "s", "", replace(scored(0, ["race", "wrong-output"]), groups=(group,)), "graded"
        ).causes

    assert causes((0, 1), (0,)) == ("Race",)
    assert causes((0, 1), (1,)) == ("Race", "Wrong values")


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    for variable, name in {"WORKSPACE": "repo", "STEP_SUMMARY": "summary", "OUTPUT": "output"}.items():
        monkeypatch.setenv(f"GITHUB_{variable}", str(tmp_path / name))
    (tmp_path / "repo" / "hw,1" / "src").mkdir(parents=True)
    return tmp_path / "repo"


@pytest.mark.parametrize("submission", ["hw,1", "hw,1/src/Mine.cu"])
def test_annotations_name_the_file_in_the_repository(workspace, capsys, submission):
    (workspace / "hw,1/src/Mine.cu").write_bytes(SOURCE.replace("\n", "\r\n").encode())
    (workspace / "hw,1/old.cu").write_text("// Something else", "utf-8")
    cause = Cause("race", "100%\nsure", file="scale.cu", line=5)
    github.publish(
        replace(scored(60), findings=(cause,), sources={"scale.cu": SOURCE}), workspace / submission
    )
    assert capsys.readouterr().out == "::error file=hw%2C1/src/Mine.cu,line=5,title=Race::100%25%0Asure\n"
    assert (workspace.parent / "output").read_text("utf-8") == "score=60\nmax_score=100\nunchecked_points=0\n"


def test_student_text_adds_no_annotation_and_no_markdown(workspace, capsys):
    from markdown_it import MarkdownIt

    github.publish(full(HOSTILE), workspace)
    printed = capsys.readouterr().out
    assert [line.split()[0] for line in commands_in(printed)] == [*["::error"] * 4, "::warning"]
    assert "##[" not in printed
    markdown = MarkdownIt("commonmark").enable("table")
    hostile, plain = ((workspace.parent / "summary").read_text("utf-8"), github.summary(full()))
    assert re.findall("<[^>]*>", markdown.render(hostile)) == re.findall("<[^>]*>", markdown.render(plain))


def test_nothing_is_published_outside_github(workspace, capsys, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS")
    github.publish(full(), workspace)
    assert capsys.readouterr().out == ""
    assert list(workspace.parent.iterdir()) == [workspace]
