"""Fills the HTML templates."""

import base64
import hashlib
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from grader.cache import cache_root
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


@cache
def _environment() -> jinja2.Environment:
    # Compiling the templates takes ten times as long as filling them.
    compiled = cache_root() / "templates" / jinja2.__version__
    compiled.mkdir(parents=True, exist_ok=True)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(compiled)),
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
