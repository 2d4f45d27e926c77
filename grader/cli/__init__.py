"""The `grader` command. Each command imports what it needs when it runs, so that `--help` stays quick."""

import gc
import os
import signal
import sys
from importlib import import_module

import typer

from grader import __version__
from grader.errors import ExitStatus, GraderError

COMMANDS = ("check", "grade", "run", "new", "validate", "pack", "doctor")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"cuda-grader {__version__}")
        raise typer.Exit


def _top_level(
    version: bool = typer.Option(False, "--version", callback=_show_version, description="Show the version."),
) -> None:
    """Grade CUDA assignments, with or without a GPU."""


def application() -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)
    app.callback()(_top_level)
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"grader.cli.{name}"), name))
    return app


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # Before Python 3.15, an ASCII or Latin-1 locale could not name every student's file or folder.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # The grader forks and does no linear algebra, so NumPy's pool of threads would only cost time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Loading modules makes many objects and no garbage, and the default would search them over and over.
    gc.set_threshold(100_000)
    try:
        typer.main.get_command(application())(prog_name="grader")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except GraderError as error:
        print(f"grader: {error}", file=sys.stderr)
        sys.exit(error.status)
    except OSError as error:
        print(f"grader: {error}", file=sys.stderr)
        sys.exit(ExitStatus.MACHINE)
    except Exception:  # noqa: BLE001 - Python's own status would be 1, which blames the submission.
        sys.excepthook(*sys.exc_info())
        print("grader: this is a fault in the grader, and says nothing about the submission", file=sys.stderr)
        sys.exit(ExitStatus.MACHINE)
    finally:
        gc.freeze()  # Spares the collection at exit.
