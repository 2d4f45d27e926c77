"""The stand-in answers as a real GPU did. probe.txt is from an H100 with CUDA 13.0 and driver 580:

nvcc -o probe tests/host/fixtures/probe.cu && ./probe > tests/host/fixtures/probe.txt
"""

import re

from grader.backends.host.runtime import CALLS
from grader.build.host.units import NATIVE
from tests.host.rig import BOTH, FIXTURES


@BOTH
def test_the_probe_gets_the_recorded_answers(rig):
    execution = rig.program("probe.cu")
    assert execution.finished, execution.findings
    assert execution.stdout.decode().splitlines() == (FIXTURES / "probe.txt").read_text("utf-8").splitlines()


def test_the_forwarder_and_python_know_the_same_calls():
    forwarded = re.findall(r"^FORWARD\((\w+)\)", (NATIVE / "calls.inc").read_text("utf-8"), re.M)
    written_out = re.findall(
        r'(?:TELL\("|grader_forward\("|^TEXT\()(\w+)', (NATIVE / "standin.cpp").read_text("utf-8"), re.M
    )
    assert {*forwarded, *written_out} == CALLS.keys()
