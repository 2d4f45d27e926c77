"""Builds host code: each unit once, then a link for each way in and each backend."""

from grader.build.host.pending import start_host_build
from grader.build.host.records import HostEntry

__all__ = ["HostEntry", "start_host_build"]
