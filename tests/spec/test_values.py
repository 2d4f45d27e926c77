"""A value in a spec means what its author wrote, whatever YAML 1.1 would make of it."""

import math

import pytest

from grader.cases.plan import cases_of
from grader.errors import UsageError
from grader.judge.programs import program_call
from grader.judge.reference import Measures
from grader.judge.samples import Sample
from grader.spec.loader import load_assignment

SPEC = """\
title: T
files: [a.cu]
program:
  argv: ["{n}"]
  expect: [{text: done}]
dims: {n: {}}
groups:
  - name: G
    points: 1
    shapes: [{n: 4}]
"""


@pytest.fixture
def load(tmp_path):
    def load(more="", old="", new=""):
        (tmp_path / "a.yaml").write_text(SPEC.replace(old, new, 1) + more, "utf-8")
        return load_assignment(str(tmp_path / "a.yaml"))

    return load


NUMBERS = {"010": 10, "08": 8, "-010": -10, "0": 0, "1e3": 1000, "1_000": 1000, "0x1F": 31, "0o17": 15}
NUMBERS |= {"0b11": 3, "+7": 7, "1.0e+2": 100, "!!int 010": 10}


@pytest.mark.parametrize(("written", "number"), NUMBERS.items())
def test_a_number_is_what_it_is_on_paper(load, written, number):
    spec = load(f"defines: {{A: {written}}}\nparams: {{b: {written}}}\ntile: {written}\n").spec
    assert spec.defines["A"] == spec.params["b"] == spec.tile == number


@pytest.mark.parametrize(
    "written",
    ["no", "On", "true", "010", "1.10", "1e3", "1:2", "2025-01-31", "2025-13-45", "null", "=", "0x1F"],
)
def test_text_and_arguments_stay_as_they_are_written(load, written):
    assert load("", "name: G", f"name: {written}").spec.groups[0].name == written
    assert load("", '"{n}"', f'"{{n}}", {written}').spec.program.argv[1] == written


def test_names_that_look_like_truth_values_are_names(load):
    assignment = load("defines: {ON: 3, NO: 4, Off: 5}\n", "n: 4", "n: [ON, NO, Off]")
    assert [case.shape["n"] for case in cases_of(assignment, assignment.spec.groups[0], 0)] == [3, 4, 5]


@pytest.mark.parametrize(("written", "truth"), [("yes", True), ("On", True), ("TRUE", True), ("no", False)])
def test_a_switch_takes_every_usual_word(load, written, truth):
    assert load(f"    hidden: {written}\n").spec.groups[0].hidden is truth


def test_nothing_infinity_and_merged_keys_keep_their_meaning(load):
    more = "  - {<<: [{name: H, points: 3}, *g], credit: all}\nseconds: .inf\nsolution: ~\nexamples:\n"
    spec = load(more, "- name: G", "- &g\n    name: G").spec
    assert (spec.seconds, spec.solution, spec.examples) == (math.inf, None, None)
    merged = spec.groups[1]
    assert (merged.name, merged.points, merged.shapes, merged.credit) == ("H", 3, [{"n": 4}], "all")


@pytest.mark.parametrize(("written", "right"), [("1:2", 0.5), ("[33:32, 1.5:3, 010]", [33 / 32, 0.5, 10])])
def test_an_answer_may_be_a_ratio(load, written, right):
    spec = load(f"questions:\n  - {{name: q, text: Q, points: 1, answer: {written}}}\n").spec
    assert spec.questions[0].answer == right


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("seconds: 1:30", "seconds: `1:30` is not an expression; write a ratio"),
        ("defines: {A: 1:2}", "defines.A: expected a whole number"),
        ("defines: {A: yes}", "defines.A: expected a whole number"),
        ("luck: 2025-01-31", "luck: expected a number"),
        ("tile: 2 * 010", "not an expression"),
        ("    hidden: y", "expected true or false"),
        ("    opt_in: no", "say how long it takes"),
        ("    defines: {A: [512, 1,024]}", "1,024 would be two numbers"),
        ("    speed: {baseline: a.yaml, bands: {2: 1, 2.0: 0.5}}", "an earlier key has the same value"),
        ("defines: {A: 1, 'A': 2}", "Keep one"),
        ("where: [! n % 2]", "Write `not`"),
        ("starter: !!binary aGk=", "starts a tag"),
        ("defines: {{A}: 1}", "a key is a name"),
        ("<<: 3", "only keys can be merged"),
    ],
)
def test_what_has_no_one_meaning_is_refused_with_its_line(load, more, said):
    with pytest.raises(UsageError, match=r"a\.yaml:11: ") as caught:
        load(more)
    assert said in str(caught.value)


def test_a_program_gets_every_digit_of_an_argument(load, tmp_path):
    assignment = load("params: {alpha: 0.123456789}\n", '"{n}"', '"{n}", "{alpha}"')
    (case,) = cases_of(assignment, assignment.spec.groups[0], 0)
    call = program_call(assignment.spec.program, case, Sample(tmp_path, {}, {}, Measures()))
    assert call.argv == ("4", "0.123456789")
