"""Rules about method, through the whole judge."""

from tests.support import grade, twice, write_assignment


def test_a_replaced_define_and_the_rule_that_it_breaks_are_one_finding(tmp_path):
    rule = {"that": "static_shared_bytes == 4 * TILE", "message": "the tile is not {TILE} wide"}
    group = {
        "name": "All",
        "points": 100,
        "shapes": [{"n": 1}],
        "defines": {"TILE": [8, 16]},
        "require": [rule],
    }
    assignment = write_assignment(tmp_path, defines={"TILE": 16}, groups=[group])
    body = "volatile __shared__ float tile[TILE]; if (i < n) { tile[i] = x[i]; y[i] = 2 * tile[i]; }"
    result = grade(assignment, twice(body, "#define TILE 16\n"))
    assert [(it.kind, it.severity, it.line, it.message) for it in result.findings] == [
        ("requirement", "error", 1, "the tile is not 8 wide")
    ]
    assert result.score == 50
