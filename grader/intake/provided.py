"""Tells a student when the assignment's file was built in place of their own."""

import posixpath
from collections.abc import Mapping

from grader.findings import Finding
from grader.intake import names
from grader.intake.includes import included_names
from grader.intake.records import ChosenFiles, Submission
from grader.intake.texts import Texts, clean, is_same, nearest


def replaced_by_provided(
    submission: Submission, chosen: ChosenFiles, provided: Mapping[str, bytes]
) -> list[Finding]:
    """A warning for each provided file of which the student has a version of their own."""
    texts = Texts(submission.files)
    home = posixpath.dirname(next(iter(chosen.origins.values()), ""))
    included = {names.plain(name) for text in chosen.sources.values() for name in included_names(text)}
    findings = []
    for name, text in provided.items():
        copies = [
            path
            for path in nearest(texts.called(name), home)
            if path not in chosen.origins.values()
            and (names.plain(name) in included or posixpath.dirname(path) == home)
        ]
        if copies and not any(is_same(texts[path], clean(text)) for path in copies):
            message = f"the assignment's {name} was used in place of your {copies[0]}, which differs from it"
            hint = "Changes to a provided file do not count. Move what you added into a file of your own."
            findings.append(Finding("missing-file", message, "warning", hint=hint, topic=name))
    return findings
