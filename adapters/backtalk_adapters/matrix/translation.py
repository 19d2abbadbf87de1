"""Matrix content to Backtalk's messages, and Backtalk's replies to Matrix content. Nothing here does I/O."""

import html
import json
from typing import Any

from backtalk.adapter import Reply
from backtalk.events import Message
from backtalk.text.cleaning import printable
from backtalk_adapters.markup.matrix import Content, notified, plain_text, related, replied_to
from backtalk_adapters.matrix.room import Room
from backtalk_adapters.matrix.wire import MESSAGE, RoomEvent

TEXT_TYPES = ("m.text", "m.emote", "m.notice")
LARGEST_CONTENT = 45_000
"""In bytes. An event holds 65,536, and encryption adds a third."""


def to_message(room: Room, event: RoomEvent) -> Message | None:
    if event.type != MESSAGE or event.string("msgtype") not in TEXT_TYPES:
        return None
    return _message(room, event, event.content)


def to_edited_message(room: Room, original: RoomEvent, edit: RoomEvent) -> Message:
    """Without readable new text the message becomes empty, since its author has taken back the old."""
    content = new_content(edit) or {}
    message = _message(room, original, content if content.get("msgtype") in TEXT_TYPES else {})
    return message.model_copy(update={"edited": edit.time, "edit_ids": (edit.id,)})


def new_content(edit: RoomEvent) -> Content | None:
    content = edit.content.get("m.new_content")
    return content if edit.type == MESSAGE and isinstance(content, dict) else None


def may_replace(edit: RoomEvent, original: RoomEvent) -> bool:
    """The spec's rules for two events as they were sent. Servers accept edits that break them."""
    return (
        edit.is_message
        and original.is_message
        and not original.replaces
        and (edit.replaces, edit.sender, edit.type) == (original.id, original.sender, original.type)
    )


def _message(room: Room, event: RoomEvent, content: Content) -> Message:
    text, pills = plain_text(content)
    # Some clients copy the mentions of the message that they reply to.
    listed = [] if replied_to(event.content) else [room.user(id) for id in notified(content)]
    mentions = {user.id: user for user in (*listed, *pills)}
    return Message(
        channel=room.channel(related(event.content, "m.thread")),
        id=event.id,
        author=room.user(event.sender, bot="m.notice" in (event.string("msgtype"), content.get("msgtype"))),
        text=text,
        time=event.time,
        mentions=tuple(mentions.values()),
        addressed=room.own_id in mentions,
    )


def to_content(reply: Reply, replacing: str = "") -> dict[str, Any]:
    """A notice, cut short if it would not fit in an event."""
    text, spoiler = printable(reply.text), printable(reply.spoiler)
    while True:
        content = _notice(text, spoiler)
        if replacing:
            content |= {"body": f"* {content['body']}", "m.new_content": _notice(text, spoiler)}
        if len(json.dumps(content)) <= LARGEST_CONTENT:
            break
        if len(text) > len(spoiler):
            text = _shortened(text)
        else:
            spoiler = _shortened(spoiler)
    relation = {"rel_type": "m.replace", "event_id": replacing} if replacing else _placement(reply)
    return content | {"m.relates_to": relation} if relation else content


def _notice(text: str, spoiler: str) -> dict[str, Any]:
    # Without an empty `m.mentions`, `@room` and people's names in the body would notify them.
    content = {"msgtype": "m.notice", "body": text, "m.mentions": {}}
    if not spoiler:
        return content
    return content | {
        "body": f"{text} [Spoiler]",
        "format": "org.matrix.custom.html",
        "formatted_body": f"{_as_html(text)} <span data-mx-spoiler>{_as_html(spoiler)}</span>",
    }


def _placement(reply: Reply) -> dict[str, Any]:
    thread = reply.channel.thread
    relation: dict[str, Any] = (
        {"m.in_reply_to": {"event_id": reply.to or thread}} if reply.to or thread else {}
    )
    if thread:
        relation |= {"rel_type": "m.thread", "event_id": thread, "is_falling_back": not reply.to}
    return relation


def _as_html(text: str) -> str:
    return html.escape(text).replace("\n", "<br>")


def _shortened(text: str) -> str:
    return text[: len(text) * 7 // 8] + "…"
