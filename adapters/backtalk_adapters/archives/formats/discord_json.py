"""DiscordChatExporter's JSON: one channel or thread a file."""

import re
from collections.abc import Iterator

from pydantic import AliasPath, Field, ValidationError

from backtalk.events import Channel, Message
from backtalk_adapters.archives.archive import (
    NO_CONTENT_INTENT,
    Archive,
    Digits,
    Item,
    Record,
    Skipped,
    WrongExportError,
    explain,
)
from backtalk_adapters.archives.document import Document, outline
from backtalk_adapters.archives.identity import person
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.times import Times
from backtalk_adapters.markup.discord import plain_text, unflattened
from backtalk_adapters.markup.names import plain_name

_PUBLIC_THREADS = {"GuildPublicThread", "GuildNewsThread"}
_NAMED = re.compile(r"<a?:\w+:[0-9]+>|:(\w+):")


class _Place(Record):
    id: Digits
    name: str = ""
    type: str = ""
    parent: Digits | None = Field(None, alias="categoryId")


class _Header(Record):
    guild: _Place
    channel: _Place


class _Person(Record):
    id: str
    name: str = ""
    nickname: str | None = None
    bot: bool = Field(False, alias="isBot")

    def __str__(self) -> str:
        return self.nickname or self.name


class _Emoji(Record):
    id: str | None = Field(None, max_length=20)
    name: str
    animated: bool = Field(False, alias="isAnimated")


class _Post(Record):
    id: str
    type: str = "Default"
    timestamp: str
    edited: str | None = Field(None, alias="timestampEdited")
    content: str | None
    author: _Person
    mentions: tuple[_Person, ...] = ()
    emoji: tuple[_Emoji, ...] = Field((), alias="inlineEmojis")
    reference: str | None = Field(None, validation_alias=AliasPath("reference", "messageId"))


def recognises(text: Text) -> bool:
    start = outline(text, "messages")
    return bool(start and (start.fields.keys() >= {"guild", "channel"} or start.first_has("timestampEdited")))


def archives(text: Text) -> Iterator[Archive]:
    fields, _ = outline(text, "messages") or ({}, None)
    if not fields.keys() >= {"guild", "channel"}:
        raise WrongExportError(f'{text.name} must have its "guild" and "channel" before its "messages".')
    try:
        header = _Header.model_validate(fields)
    except ValidationError as error:
        raise WrongExportError(f"{text.name} is like a Discord export, but {explain(error)}.") from None
    place, times = header.channel, Times()
    direct = place.type.startswith("Direct") or header.guild.id == "0"
    if place.type in _PUBLIC_THREADS and place.parent:
        name = fields["channel"].get("category")
        origin = Channel(key=f"discord:{place.parent}", name=str(name or ""), thread=place.id)
    else:
        origin = Channel(key=f"discord:{place.id}", name=place.name)

    def convert(post: _Post, channel: Channel) -> Item:
        if direct:
            return Skipped.DIRECT
        if post.type not in ("Default", "Reply"):
            return Skipped.BOT if post.author.bot else Skipped.SYSTEM
        if post.author.bot:
            return Skipped.BOT
        if not post.content:
            return Skipped.NO_TEXT
        return Message(
            channel=channel,
            id=post.id,
            author=person(post.author.id, str(post.author)),
            text=_as_in_chat(post.content, post),
            time=times.read(post.timestamp),
            edited=times.read(post.edited),
            reply_to=(post.type == "Reply" and post.reference) or "",
        )

    def read(channel: Channel) -> Iterator[Item]:
        return Document(text).records(lambda entry: convert(_Post.model_validate(entry), channel), "messages")

    named = None if direct else origin.model_copy(update={"server": header.guild.id})
    yield Archive(read, named, if_blank=NO_CONTENT_INTENT)


def _as_in_chat(content: str, post: _Post) -> str:
    """The text that the live bot would have seen, whether or not the exporter flattened the markup."""
    names = {person.id: str(person) for person in post.mentions}
    for name in sorted(filter(None, names.values()), key=len, reverse=True)[:100]:
        content = content.replace(f"@{name}", plain_name(name))
    if custom := {one.name: f"<{'a' * one.animated}:{one.name}:{one.id}>" for one in post.emoji if one.id}:
        content = _NAMED.sub(lambda match: custom.get(match[1], match[0]), content)
    return plain_text(unflattened(content), user=lambda user: names.get(str(user)))
