"""Element's "Export chat" as JSON: one Matrix room a file."""

from collections.abc import Iterator
from typing import Any

from pydantic import AliasPath, Field

from backtalk.events import Channel, Message
from backtalk_adapters.archives.archive import Archive, Item, Record, Skipped, WrongExportError
from backtalk_adapters.archives.document import Document, outline
from backtalk_adapters.archives.identity import person
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.times import Time
from backtalk_adapters.markup.matrix import is_automated, plain_text, related, replied_to

_EDIT = ("unsigned", "m.relations", "m.replace")
_NOT_TALK = {"m.bad.encrypted": Skipped.ENCRYPTED}


class _Event(Record):
    type: str
    event_id: str
    sender: str
    room_id: str | None = None
    time: Time = Field(alias="origin_server_ts")
    content: dict[str, Any] = Field(default_factory=dict)
    edit_id: str | None = Field(None, validation_alias=AliasPath(*_EDIT, "event_id"))
    editor: str | None = Field(None, validation_alias=AliasPath(*_EDIT, "sender"))
    edited: Time | None = Field(None, validation_alias=AliasPath(*_EDIT, "origin_server_ts"))
    new_content: Any = Field(None, validation_alias=AliasPath(*_EDIT, "content", "m.new_content"))


def recognises(text: Text) -> bool:
    return bool((start := outline(text, "messages")) and start.first_has("origin_server_ts"))


def archives(text: Text) -> Iterator[Archive]:
    fields, first = outline(text, "messages") or ({}, {})
    room = first.get("room_id")
    if not (isinstance(room, str) and room.startswith("!") and room.isprintable()):
        raise WrongExportError(f"{text.name} is like an Element export, but names no room.")

    def read(channel: Channel) -> Iterator[Item]:
        names: dict[str, str] = {}
        return Document(text).records(
            lambda entry: _convert(_Event.model_validate(entry), room, channel, names), "messages"
        )

    yield Archive(
        read,
        Channel(key=f"matrix:{room}", name=str(fields.get("room_name") or "")),
        "Element's export does not mark direct chats, and marks bots only by their notices.",
    )


def _convert(event: _Event, room: str, channel: Channel, names: dict[str, str]) -> Item:
    if event.room_id not in (room, None):
        raise ValueError("belongs to another room than the first; export each room by itself")
    if event.type == "m.room.member" and event.content.get("membership") == "join":
        names[event.sender] = str(event.content.get("displayname") or "")
    if reason := _reason_to_skip(event):
        return reason
    # Servers accept an edit of someone else's message.
    edit = event.edit_id if event.editor == event.sender else None
    content = event.new_content if edit else event.content
    if not isinstance(content, dict):  # In an encrypted room, the edit is exported undecrypted.
        return Skipped.UNREADABLE_EDIT
    thread = related(event.content, "m.thread")
    return Message(
        channel=channel.model_copy(update={"thread": thread}) if thread else channel,
        id=event.event_id,
        author=person(event.sender, names.get(event.sender)),
        text=plain_text(content).text,
        time=event.time,
        edited=event.edited if edit else None,
        edit_ids=(edit,) if edit else (),
        reply_to=replied_to(event.content),
    )


def _reason_to_skip(event: _Event) -> Skipped | None:
    if event.type not in ("m.room.message", "m.room.encrypted"):
        return Skipped.SYSTEM
    if not event.content:
        return Skipped.DELETED
    if event.type == "m.room.encrypted":
        return Skipped.ENCRYPTED
    if related(event.content, "m.replace"):
        return Skipped.OTHER_VERSION
    if is_automated(event.content):
        return Skipped.BOT
    kind = str(event.content.get("msgtype"))
    return None if kind in ("m.text", "m.emote") else _NOT_TALK.get(kind, Skipped.NO_TEXT)
