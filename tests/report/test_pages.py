"""The pages, in headless Chromium."""

import pytest

from grader.report import course, student
from grader.report.files import write_result
from tests.report.samples import HOSTILE, class_of, full, scored

PHONE = {"width": 360, "height": 740}
COUNT_ELEMENTS = "[...document.querySelectorAll('*')].filter(e => !e.closest('.source')).length"


def shown_students(page):
    return page.locator("#students tbody tr:visible > th").all_inner_texts()


def test_the_first_screen_has_the_score_what_is_open_and_what_to_fix(visit):
    page = visit(student.render(full()), viewport={"width": 1280, "height": 720})
    assert page.inner_text(".score") == "38 / 80 checked"
    assert "Not checked: Large (10 points). It needs a GPU." in page.inner_text("main")
    assert "Race" in page.inner_text("h2:text('Fix this first') + article")
    assert page.locator("#f1 h3").bounding_box()["y"] < 700


def test_links_lead_from_a_finding_to_its_line_and_back(visit):
    page = visit(student.render(full()))
    broken = "[...document.links].filter(a => !document.getElementById(a.hash.slice(1))).map(a => a.href)"
    assert page.evaluate(broken) == []
    page.click("#f1 h3 a")
    assert "s[threadIdx.x] = x[32 * threadIdx.x];" in page.inner_text(":target")
    page.click(":target + tr a")
    assert page.get_attribute(":target", "id") == "f1"


def test_markup_in_the_students_report_stays_text(visit):
    plain = visit(student.render(full())).evaluate(COUNT_ELEMENTS)
    page = visit(student.render(full(HOSTILE), HOSTILE))
    assert page.evaluate(COUNT_ELEMENTS) == plain
    assert page.locator("script, img").count() == 0
    for part in ("h1", "#f1 p", ".source", ".repeat"):
        assert "<img src=x onerror=alert(1)>" in page.inner_text(part)
    assert "\u202e" not in page.content()


def test_colour_is_not_the_only_signal(visit):
    page = visit(student.render(full()))
    assert page.inner_text("#f2 .legend").split("\n") == [
        "1,358 right",
        "1 slightly off",
        "1 wrong",
        "40 never written",
    ]
    assert {text[0] for text in page.locator("#f3 td[class]").all_inner_texts()} == {"✗", "≈", "?"}
    assert page.locator(".heat.warning").all_inner_texts() == ["▲ 32.0", "▲ 62"]
    dashes = page.locator(".charts svg").first.locator("polyline").all()
    assert len({line.get_attribute("stroke-dasharray") for line in dashes}) == 3


@pytest.mark.parametrize(
    "html", [lambda: student.render(full("x" * 90)), lambda: course.render_index("T", class_of(9))]
)
def test_pages_fit_a_phone_follow_the_theme_and_print_light(visit, html):
    page = visit(html(), viewport=PHONE, color_scheme="dark")
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.evaluate(background) == "rgb(17, 21, 27)"
    page.emulate_media(media="print")
    assert page.evaluate(background) == "rgb(255, 255, 255)"


def test_in_a_notebook_the_report_keeps_to_its_frame(visit):
    page = visit(
        f"<!doctype html><meta charset=utf-8><h1>Notebook</h1>{student.notebook_html(full(HOSTILE))}"
    )
    frame = page.frame_locator("iframe")
    assert page.locator("h1, style").count() == 1
    frame.locator("#f1 h3 a").click()
    assert "threadIdx" in frame.locator("tr:target").inner_text()


def test_the_class_table_sorts_by_number_and_keeps_blanks_last(visit):
    absent = course.summarize("s10", "", None, "absent")
    page = visit(course.render_index("T", [absent, *class_of(3)]))
    page.click("button:text-is('Score')")
    assert shown_students(page) == ["s1", "s2", "s0", "s10"]
    page.click("button:text-is('Score')")
    assert shown_students(page) == ["s0", "s2", "s1", "s10"]
    page.click("button:text-is('Student')")
    assert shown_students(page) == ["s0", "s1", "s2", "s10"]


def test_the_class_page_counts_scores_passes_and_causes(visit):
    others = [
        course.summarize("e", "", None, "error", ["no disk"]),
        course.summarize("a", "", None, "absent"),
    ]
    page = visit(course.render_index("T", [*class_of(7), *others], ["A notice"]))
    bins = [text.split() for text in page.locator(".histogram li").all_inner_texts()]
    assert [bin for bin in bins if len(bin) == 2] == [["2", "0+"], ["2", "60+"], ["3", "100"]]
    assert "median 60%" in page.inner_text("#scores")
    assert page.inner_text("#groups tr").split() == ["Values", "43%", "3", "of", "7"]
    assert page.inner_text("#causes summary").split() == ["Race", "4"]
    page.click("#causes summary")
    assert page.locator("#causes a:visible").all_inner_texts() == ["s1", "s2", "s4", "s5"]
    assert "e: no disk" in page.inner_text("#needs")
    assert page.locator(".ranking a").all_inner_texts() == ["s0", "s3", "s6"]
    assert page.inner_text(".callout") == "A notice"


def test_odd_names_stay_text_and_their_links_work(visit, tmp_path):
    name = "a#b?c%20 é:<b>\"'"
    write_result(scored(60), tmp_path / "students" / name)
    summary = course.summarize(name, f"Zoë {HOSTILE}", full(HOSTILE), "incomplete", [HOSTILE])
    page = visit(course.render_index(HOSTILE, [*class_of(2), summary], [HOSTILE]))
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    page.fill("#search", "ZOE")
    assert shown_students(page) == [name]
    page.click("#students a:visible")
    assert page.inner_text(".score") == "60 / 100"


def test_a_large_class_lays_out_few_rows_but_searches_sorts_and_prints_all(visit):
    page = visit(course.render_index("T", class_of(3000)))
    rows = "[...document.querySelectorAll('#students tbody tr')].filter(row => row.offsetParent).length"
    assert page.evaluate(rows) == 100
    page.fill("#search", "name 2999")
    assert page.inner_text("#students tbody tr:not([hidden]) th") == "s2999"
    page.fill("#search", "bounds")
    assert (page.inner_text("#count"), page.evaluate(rows)) == ("1000 of 3000", 100)
    page.emulate_media(media="print")
    assert page.evaluate(rows) == 1000
    page.emulate_media(media="screen")
    page.click("#more")
    assert page.evaluate(rows) == 1000


def test_without_scripts_every_student_is_listed(visit):
    assert (
        len(shown_students(visit(course.render_index("T", class_of(120)), java_script_enabled=False))) == 120
    )
