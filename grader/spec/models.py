"""The keys of `assignment.yaml`."""

from typing import Annotated, Literal

from msgspec import Meta

from grader.findings import Kind, Severity
from grader.spec.base import AS_WRITTEN, Expression, Model
from grader.spec.timing import Speed, Sweep

Points = Annotated[float, Meta(ge=0, le=1e6)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Family = Literal["aligned", "ragged", "edge", "random"]
Memory = Literal["host", "device", "managed", "constant"]
Distribution = Literal["auto", "uniform", "normal", "integers", "constant", "ramp"]


class Data(Model, frozen=True, kw_only=True):
    """How an array is filled."""

    kind: Distribution = "auto"
    """`auto` gives signed fractions, but small integers for integer types and for very long sums.
    `ramp` counts up from `low`."""
    low: Expression | None = None
    """The least value: -1 for `uniform`, -8 for `integers` (0 if unsigned). The mean for `normal`."""
    high: Expression | None = None
    """The greatest value: 1 for `uniform`, 8 for `integers`. One deviation above the mean for `normal`."""
    value: Expression = 0
    """Every element of `constant`."""
    sorted: bool = False
    """Sort along the last axis."""


class Tolerance(Model, frozen=True, kw_only=True):
    """Replaces the default. An element passes when |actual - expected| <= atol + rtol * |expected|."""

    rtol: Annotated[float, Meta(ge=0)] = 0
    """Relative tolerance."""
    atol: Annotated[float, Meta(ge=0)] = 0
    """Absolute tolerance."""


class Arg(Model, frozen=True, kw_only=True):
    """A parameter: an array if it has `shape`, a struct passed by value if it has `fields`, else a scalar."""

    name: str
    """The name used in findings and expressions."""
    type: str
    """The C type of the scalar, the element or the struct."""
    shape: list[Expression] | None = None
    """Extents, row-major. A name that is not a define or a param is a dimension, which the cases vary."""
    role: Literal["input", "output", "inout", "result"] = "input"
    """Outputs start poisoned unless they have `data`. `result` is a host function's return value."""
    value: Expression | None = None
    """A scalar's value. By default, the dimension, define or param with its name."""
    data: Distribution | Data | None = None
    """What an input holds, or what an output starts with."""
    memory: Memory | None = None
    """Where an array is: `device` for a kernel and `host` for a function by default.
    `constant` fills the `__constant__` variable of this name, and is not a parameter."""
    fields: list["Arg"] = []
    """A struct's members, in order."""
    tolerance: Tolerance | None = None
    """By default it follows the type, the data's scale and `terms`."""
    terms: Expression | None = None
    """How many terms are summed into one output element. By default, inferred from the shapes."""
    compare: str = "elements"
    """`elements`, `unordered`, or `FILE.py:FUNCTION`, called as `(expected, actual, inputs)` and returning
    None for a right output or a message for a wrong one."""


class Dimension(Model, frozen=True, kw_only=True):
    """Bounds on the generated values of one dimension. They do not apply to explicit shapes."""

    min: Expression = 1
    """The least value."""
    max: Expression | None = None
    """The greatest value."""
    tile: Expression | None = None
    """The size that `aligned` values are multiples of. By default, the part's `tile`."""
    multiple_of: Expression = 1
    """Every generated value is rounded up to a multiple of this."""


class Launch(Model, frozen=True, kw_only=True):
    """How the grader launches a kernel."""

    block: Expression | list[Expression]
    """Threads in x, y and z."""
    grid: Expression | list[Expression]
    """Blocks in x, y and z."""
    shared: Expression = 0
    """Bytes of dynamic shared memory."""


class Reference(Model, frozen=True, kw_only=True):
    """The CUDA code that makes the expected outputs. Outputs without `data` start as zeros."""

    file: str
    """Its path, relative to the spec."""
    kernel: str | None = None
    """The kernel to launch. By default the file has the part's own kernel or function."""
    args: list[Expression] | None = None
    """Names of the part's arrays and scalars, or expressions, which are passed as `int`.
    By default, the part's arguments."""
    launch: Launch | None = None
    """By default, the part's launch."""


class Expect(Model, frozen=True, kw_only=True):
    """Something that a program must print or write."""

    file: str | None = None
    """The file that holds it. By default, stdout."""
    numbers: list[Expression] = []
    """In order: whole arrays, elements such as `C[0]` or `C[-1]`, expressions, `time` for any duration,
    or `milliseconds` for the time of the program's launches."""
    text: str | None = None
    """Words that must appear, in any letter case and spacing."""
    digits: Annotated[int, Meta(ge=1, le=17)] | None = None
    """Significant digits that are enough. By default, those that the tolerance needs."""
    comment: str | None = None
    """Lines that start with this are left out."""


class Program(Model, frozen=True, kw_only=True):
    """Runs the student's own `main`."""

    argv: list[Annotated[Expression, AS_WRITTEN]] = []
    """Arguments, passed as they are written. `{...}` holds an expression."""
    stdin: list[Expression] = []
    """Arrays and expressions, written as text."""
    inputs: dict[str, list[Expression]] = {}
    """Files to put in its working folder, written in the same way."""
    expect: list[Expect] = []
    """What it must print or write."""
    exit_status: int | None = 0
    """The status that it must end with; null for any."""
    watch: str | None = None
    """A function part that it must call, with the case's dimensions and params. Names in `expect` then stand
    for what that call returned. If the program is given its data, that must match the reference too."""

    @property
    def picks_own_data(self) -> bool:
        return self.watch is not None and not self.stdin and not self.inputs


class Part(Model, frozen=True, kw_only=True):
    """One way into the student's code. It has one of `kernel`, `function` and `program`."""

    files: list[str] = []
    """The student's files. Their own headers come along."""
    included: list[str] = []
    """Those of `files` that another one includes, so that they are not compiled alone."""
    provided: str = "provided"
    """The folder of the assignment's own headers and sources. They replace the student's copies."""
    link: list[str] = []
    """Provided sources to link with the student's host code."""
    flags: list[str] = []
    """More options for nvcc."""
    kernel: str | None = None
    """The `__global__` function that the grader launches."""
    function: str | None = None
    """The host function that the grader calls. Any `main` is set aside."""
    adapter: str | None = None
    """A provided source that defines `function` by calling a signature that `args` cannot state."""
    program: Program | None = None
    """How to run the student's `main`."""
    args: list[Arg] = []
    """The parameters, in order. For a program, the data that it reads and writes."""
    defines: dict[str, int] = {}
    """Macros for the compiler, also usable in expressions."""
    params: dict[str, int | float] = {}
    """Run-time settings that are not dimensions, such as a wrapper's block size."""
    dims: dict[str, Dimension] = {}
    """Bounds on dimensions."""
    tile: Expression | None = None
    """The size that shapes are derived from. By default, what one block covers in `launch`, or else 32."""
    where: list[str] = []
    """Conditions that every generated shape meets, such as `M * N < 64000`."""
    max_elements: Annotated[int, Meta(ge=1)] = 200_000
    """The most elements in any array of a generated shape."""
    launch: Launch | None = None
    """A kernel's launch geometry."""
    reference: str | Reference | None = None
    """The reference, or just its file."""
    seconds: Expression = 10
    """The time limit of a case on a GPU, and of host code. Large data adds to it."""


class Requirement(Model, frozen=True, kw_only=True):
    """A rule about method, measured on the emulator."""

    that: str
    """A condition over dimensions and counters."""
    message: str
    """What the student reads when it fails. `{...}` holds an expression."""
    hint: str = ""
    """What to think about."""


class Selection(Model, frozen=True, kw_only=True):
    """Cases of one part."""

    part: str | None = None
    """The part to run, if there are several."""
    shapes: Family | list[Family | dict[str, Expression | list[Expression]]] = []
    """Families, and explicit shapes such as `{M: 1, N: [2, 3]}`. With no dimensions, leave it out."""
    random_cases: Annotated[int, Meta(ge=1, le=1000)] = 6
    """How many shapes `random` draws."""
    defines: dict[str, int | list[int]] = {}
    """Other values for the part's defines, or more defines. Each combination is built and run."""
    params: dict[str, int | float | list[int | float]] = {}
    """Other values for the part's params."""
    tile: Expression | None = None
    """Another size to derive shapes from."""
    where: list[str] = []
    """More conditions on generated shapes."""
    data: dict[str, Distribution | Data] = {}
    """Other data for the named arrays."""
    memory: Memory | None = None
    """Another place for all arrays, such as `device` instead of `managed` for large cases."""
    require: list[Requirement] = []
    """Rules that each case must meet, besides giving right values. A `gpu_only` case has no counters: it
    fails when the same rule was broken in emulated cases, and met in none."""


class Group(Selection, frozen=True, kw_only=True):
    """A line of the rubric."""

    name: str
    """Its heading in reports and in `grades.csv`."""
    points: Points
    """What it is worth."""
    credit: Literal["proportional", "all"] = "proportional"
    """`all` gives the share of its worst case."""
    hidden: bool = False
    """Its cases come from the instructor's secret seed, and students see only its score."""
    gpu_only: bool = False
    """Too large to emulate."""
    opt_in: str | None = None
    """Runs only with `--slow`, and has no points. The value says how long it takes."""
    also: list[Selection] = []
    """More cases, of other parts or with other settings."""
    speed: Speed | None = None
    """Gives the points for speed on these cases."""

    @property
    def needs_gpu(self) -> bool:
        return self.gpu_only or self.speed is not None

    @property
    def runs_anywhere(self) -> bool:
        return not (self.needs_gpu or self.opt_in)


class Question(Model, frozen=True, kw_only=True):
    """A line of the rubric that is answered in `answers.yaml` or in a document."""

    name: str
    """Its key in `answers.yaml`."""
    text: str
    """The question."""
    points: Points
    """What it is worth."""
    answer: Expression | list[Expression] | None = None
    """The right number, or several, as formulas over counters or as ratios such as `1:2`.
    Without it the instructor marks the answer."""
    unit: str = ""
    """The unit of the answer, such as `ms`."""
    rtol: Annotated[float, Meta(ge=0)] = 0.01
    """How close the answer must be."""
    part: str | None = None
    """The part whose counters the formula uses."""
    at: dict[str, int] = {}
    """The shape at which they are measured."""
    working: dict[str, str] = {}
    """Named steps, which later steps and the answer may use. The report shows their values."""
    document: list[str] = []
    """Patterns, such as `*.pdf`, of the files that the instructor is to look at."""


class Spec(Part, frozen=True, kw_only=True):
    """An assignment. With `parts`, the keys of a part that stand at the top are defaults for them all."""

    format: Literal[1] = 1
    """The version of this file's format."""
    title: str
    """The heading of reports."""
    parts: dict[str, Part] = {}
    """Named parts, for a submission with more than one way in."""
    groups: Annotated[list[Group], Meta(min_length=1)]
    """The rubric."""
    questions: list[Question] = []
    """The rubric's questions."""
    sweeps: list[Sweep] = []
    """Timings to plot."""
    severity: dict[Kind, Severity] = {}
    """Raises or lowers kinds of finding."""
    luck: Fraction = 0.5
    """The share that a case keeps when it is right only by luck."""
    starter: str = "starter"
    """The folder of files that students begin with. An untouched copy is never taken for their answer."""
    submission_folder: str | None = None
    """Where to look first in a submission that holds several assignments, such as `HW05`."""
    solution: str | None = None
    """The model solution's file or folder."""
    examples: str | None = None
    """A folder of example submissions, each with an `expected.yaml`."""
