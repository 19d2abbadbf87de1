"""What Jetstream reports. Its old and new endpoints wrap the same facts differently."""

import json
import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from pydantic import AwareDatetime, Field

from backtalk_adapters.bluesky.records import (
    AI_PREFERENCE,
    DID,
    POST,
    PROFILE,
    UNWANTED_AUTHOR,
    Labelled,
    Post,
    Wire,
    is_objection,
)

log = logging.getLogger(__name__)

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

PASSING_TROUBLE = ("desynchronized", "throttled")
"""An account with one of these is not active, but nobody has taken its posts down."""


class Account(Wire):
    active: bool
    status: str | None = None

    @property
    def is_gone(self) -> bool:
        return not self.active and self.status not in PASSING_TROUBLE


class Sync(Wire):
    """All of an account's records are void. Those that it still has follow as new, with this revision."""

    rev: str = Field(max_length=64)


class Change(Wire):
    """A record was written or deleted, or something happened to a whole account."""

    did: str = Field(pattern=f"^{DID}$")
    time: AwareDatetime
    """When Jetstream saw it. Unlike a record's `createdAt`, it is not the author's to choose."""
    seq: int | None = None
    """Its number on this server, if that numbers them."""
    rev: str = ""
    collection: str = ""
    rkey: str = Field("", pattern=r"^[A-Za-z0-9._:~-]+$", max_length=512)
    operation: str = ""
    record: Any = None
    account: Account | None = None
    identity: Any = None
    """Present when the handle or the server has changed."""
    sync: Sync | None = None

    @property
    def uri(self) -> str:
        return f"at://{self.did}/{self.collection}/{self.rkey}"

    @cached_property
    def post(self) -> Post | None:
        return Post.read(self.record) if self.record and self.collection == POST else None

    @property
    def is_about_author(self) -> bool:
        return bool(self.account or self.identity or self.collection in (PROFILE, AI_PREFERENCE))

    @property
    def bars_author(self) -> bool:
        """Whether it says that its author has gone, or is not to be learned from."""
        if self.collection == PROFILE:
            profile = Labelled.read(self.record)
            return bool(profile and profile.has_label(UNWANTED_AUTHOR))
        if self.collection == AI_PREFERENCE:
            return is_objection(self.record)
        return bool(self.account and self.account.is_gone)


def read_frame(text: str) -> Change | None:
    with suppress(ValueError, OverflowError, RecursionError):
        match json.loads(text):
            case {"time_us": int(time)} as old if isinstance(old.get("commit") or {}, dict):
                place = {"time": EPOCH + time * MICROSECOND, "seq": old.get("cursor")}
                return Change.read((old.get("commit") or {}) | old | place)
            case {"payload": {"name": "OutdatedCursor"}}:
                log.warning("Jetstream no longer has all that happened since the last run.")
            case {"payload": new}:
                return Change.read(new)
    return None
