"""Telegram Desktop's `result.json`: one chat, or a whole account's."""

import html
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import Field

from backtalk.events import Channel, Message
from backtalk_adapters.archives.archive import (
    RECORD_LIMIT,
    Archive,
    BrokenLineError,
    Item,
    Record,
    Skipped,
    WrongExportError,
)
from backtalk_adapters.archives.document import Document, is_document, outline
from backtalk_adapters.archives.identity import person
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.times import Times
from backtalk_adapters.markup.matrix_html import from_html
from backtalk_adapters.markup.names import plain_name, without_phone_numbers

_CHAT_LISTS = ("chats", "left_chats")
_PUBLIC = ("public_supergroup", "public_channel")
_GROUPS = (*_PUBLIC, "private_group", "private_supergroup", "private_channel")
_AS_HTML = {
    "blockquote": "<blockquote>{}</blockquote>",
    "code": "<code>{}</code>",
    "phone": "",
    "pre": "<pre>{}</pre>",
    "spoiler": "<span data-mx-spoiler>{}</span>",
}


class _Entity(Record):
    type: str = "plain"
    text: str


class _Post(Record):
    id: str
    type: str
    date: str | None = None
    date_unixtime: str | None = None
    edited_unixtime: str | None = None
    name: str | None = Field(None, alias="from")
    from_id: str | None = None
    via_bot: str | None = None
    forwarded_from: str | None = None
    reply_to_message_id: str | None = None
    reply_to_peer_id: str | None = None
    text: str | tuple[str | _Entity, ...] = ""


def recognises(text: Text) -> bool:
    return _is_one_chat(text) or _is_account(text)


def archives(text: Text) -> Iterator[Archive]:
    alone, document = _is_one_chat(text), Document(text)
    ahead = enumerate(_descriptions(text, alone=alone))
    for number, _ in enumerate(_chats(document, alone=alone)):
        fields: dict[str, Any] = {}
        for name in document.members():
            if name != "messages":
                fields[name] = document.value()
                continue
            if not fields.keys() >= {"id", "type"}:  # They may come after the messages.
                fields = next(found for place, found in ahead if place == number)
            yield from _messages(document, text, fields, alone=alone)
    document.end()


def _is_one_chat(text: Text) -> bool:
    start = outline(text, "messages")
    if not (start and start.first_has("id", "type")):
        return False
    return start.first["type"] in ("message", "service") and (
        start.first_has("date") or start.first_has("date_unixtime")
    )


def _is_account(text: Text) -> bool:
    if is_document(text):
        document = Document(text, head_only=True)
        with suppress(BrokenLineError):
            for part in document.members():
                if part in ("personal_information", "contacts", *_CHAT_LISTS):
                    return next(document.members(), "") in ("about", "list", "user_id")
                document.skip()
    return False


def _chats(document: Document, *, alone: bool) -> Iterator[None]:
    """Stop at each chat, for the caller to read."""
    if alone:
        yield
    else:
        for _part in document.only(*_CHAT_LISTS):
            for _list in document.only("list"):
                yield from document.elements()


def _descriptions(text: Text, *, alone: bool) -> Iterator[dict[str, Any]]:
    """The id, type and name of each chat, from a second reading of the file."""
    if text.source.size is None and len(text.head()) > RECORD_LIMIT:
        raise WrongExportError(f'{text.name} has "messages" before their chat\'s "id"; import it as a file.')
    document = Document(text.again())
    for _ in _chats(document, alone=alone):
        yield {name: document.value() for name in document.only("id", "type", "name")}


def _messages(document: Document, text: Text, chat: dict[str, Any], *, alone: bool) -> Iterator[Archive]:
    """The archive of the list at the cursor, which ends up after that list whether or not it is read."""
    picked_out, unread = alone and text.source.named, True

    def read(channel: Channel, *, wanted: bool) -> Iterator[Item]:
        nonlocal unread
        unread, times = False, Times()
        if not wanted:
            return document.items(lambda entry: Skipped.PRIVATE)
        prefix = f"{chat['id']}/" if "id" in chat else ""  # Each chat counts its messages from 1.
        return document.items(lambda entry: _convert(_Post.model_validate(entry), prefix, channel, times))

    if not (picked_out or chat.keys() >= {"id", "type"}):
        raise WrongExportError(f'{text.name} is like a Telegram export, but a chat has no "id" or "type".')
    if picked_out or chat["type"] in (_GROUPS if alone else _PUBLIC):
        yield Archive(partial(read, wanted=True), _origin(chat), "Telegram's export marks no bots.")
    else:
        caveat = "To learn a private Telegram chat, export it by itself and name its result.json."
        yield Archive(partial(read, wanted=False), caveat=caveat)
    if unread:
        document.skip()


def _origin(fields: dict[str, Any]) -> Channel | None:
    if not (chat := str(fields.get("id"))).removeprefix("-").isdecimal():
        return None
    return Channel(key=f"telegram:{chat}", name=without_phone_numbers(str(fields.get("name") or "")).strip())


def _convert(post: _Post, prefix: str, channel: Channel, times: Times) -> Item:
    if post.type != "message":
        return Skipped.SYSTEM
    if post.via_bot:
        return Skipped.BOT
    if "forwarded_from" in post.model_fields_set:  # It is null if the account has since been deleted.
        return Skipped.FORWARDED
    if post.text and isinstance(first := post.text[0], _Entity) and first.type == "bot_command":
        return Skipped.COMMAND
    if not (
        said := post.text if isinstance(post.text, str) else from_html("".join(map(_html, post.text))).text
    ):
        return Skipped.NO_TEXT
    replied = None if post.reply_to_peer_id else post.reply_to_message_id
    return Message(
        channel=channel,
        id=prefix + post.id,
        author=person(f"telegram:{post.from_id}" if post.from_id else "", post.name),
        text=said,
        time=times.read(post.date_unixtime or post.date),
        edited=times.read(post.edited_unixtime),
        reply_to=prefix + replied if replied else "",
    )


def _html(part: str | _Entity) -> str:
    """Going by way of HTML, quotes, code and spoilers come out marked as they do from Matrix."""
    kind, said = ("plain", part) if isinstance(part, str) else (part.type, part.text)
    said = plain_name(said) if kind in ("mention", "mention_name") else said
    return _AS_HTML.get(kind, "{}").format(html.escape(said).replace("\n", "<br>"))
