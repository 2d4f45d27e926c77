"""What every model of the spec is made from."""

from msgspec import Meta, Struct

Expression = int | float | str
"""A number, or arithmetic over dimensions, defines and params."""
AS_WRITTEN = Meta(extra={"as_written": True})
"""Marks a value that stays text even where it looks like a number."""


class Model(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The text under each field is its entry in the spec's reference page."""
