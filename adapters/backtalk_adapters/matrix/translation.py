"""Matrix events as Backtalk's. Nothing here does I/O."""

from backtalk.events import Attachment, Banned, Event, MemberJoined, MemberLeft, Message, Reacted, User
from backtalk.text.cleaning import printable
from backtalk_adapters.markup.matrix import (
    Content,
    is_automated,
    notified,
    plain_text,
    reaction,
    related,
    replied_to,
)
from backtalk_adapters.markup.names import plain_name
from backtalk_adapters.matrix.homeserver import LONGEST_ID
from backtalk_adapters.matrix.state import LONGEST_NAME, RoomState
from backtalk_adapters.matrix.wire import MESSAGE, RoomEvent

FILE_TYPES = ("m.image", "m.file", "m.audio", "m.video")
KNOWN_TYPES = ("m.text", "m.emote", "m.notice", *FILE_TYPES)
LONGEST_EMOJI = 100


def to_message(room: RoomState, event: RoomEvent) -> Message | None:
    if event.type != MESSAGE or event.string("msgtype") not in KNOWN_TYPES:
        return None
    return _message(room, event, event.content)


def to_edited_message(room: RoomState, original: RoomEvent, edit: RoomEvent) -> Message:
    """Without readable new text the message becomes empty, since its author has taken back the old."""
    content = new_content(edit) or {}
    message = _message(room, original, content if content.get("msgtype") in KNOWN_TYPES else {})
    return message.model_copy(update={"edited": edit.time, "edit_ids": (edit.id,)})


def to_reaction(room: RoomState, event: RoomEvent) -> Reacted | None:
    emoji = reaction(event.content)
    if not 0 < len(emoji) <= LONGEST_EMOJI or len(event.reacts_to) > LONGEST_ID:  # Each can be any text.
        return None
    return Reacted(
        channel=room.channel(), message_id=event.reacts_to, author=room.user(event.sender), emoji=emoji
    )


def to_member_events(room: RoomState, event: RoomEvent, *, live: bool) -> list[Event]:
    """What a change in someone else's membership means. Only a ban matters if it is not `live`."""
    before, after = event.previous_membership, event.string("membership")
    if not event.state_key or event.state_key == room.own_id or before == after:
        return []
    user, channel = room.user(event.state_key, bot=event.state_key in room.bridge_bots), room.channel()
    if name := event.string("displayname") if after == "join" else event.previous_name:
        user = User(id=user.id, name=plain_name(str(name)), bot=user.bot)
    events: list[Event] = []
    if after == "ban" and room.witnessed(event):
        events.append(Banned(channel=channel, user=user, time=event.time))
    if live and before == "join":
        events.append(MemberLeft(channel=channel, user=user))
    if live and after == "join" and before != "leave":  # Bridged people leave and rejoin all the time.
        events.append(MemberJoined(channel=channel, user=user))
    return events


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
    attachments = (_attachment(content),) if content.get("msgtype") in FILE_TYPES else ()
    if attachments and content.get("filename") in (None, "", content.get("body"), text):
        text = ""  # The body is the file's name, and no caption.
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
        attachments=attachments,
        addressed=room.own_id in mentions,
        reply_to=replied_to(event.content),
    )


def _attachment(content: Content) -> Attachment:
    info = content.get("info")
    kind, size = (info.get("mimetype"), info.get("size")) if isinstance(info, dict) else (None, None)
    return Attachment(
        name=_label(content.get("filename")) or _label(content.get("body")),
        type=_label(kind),
        size=size if type(size) is int and size >= 0 else None,
    )


def _label(value: object) -> str:
    return printable(value[:LONGEST_NAME]) if isinstance(value, str) else ""
