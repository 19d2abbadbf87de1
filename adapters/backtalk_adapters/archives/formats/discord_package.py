"""Discord's own data package: one person's messages, in a JSON or CSV file for each channel."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pydantic import Field

from backtalk.events import Channel, Message, User
from backtalk_adapters.archives.archive import Archive, Item, Record, Skipped
from backtalk_adapters.archives.document import Document, fields_of, is_document, outline
from backtalk_adapters.archives.identity import person
from backtalk_adapters.archives.sources import Source
from backtalk_adapters.archives.table import Table, has_columns, require_whole
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.times import Times
from backtalk_adapters.markup.discord import plain_text

_COLUMNS = ("ID", "Timestamp", "Contents")
# Older packages give the type as a number.
_IN_SERVER = ("0", "2", "5", "10", "11", "13", "PUBLIC_THREAD", "ANNOUNCEMENT_THREAD")
_DIRECT = ("1", "3", "DM", "GROUP_DM")


class _Post(Record):
    id: str = Field(alias="ID")
    time: str = Field(alias="Timestamp")
    content: str | None = Field(alias="Contents")


def recognises(text: Text) -> bool:
    if is_document(text):
        return bool((start := outline(text)) and start.first_has(*_COLUMNS))
    return has_columns(text, *_COLUMNS)


def archives(text: Text) -> Iterator[Archive]:
    place = fields_of(text.source.nearby("channel.json"), "id", "type", "name", "guild")
    kind = str(place.get("type"))
    public = kind in _IN_SERVER or (kind.startswith("GUILD_") and "PRIVATE" not in kind)
    # Without its channel.json a file may be of any kind, so it is read only if the user picked it out.
    wanted = public or (not place and text.source.named)
    # The account's folder is named in its owner's language.
    author = _requester(text.source.nearby("../../*/user.json") if place else None)

    def convert(channel: Channel, times: Times, id: str, time: str, content: str | None) -> Item:
        if not wanted:
            return Skipped.DIRECT if kind in _DIRECT else Skipped.PRIVATE
        if not content:
            return Skipped.NO_TEXT
        require_whole("ID", id)
        return Message(channel=channel, id=id, author=author, text=plain_text(content), time=times.read(time))

    def read(channel: Channel) -> Iterator[Item]:
        if is_document(text):
            times = Times()
            return Document(text).records(lambda entry: convert(channel, times, *_columns(entry)))
        table = Table(text, _COLUMNS)
        times = Times(table.column("Timestamp"))
        return table.records(lambda row: convert(channel, times, *row))

    caveat = "" if author.id else "Discord's package names no author unless its Account folder is with it."
    if not (place or wanted):
        caveat = f"{text.name} has no channel.json to say that it is public; name it to import it."
    yield Archive(read, _origin(place) if public else None, caveat)


def _columns(entry: object) -> tuple[str, str, str | None]:
    post = _Post.model_validate(entry)
    return post.id, post.time, post.content


def _origin(place: dict[str, Any]) -> Channel | None:
    if not (id := str(place.get("id"))).isdecimal():
        return None
    server = guild.get("id") if isinstance(guild := place.get("guild"), dict) else None
    return Channel(key=f"discord:{id}", name=str(place.get("name") or ""), server=str(server or ""))


@lru_cache(maxsize=1)  # Every channel's file asks again.
def _requester(account: Source | None) -> User:
    fields = fields_of(account, "id", "username", "global_name")
    if not (id := str(fields.get("id"))).isdecimal():
        return User(id="")
    return person(id, str(fields.get("global_name") or fields.get("username") or ""))
