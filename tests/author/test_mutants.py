import pytest

from grader.author.mutants import mutants_of


def mutated(body, head="__global__ void k()"):
    found = mutants_of({"k.cu": f"{head} {{\n{body}\n}}".encode()})
    return {it.name.removeprefix("k: "): it.source.decode().splitlines()[-2] for it in found}


def test_each_term_of_a_guard_is_dropped_and_shifted_both_ways():
    assert mutated("if (i < n && (j >= 1)) f();") == {
        "drop the guard i < n": "if (true && (j >= 1)) f();",
        "i < n becomes i <= n": "if (i <= n && (j >= 1)) f();",
        "i < n becomes i + 1 < n": "if (i + 1 < n && (j >= 1)) f();",
        "drop the guard j >= 1": "if (i < n && (true)) f();",
        "j >= 1 becomes j > 1": "if (i < n && (j > 1)) f();",
        "j >= 1 becomes j + 1 >= 1": "if (i < n && (j + 1 >= 1)) f();",
    }


@pytest.mark.parametrize(
    ("body", "name", "expected"),
    [
        ("if (i >= n) { return; }", "drop the guard i >= n", "if (false) { return; }"),
        ("s[t] = f(i) < n ? a[i] : 0;", "drop the guard f(i) < n", "s[t] = true ? a[i] : 0;"),
        ("return i >= n ? 0 : a[i];", "drop the guard i >= n", "return false ? 0 : a[i];"),
        ("while (n >> 1 > p->m) g();", "n >> 1 > p->m becomes n >> 1 >= p->m", "while (n >> 1 >= p->m) g();"),
        ("__syncwarp(); __syncwarp();", "drop __syncwarp() (2)", "__syncwarp(); (void)0;"),
        ("cg::sync(block);", "drop cg::sync(block)", "(void)0;"),
        ("double sum = 0, *p;", "keep sum in float", "float sum = 0, *p;"),
    ],
)
def test_usual_spellings(body, name, expected):
    assert mutated(body)[name] == expected


def test_comments_templates_and_plain_host_code_are_left_alone():
    assert not mutated('/* if (i < n) */ f("if (a < b)"); // __syncthreads();')
    assert not mutated("for (; static_cast<bool>(x);) f();")
    assert not mutated("if (argc < 2) return 1;", head="int k(int argc)")
    assert "drop cudaDeviceSynchronize()" in mutated(
        "g<<<1, 1>>>(); cudaDeviceSynchronize();", head="void k()"
    )


def test_a_mutant_knows_its_line_and_keeps_its_name_when_lines_move():
    source = b"__device__ void f() {\r\n\r\n  __syncthreads();\r\n}"
    (first,), (moved,) = (mutants_of({"a.cuh": lines + source}) for lines in (b"", b"// more\n"))
    assert (first.line, moved.line, first.name) == (3, 4, moved.name)
