"""The runtime's error codes, with the real one's names and texts."""

from enum import IntEnum

from grader.findings import Finding


class Status(IntEnum):
    text: str

    def __new__(cls, code: int, text: str = "") -> "Status":
        status = int.__new__(cls, code)
        status._value_, status.text = code, text
        return status

    cudaSuccess = 0, "no error"
    cudaErrorInvalidValue = 1, "invalid argument"
    cudaErrorMemoryAllocation = 2, "out of memory"
    cudaErrorInvalidConfiguration = 9, "invalid configuration argument"
    cudaErrorInvalidPitchValue = 12, "invalid pitch argument"
    cudaErrorInvalidSymbol = 13, "invalid device symbol"
    cudaErrorInvalidMemcpyDirection = 21, "invalid copy direction for memcpy"
    cudaErrorInvalidDeviceFunction = 98, "invalid device function"
    cudaErrorInvalidDevice = 101, "invalid device ordinal"
    cudaErrorInvalidResourceHandle = 400, "invalid resource handle"
    cudaErrorNotReady = 600, "device not ready"
    cudaErrorIllegalAddress = 700, "an illegal memory access was encountered"
    cudaErrorLaunchOutOfResources = 701, "too many resources requested for launch"
    cudaErrorHostMemoryAlreadyRegistered = 712, "part or all of the requested memory range is already mapped"
    cudaErrorHostMemoryNotRegistered = 713, "pointer does not correspond to a registered memory region"


class Failed(Exception):
    """The call does nothing and returns an error, as it would on a GPU. The program goes on."""

    def __init__(
        self, why: str, status: Status = Status.cudaErrorInvalidValue, hint: str = "", topic: str = ""
    ):
        self.why, self.status, self.hint, self.topic = why, status, hint, topic


class Refused(Failed):
    """A launch. The real runtime gives one code for all the reasons."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding
