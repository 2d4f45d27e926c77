"""JUnit XML: a suite for each line of the rubric, and a test for each case."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from grader.report import wording
from grader.report.terminal import finding_text
from grader.result.model import CaseResult, GroupResult, Result


def render(result: Result) -> str:
    root = Element("testsuites", name=wording.visible(result.title))
    texts = [finding_text(cause, result.sources) for cause in result.findings]
    for group in result.groups:
        suite = SubElement(root, "testsuite", name=wording.visible(group.name))
        properties = SubElement(suite, "properties")
        for name in ("score", "points", "unchecked_points"):
            SubElement(properties, "property", name=name, value=wording.points(getattr(group, name)))
        for case in _cases(group):
            suite.append(_test(result, group, case, texts))
        _count(suite)
    _count(root)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _cases(group: GroupResult) -> tuple[CaseResult, ...]:
    if group.cases and not group.hidden and group.mark is None:
        return group.cases
    state = wording.group_state(group)
    if state == "unchecked":
        return (CaseResult(group.name, "unchecked"),)
    return (CaseResult(group.name, "passed" if state == "passed" else "failed"),)


def _test(result: Result, group: GroupResult, case: CaseResult, texts: list[str]) -> Element:
    test = Element(
        "testcase", classname=wording.visible(group.name), name=wording.visible(case.label or group.name)
    )
    causes = [result.findings[index] for index in case.causes]
    if case.verdict == "unchecked":
        SubElement(test, "skipped", message=wording.visible(wording.why_unchecked(group)))
    elif case.verdict != "passed" or (case.speed_share is not None and case.speed_share < 1):
        first = next((cause for cause in causes if wording.level(cause) == "error"), None)
        message = first.message if first else "too slow" if case.verdict == "passed" else wording.tally(group)
        message = f"right only by luck: {message}" if case.verdict == "lucky" else message
        kind = first.kind if first else "failed"
        failure = SubElement(test, "failure", message=wording.visible(message), type=kind)
        failure.text = "\n\n".join(texts[index] for index in case.causes)
        if first and first.file and first.line:
            test.attrib.update(file=wording.visible(first.file), line=str(first.line))
    if case.printed:
        SubElement(test, "system-out").text = wording.visible(case.printed)
    return test


def _count(element: Element) -> None:
    for attribute, tag in {"tests": "testcase", "failures": "failure", "skipped": "skipped"}.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
    element.set("errors", "0")
