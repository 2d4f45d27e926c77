"""The student's report: one HTML file that needs nothing else."""

from markupsafe import escape

from grader.report import pages
from grader.result.model import Result


def render(result: Result, submission: str = "SUBMISSION") -> str:
    return pages.fill("student.html", result=result)


def notebook_html(result: Result) -> str:
    return f'<iframe sandbox srcdoc="{escape(render(result))}" style="width:100%;height:42rem"></iframe>'
