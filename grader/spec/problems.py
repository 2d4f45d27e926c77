"""A mistake in a spec, and the key where it is."""

import difflib
from collections.abc import Collection, Iterable

KeyPath = tuple[str | int, ...]


class SpecProblem(Exception):
    def __init__(self, path: KeyPath, message: str) -> None:
        super().__init__(message)
        self.path = path


def demand(holds: object, path: KeyPath, message: str) -> None:
    if not holds:
        raise SpecProblem(path, message)


def one_of(word: object, choices: Collection[object], path: KeyPath, what: str) -> None:
    if word not in choices:
        raise SpecProblem(path, f"`{word}` is not {what}. {suggest(word, choices)}")


def suggest(word: object, choices: Iterable[object]) -> str:
    """The likely fix for a word that is not among the choices."""
    known = {str(choice).lower(): str(choice) for choice in choices}
    if close := difflib.get_close_matches(str(word).lower(), known, n=1, cutoff=0.65):
        return f"Did you mean `{known[close[0]]}`?"
    return f"Use one of: {', '.join(known.values())}." if known else "There are none."


def show(path: KeyPath) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")
