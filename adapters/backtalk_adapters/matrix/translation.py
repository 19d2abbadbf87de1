"""Matrix events as Backtalk's. Nothing here does I/O."""

from backtalk.events import Message, Reacted
from backtalk_adapters.markup.matrix import (
    Content,
    is_automated,
    notified,
    plain_text,
    reaction,
    related,
    replied_to,
)
from backtalk_adapters.matrix.state import RoomState
from backtalk_adapters.matrix.wire import MESSAGE, RoomEvent

TEXT_TYPES = ("m.text", "m.emote", "m.notice")
LONGEST_EMOJI = 100


def to_message(room: RoomState, event: RoomEvent) -> Message | None:
    if event.type != MESSAGE or event.string("msgtype") not in TEXT_TYPES:
        return None
    return _message(room, event, event.content)


def to_edited_message(room: RoomState, original: RoomEvent, edit: RoomEvent) -> Message:
    """Without readable new text the message becomes empty, since its author has taken back the old."""
    content = new_content(edit) or {}
    message = _message(room, original, content if content.get("msgtype") in TEXT_TYPES else {})
    return message.model_copy(update={"edited": edit.time, "edit_ids": (edit.id,)})


def to_reaction(room: RoomState, event: RoomEvent) -> Reacted | None:
    emoji = reaction(event.content)
    if not 0 < len(emoji) <= LONGEST_EMOJI:  # The key can be any text.
        return None
    return Reacted(
        channel=room.channel(), message_id=event.reacts_to, author=room.user(event.sender), emoji=emoji
    )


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


def _message(room: RoomState, event: RoomEvent, content: Content) -> Message:
    text, pills = plain_text(content)
    # Some clients copy the mentions of the message that they reply to.
    listed = [] if replied_to(event.content) else [room.user(id) for id in notified(content)]
    mentions = {user.id: user for user in (*listed, *pills)}
    return Message(
        channel=room.channel(related(event.content, "m.thread")),
        id=event.id,
        author=room.user(event.sender, bot=is_automated(event.content) or is_automated(content)),
        text=text,
        time=event.time,
        mentions=tuple(mentions.values()),
        addressed=room.own_id in mentions,
        reply_to=replied_to(event.content),
    )
