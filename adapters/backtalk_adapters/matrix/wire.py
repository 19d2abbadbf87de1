"""A room event as the homeserver sends it. Its content can be anything that its sender liked."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from time import time
from typing import Any

from pydantic import AliasPath, Field, ValidationError

from backtalk.events import Frozen
from backtalk_adapters.markup.matrix import related

MESSAGE = "m.room.message"
ENCRYPTED = "m.room.encrypted"
REACTION = "m.reaction"
REDACTION = "m.room.redaction"
TOMBSTONE = "m.room.tombstone"
ENCRYPTION = "m.room.encryption"
MEMBER = "m.room.member"
SPACE_CHILD = "m.space.child"
SPACE_PARENT = "m.space.parent"
BRIDGES = ("m.bridge", "uk.half-shot.bridge")
REDACT_EVENTS = ("redact_events", "org.matrix.msc4293.redact_events")

USER_ID = re.compile(r"@[!-9;-~]{1,250}:[\w.:\[\]-]{1,250}", re.ASCII)
_YEAR_9999 = 253_370_764_800_000


class RoomEvent(Frozen):
    type: str
    id: str = Field(alias="event_id")
    sender: str
    milliseconds: int = Field(alias="origin_server_ts", ge=0, le=_YEAR_9999)
    content: dict[str, Any]
    state_key: str | None = None
    redacts: Any = None
    age: Any = Field(None, validation_alias=AliasPath("unsigned", "age"))
    own_membership: Any = Field(None, validation_alias=AliasPath("unsigned", "membership"))
    """The bot's, when this was posted."""
    previous_membership: Any = Field(
        None, validation_alias=AliasPath("unsigned", "prev_content", "membership")
    )
    previous_name: Any = Field(None, validation_alias=AliasPath("unsigned", "prev_content", "displayname"))
    latest_edit: Any = Field(None, validation_alias=AliasPath("unsigned", "m.relations", "m.replace"))

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.milliseconds / 1000, UTC)

    @property
    def seconds_old(self) -> float:
        """By the homeserver's clock if it says, since ours may be wrong."""
        return self.age / 1000 if isinstance(self.age, int) else time() - self.milliseconds / 1000

    @property
    def is_message(self) -> bool:
        """A redacted one has no content left."""
        is_posted = self.state_key is None and bool(self.content)
        return self.type in (MESSAGE, ENCRYPTED) and is_posted and not self.reacts_to

    @property
    def reacts_to(self) -> str:
        """Relations travel in the clear, so this needs no key."""
        return related(self.content, "m.annotation") if self.type in (REACTION, ENCRYPTED) else ""

    @property
    def replaces(self) -> str:
        return related(self.content, "m.replace")

    @property
    def redacts_member(self) -> str:
        """Whom it kicks or bans with all their messages (MSC4293). No redactions follow."""
        is_removal = self.type == MEMBER and self.string("membership") in ("leave", "ban")
        is_flagged = any(self.content.get(flag) is True for flag in REDACT_EVENTS)
        return (self.state_key or "") if is_removal and is_flagged and self.state_key != self.sender else ""

    def is_join_of(self, user_id: str) -> bool:
        """A change of name is a join event too, but follows another."""
        joined = self.type == MEMBER and self.state_key == user_id and self.string("membership") == "join"
        return joined and self.previous_membership != "join"

    def string(self, name: str) -> str:
        value = self.content.get(name)
        return value if isinstance(value, str) else ""


def room_events(entries: Iterable[object]) -> list[RoomEvent]:
    """A malformed event is dropped, and costs the others nothing."""
    events = []
    for entry in entries:
        with suppress(ValidationError):
            events.append(RoomEvent.model_validate(entry))
    return events
