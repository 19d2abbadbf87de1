"""DiscordChatExporter's CSV, as it wrote it or as a spreadsheet saved it again."""

import re
from collections.abc import Iterator

from backtalk.events import Channel, Message
from backtalk_adapters.archives.archive import NO_CONTENT_INTENT, Archive, Item, Skipped
from backtalk_adapters.archives.identity import RunningIds, person
from backtalk_adapters.archives.table import Table, has_columns, require_whole
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.times import Times
from backtalk_adapters.markup.discord import plain_text, unflattened

_COLUMNS = ("AuthorID", "Author", "Date", "Content")
_CHANNEL_IN_NAME = re.compile(r"(?:.* - )?(?P<name>.*) \[(?P<id>[0-9]+)\]")
_DISCRIMINATOR = re.compile(r"#[0-9]{4}$")
_SYSTEM = re.compile(
    r"(Joined the server|Pinned a message|Started a thread|Changed the channel (icon|name)|Left the group"
    r"|(Added|Removed) a recipient|Added .+ to the group|Removed .+ from the group"
    r"|Started a call that lasted [0-9,.]+ minutes)\.|Changed the channel name: .+"
)


def recognises(text: Text) -> bool:
    return has_columns(text, "AuthorID", "Content")


def archives(text: Text) -> Iterator[Archive]:
    file = text.source.path.name
    direct = file.startswith("Direct Messages - ")
    named = None if direct else _CHANNEL_IN_NAME.match(file)

    def read(channel: Channel) -> Iterator[Item]:
        table = Table(text, _COLUMNS)
        ids, times = RunningIds(), Times(table.column("Date"))
        return table.records(lambda row: Skipped.DIRECT if direct else _convert(row, channel, ids, times))

    yield Archive(
        read,
        Channel(key=f"discord:{named['id']}", name=named["name"]) if named else None,
        "CSV marks no bots, and has no message ids to match with Discord's; a JSON export has both.",
        NO_CONTENT_INTENT,
    )


def _convert(row: list[str], channel: Channel, ids: RunningIds, times: Times) -> Item:
    author, name, date, content = row
    require_whole("AuthorID", author)
    if not content:
        return Skipped.NO_TEXT
    if _SYSTEM.fullmatch(content):
        return Skipped.SYSTEM
    time = times.read(date)
    return Message(
        channel=channel,
        id=ids.next(content, author, time),
        author=person(author, _DISCRIMINATOR.sub("", name)),
        text=plain_text(unflattened(content)),
        time=time,
    )
