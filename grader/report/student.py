"""The student's report: one HTML file, with no script, that needs nothing else."""

import re

from markupsafe import escape

from grader.report import figures, pages, wording
from grader.report.listing import listings
from grader.result.model import CaseResult, GroupResult, Profile, Result

SHOWN_CASES = 120
"""For each group."""
SHOWN_PRINTS = 6
METRICS = {
    "global_accesses_per_flop": "Global accesses per floating-point operation",
    "global_loads": "Elements loaded from global memory",
    "global_stores": "Elements stored to global memory",
    "global_atomics": "Atomic operations on global memory",
    "sectors_per_load": "Sectors per load request",
    "sectors_per_store": "Sectors per store request",
    "shared_loads": "Elements loaded from shared memory",
    "shared_atomics": "Atomic operations on shared memory",
    "constant_loads": "Elements loaded from constant memory",
    "bank_conflicts": "Bank conflicts",
    "divergent_branches": "Divergent branches",
    "flops": "Floating-point operations",
    "bytes_to_device": "Bytes copied to the device",
    "bytes_to_host": "Bytes copied to the host",
}


def render(result: Result, submission: str = "") -> str:
    """`submission` is as typed, for the command that repeats a case."""
    return _page(result, submission, framed=False)


def notebook_html(result: Result) -> str:
    """In a frame, so that the report's styles and the notebook's leave each other alone."""
    page = escape(_page(result, "", framed=True))
    style = "width:100%;height:44rem;border:1px solid #8884;resize:vertical"
    return f'<iframe title="Report" sandbox="" style="{style}" srcdoc="{page}"></iframe>'


def _page(result: Result, submission: str, framed: bool) -> str:
    return pages.fill(
        "student.html",
        result=result,
        submission=submission,
        framed=framed,
        findings=result.findings[: wording.SHOWN_FINDINGS],
        listings=listings(result),
        printed=_printed(result),
        profiles=[(profile, rows) for profile in result.metrics if (rows := _metric_rows(profile))],
        follows_from=wording.follows_from(result),
        shown_cases=_shown_cases,
        figures=figures,
    )


def _shown_cases(group: GroupResult) -> list[CaseResult]:
    """Those that did not pass come first."""
    order = {"failed": 0, "lucky": 1, "unchecked": 2, "passed": 3}
    return [] if group.hidden else sorted(group.cases, key=lambda case: order[case.verdict])[:SHOWN_CASES]


def _printed(result: Result) -> list[CaseResult]:
    """One case for each distinct text."""
    cases: dict[str, CaseResult] = {}
    for group in result.groups:
        for case in () if group.hidden else group.cases:
            if case.printed:
                cases.setdefault(case.printed, case)
    return list(cases.values())[:SHOWN_PRINTS]


def _metric_rows(profile: Profile) -> list[tuple[str, float, float | None]]:
    """Name, the student's value and the model solution's. What neither does at all is left out."""
    arrays = (re.fullmatch(r"loads_per_element\((.+)\)", key, re.S) for key in profile.metrics)
    names = {array[0]: f"Most loads of one element of {array[1]}" for array in arrays if array}
    return [
        (name, profile.metrics[key], profile.model.get(key))
        for key, name in (names | METRICS).items()
        if key in profile.metrics and (profile.metrics[key] or profile.model.get(key))
    ]
