"""Fills the HTML templates."""

import base64
import hashlib
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import override

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup

from grader import cache as disk
from grader.report import wording

TEMPLATES = Path(__file__).with_name("templates")


def fill(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def asset(name: str) -> Markup:
    return Markup((TEMPLATES / name).read_text("utf-8"))


def _digest(name: str) -> str:
    """Names the one script that the page's security policy lets run."""
    return "sha256-" + base64.b64encode(hashlib.sha256(asset(name).encode()).digest()).decode()


def _shown(value: object) -> object:
    return wording.visible(value) if type(value) is str else value


class _CompiledTemplates(jinja2.BytecodeCache):
    """Compiling the templates takes ten times as long as filling them."""

    @override
    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(FileNotFoundError):
            bucket.bytecode_from_string((self._folder(bucket) / "code").read_bytes())

    @override
    def dump_bytecode(self, bucket: Bucket) -> None:
        with disk.publishing(self._folder(bucket)) as draft:
            (draft / "code").write_bytes(bucket.bytecode_to_string())

    def _folder(self, bucket: Bucket) -> Path:
        return disk.entry("templates", sys.version, jinja2.__version__, bucket.key, bucket.checksum)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        bytecode_cache=_CompiledTemplates(),
        autoescape=True,
        auto_reload=False,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(asset=asset, digest=_digest, wording=wording)
    environment.filters.update(points=wording.points, number=wording.number, counted=wording.counted)
    return environment
