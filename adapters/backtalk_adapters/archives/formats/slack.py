"""A Slack workspace's export: a folder for each conversation, and in it a file for each day."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from pydantic import AliasPath, Field

from backtalk.events import Channel, Message, User
from backtalk_adapters.archives.archive import Archive, Item, Record, Skipped
from backtalk_adapters.archives.document import Document, outline
from backtalk_adapters.archives.identity import person
from backtalk_adapters.archives.sources import Source
from backtalk_adapters.archives.text import Text, unescaped
from backtalk_adapters.archives.times import Times
from backtalk_adapters.markup.names import plain_name, without_phone_numbers

_TALK = (None, "file_share", "me_message", "thread_broadcast")
_NOT_TALK = {
    "message_changed": Skipped.OTHER_VERSION,
    "message_deleted": Skipped.DELETED,
    "tombstone": Skipped.DELETED,
}
_DIRECT_FOLDER = re.compile("D[0-9A-Z]{8,}|mpdm-.*")
_TAG = re.compile(r"<(?P<sign>[@#!]?)(?P<target>[^<>|]*+)(?:\|(?P<label>[^<>]*+))?>")


class _Named(Record):
    id: str = Field(pattern=r"^\w+$")
    name: str = ""
    is_private: bool = False
    is_bot: bool = False
    shown: str | None = Field(None, validation_alias=AliasPath("profile", "display_name"))
    real_name: str | None = None


class _Post(Record):
    ts: str
    subtype: str | None = None
    user: str | None = None
    name: str | None = Field(None, validation_alias=AliasPath("user_profile", "real_name"))
    bot_id: str | None = None
    text: str | None = None
    file: Any = None
    """Older exports describe an upload in `text`, in Slack's words."""
    thread_ts: str | None = None
    edited: str | None = Field(None, validation_alias=AliasPath("edited", "ts"))


def recognises(text: Text) -> bool:
    return bool((start := outline(text)) and start.first_has("ts", "type"))


def archives(text: Text) -> Iterator[Archive]:
    listing = text.source.nearby("../channels.json")
    channels, users = _public_channels(listing), _users(text.source.nearby("../users.json"))
    folder = normalize("NFC", Path(text.name).absolute().parent.name)
    origin = channels.get(folder)
    private = not origin if listing else bool(_DIRECT_FOLDER.fullmatch(folder))

    def read(channel: Channel) -> Iterator[Item]:
        times, prefix = Times(), f"{origin.id}/" if origin else ""  # A `ts` is unique only in its channel.

        def convert(post: _Post) -> Item:
            author = users.get(post.user or "") or person(post.user or "", post.name)
            if post.bot_id or author.bot or post.subtype == "bot_message" or post.user == "USLACKBOT":
                return Skipped.BOT
            if post.subtype not in _TALK or post.file:
                return _NOT_TALK.get(str(post.subtype), Skipped.SYSTEM)
            if not post.text:
                return Skipped.NO_TEXT
            return Message(
                channel=channel,
                id=prefix + post.ts,
                author=author,
                text=unescaped(_TAG.sub(lambda tag: _spelled(tag, users), post.text)),
                time=times.read(post.ts),
                edited=times.read(post.edited),
                reply_to=prefix + post.thread_ts if post.thread_ts and post.thread_ts != post.ts else "",
            )

        return Document(text).records(
            lambda entry: Skipped.PRIVATE if private else convert(_Post.model_validate(entry))
        )

    caveat = (
        "" if listing else "Without channels.json, Slack's private channels cannot be told from the rest."
    )
    yield Archive(read, origin, caveat)


def _spelled(tag: re.Match[str], users: dict[str, User]) -> str:
    target, label = tag["target"], tag["label"] or ""
    match tag["sign"]:
        case "@":
            return plain_name(users[target].name if target in users else label)
        case "#":
            return "#" + plain_name(label or "somewhere")
        case "!":
            return plain_name(label) if label else f"@{target}"
    return (
        "" if target.startswith(("mailto:", "tel:")) else label if label and label not in target else target
    )


@lru_cache(maxsize=1)  # Every day's file asks again.
def _public_channels(listing: Source | None) -> dict[str, Channel]:
    """By the names of their folders."""
    return {
        normalize("NFC", one.name): Channel(key=f"slack:{one.id}", name=without_phone_numbers(one.name))
        for one in _listed(listing)
        if not one.is_private
    }


@lru_cache(maxsize=1)
def _users(listing: Source | None) -> dict[str, User]:
    return {
        one.id: person(one.id, one.shown or one.real_name or one.name).model_copy(update={"bot": one.is_bot})
        for one in _listed(listing)
    }


def _listed(listing: Source | None) -> Iterator[_Named]:
    return Document(Text(listing)).records(_Named.model_validate) if listing else iter(())
