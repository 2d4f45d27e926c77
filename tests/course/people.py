"""Downloads of a small class, as each platform names them."""

import tempfile
from pathlib import Path

from grader.course.students import students_of
from grader.intake import read_class

CANVAS = ["leeann_3141_901_a.cu", "diazbo_LATE_3142_902_a.cu", "chenwei_3143_903_a.cu"]
MOODLE = ["Ann Lee_5521_assignsubmission_file/a.cu", "Bo Díaz_5522_assignsubmission_file/a.cu"]
BLACKBOARD = ["Lab 3_alee_attempt_2026-10-02-18-04-11_a.cu", "Lab 3_bdiaz_attempt_2026-10-02-18-05-00_a.cu"]
GRADESCOPE_METADATA = """\
submission_501:
  :submitters:
  - {":name": Ann Lee, ":sid": "00417", ":email": ann@example.edu}
  - {":name": Bo Díaz, ":sid": "3141", ":email": bo@example.edu}
"""


def students(tmp_path, names):
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(GRADESCOPE_METADATA if name.endswith(".yml") else "// code", "utf-8")
    return students_of(read_class(folder))


def gradescope_pair(tmp_path):
    return students(tmp_path, ["submission_metadata.yml", "submission_501/a.cu"])


def saved(tmp_path, text, encoding="utf-8", name="sheet.csv"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name
