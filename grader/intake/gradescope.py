"""Gradescope's export of an assignment's submissions."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from grader.errors import UsageError
from grader.intake.platforms import Listing, Reading
from grader.intake.records import Owner, Person

METADATA = "submission_metadata.yml"
MAX_METADATA_BYTES = 1 << 30
# Earlier results are nearly all of the file, and parsing them would take longer than a rerun may.
UNUSED = (b"  :results:", b"  :history:")
FIELD_START = re.compile(rb"\n(?=  :|submission_)")


def read(listing: Listing) -> Reading:
    if METADATA not in listing.files():
        return Reading([])
    try:
        owners = [_owner(listing, folder, record) for folder, record in _records(listing).items()]
    except (AttributeError, TypeError) as error:
        raise UsageError(f"{METADATA} is not laid out as Gradescope writes it. Export it again.") from error
    # A folder that the metadata leaves out is still somebody's work.
    known = {part.path[-1] for owner in owners for part in owner.parts}
    owners += [
        _owner(listing, name, {})
        for name, is_folder in listing.is_folder.items()
        if is_folder and name.startswith("submission_") and name not in known
    ]
    return Reading(owners, {METADATA: ""})


def _records(listing: Listing) -> Any:
    import yaml

    fields = FIELD_START.split(listing.read(METADATA, MAX_METADATA_BYTES))
    text = b"\n".join(field for field in fields if not field.startswith(UNUSED))
    try:
        # The base loader keeps every value as text, so that a student id keeps its zeros.
        return yaml.load(text, yaml.CBaseLoader) or {}
    except yaml.YAMLError as error:
        raise UsageError(f"{METADATA} is damaged. Export the submissions again.\n{error}") from error


def _owner(listing: Listing, folder: str, record: dict[str, Any]) -> Owner:
    members = tuple(
        Person(*(str(person.get(key, "")) for key in (":name", ":sid", ":email")))
        for person in record.get(":submitters") or ()
    )
    return Owner(
        # Not the submission's id, which changes when the student hands in again.
        id=min(filter(None, (person.sid or person.email for person in members)), default=folder),
        name=", ".join(person.name for person in members) or folder,
        platform_id=folder.removeprefix("submission_"),
        members=members,
        submitted_at=_time(record.get(":created_at", "")),
        parts=(listing.part(folder),) if folder in listing.is_folder else (),
    )


def _time(text: str) -> datetime | None:
    with suppress(ValueError):
        time = datetime.fromisoformat(re.sub(r" (?=[-+Z])", "", text))
        return time if time.tzinfo else time.replace(tzinfo=UTC)  # as YAML defines it
    return None
