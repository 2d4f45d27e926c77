"""What every model of the spec is made from."""

from msgspec import Struct

Expression = int | float | str
"""A number, or arithmetic over dimensions, defines and params."""


class Model(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The text under each field is its entry in the spec's reference page."""
