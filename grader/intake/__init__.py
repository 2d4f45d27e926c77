"""From what was handed in to the files that get built. Nothing is ever unpacked onto the disk by name."""

# One submission's check needs none of the course platforms.
__lazy_modules__ = ["grader.intake.download"]

from grader.intake.download import Download, Entry, read_class, safe_id
from grader.intake.records import ChosenFiles, Person, Stray, Submission
from grader.intake.selection import select
from grader.intake.submission import read_submission

__all__ = [
    "ChosenFiles",
    "Download",
    "Entry",
    "Person",
    "Stray",
    "Submission",
    "read_class",
    "read_submission",
    "safe_id",
    "select",
]
