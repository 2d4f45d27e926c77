"""Keeps builds, test data and machine code between runs. What it hands out is what was put in."""

from grader.cache.entries import discard, entry, publishing, undisturbed
from grader.cache.keys import code_digest, digest
from grader.cache.location import SHARED_FOLDERS, cache_root, unfit
from grader.cache.seals import files_of

__all__ = [
    "SHARED_FOLDERS",
    "cache_root",
    "code_digest",
    "digest",
    "discard",
    "entry",
    "files_of",
    "publishing",
    "undisturbed",
    "unfit",
]
