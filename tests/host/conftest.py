import pytest

from grader.backends.gpu.probe import find_gpus
from grader.backends.host import EmulatedHost, GpuHost
from grader.build.choice import find_toolchain
from grader.build.workshop import Workshop
from grader.sandbox import Sandbox
from tests.host.rig import Rig


@pytest.fixture(scope="module")
def rig(request):
    sandbox = Sandbox()
    workshop = Workshop(find_toolchain(sandbox), sandbox)
    if getattr(request, "param", "emulator") == "gpu":
        made = Rig(workshop, GpuHost(sandbox, 0, pinned_managed=True), find_gpus(sandbox)[0].arch)
    else:
        made = Rig(workshop, EmulatedHost(sandbox), None)
    yield made
    made.backend.close()
    workshop.clear()
