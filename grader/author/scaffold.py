"""The files of a new assignment. It depends on nothing outside its folder."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import yaml

from grader.author.drafting import Draft
from grader.author.packing import HANDOUT, own_folder
from grader.author.reference_page import SCHEMA_FILE, schema
from grader.author.validation import HARMLESS_FILE
from grader.errors import UsageError
from grader.intake.names import is_litter
from grader.spec.loader import SPEC_FILE, bundled_names, bundled_root, load_assignment
from grader.spec.problems import suggest

TEMPLATE = Path(__file__).resolve().parent / "template"
Files = dict[str, bytes]

_DRAFTED_SPEC = """\
title: {kernel}
files: [{kernel}.cu]
kernel: {kernel}
{middle}
# A copy of the solution for now. A plain kernel that sums in double makes a better one.
reference: reference.cu
solution: solution
groups:
  - {{name: Whole blocks, points: 60, shapes: aligned}}
  - {{name: Any size, points: 40, shapes: [ragged, edge, random], credit: all}}
"""
_DRAFTED_HANDOUT = """\
# {kernel}

Write this kernel in `{kernel}.cu`. The grader launches it, so you need no `main`.

```cuda
{declaration}
```

```sh
grader check NAME.zip {kernel}.cu
```
"""


def plain() -> Files:
    return _tree(TEMPLATE)


def like(name: str) -> Files:
    if name not in bundled_names():
        raise UsageError(f"there is no bundled assignment {name}. {suggest(name, bundled_names())}")
    assignment = load_assignment(str(bundled_root() / "assignments" / name))
    folder = own_folder(assignment)
    files, text = _tree(folder), (folder / SPEC_FILE).read_text("utf-8")
    scalars = (token.value for token in yaml.scan(text) if isinstance(token, yaml.ScalarToken))
    for path in sorted({value for value in scalars if value.startswith("../")}, key=len, reverse=True):
        examples = assignment.spec.examples
        inside = PurePosixPath(path.replace("../", ""))
        if examples and PurePosixPath(path).is_relative_to(examples):
            inside = "examples" / PurePosixPath(path).relative_to(examples)
        files |= {str(inside / within): contents for within, contents in _tree(folder / path).items()}
        text = text.replace(path, str(inside))
    return files | {SPEC_FILE: text.encode()}


def drafted(solution: Path, kernel: str | None) -> Files:
    draft = Draft(solution, kernel)
    name = draft.kernel.name
    texts = {
        SPEC_FILE: _DRAFTED_SPEC.format(kernel=name, middle="\n".join(draft.spec_lines())),
        HANDOUT: _DRAFTED_HANDOUT.format(kernel=name, declaration=draft.declaration),
        "reference.cu": draft.text,
        f"solution/{name}.cu": draft.text,
        f"starter/{name}.cu": f"{draft.declaration} {{\n    // Your code goes here.\n}}\n",
    }
    return {name: text.encode() for name, text in texts.items()}


def write(folder: Path, files: Mapping[str, bytes]) -> None:
    """Only its owner can read it, since it holds the solution."""
    if folder.exists() and (not folder.is_dir() or any(not is_litter(it.name) for it in folder.iterdir())):
        raise UsageError(f"{folder} is there already. Name a new folder, or an empty one")
    command = f"grader check {folder.resolve().name}.zip".encode()
    completion = f"# yaml-language-server: $schema={SCHEMA_FILE}\n".encode()
    finished = {
        HARMLESS_FILE: b"# Mutants that keep full marks in `grader validate`, and why each does no harm.\n",
        **files,
        SPEC_FILE: completion + files[SPEC_FILE],
        HANDOUT: re.sub(rb"grader check \S+", lambda _: command, files[HANDOUT]),
        SCHEMA_FILE: schema().encode(),
    }
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    for name, contents in finished.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)


def _tree(path: Path) -> Files:
    files = [path] if path.is_file() else sorted(it for it in path.rglob("*") if it.is_file())
    return {it.relative_to(path).as_posix(): it.read_bytes() for it in files}
