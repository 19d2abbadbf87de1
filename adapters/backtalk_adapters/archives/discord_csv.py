"""DiscordChatExporter's CSV, as it wrote it or as a spreadsheet saved it again."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath

from backtalk.events import Channel, Message, User
from backtalk_adapters.archives.archive import (
    OVERSIZED,
    RECORD_LIMIT,
    Archive,
    BrokenLineError,
    Item,
    Skipped,
)
from backtalk_adapters.archives.identity import RunningIds
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.times import Times
from backtalk_adapters.markup.discord import plain_text

# The header row, after at most a few rows of titles.
HEADER = re.compile(
    r"""(?P<titles>(?:.*\n){0,10}?)
        (?=.*?\bContent\b)(?=.*?\bAuthor[ _]?ID\b)
        [\w "]*(?P<delimiter>[,;\t|])[\w ",;\t|]*$""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_COLUMNS = ("AuthorID", "Author", "Date", "Content")
_CHANNEL_IN_NAME = re.compile(r"(?:.* - )?(?P<name>.*) \[(?P<id>[0-9]+)\]")
_DISCRIMINATOR = re.compile(r"#[0-9]{4}$")
_SYSTEM = re.compile(
    r"(Joined the server|Pinned a message|Started a thread|Changed the channel (icon|name)|Left the group"
    r"|(Added|Removed) a recipient|Added .+ to the group|Removed .+ from the group"
    r"|Started a call that lasted [0-9,.]+ minutes)\.|Changed the channel name: .+"
)


def open_discord_csv(text: Text, header: re.Match[str]) -> Archive:
    file = PurePath(text.name).name
    direct = file.startswith("Direct Messages - ")
    named = None if direct else _CHANNEL_IN_NAME.match(file)

    def rows(lines: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
        return _rows(text.name, lines, header["titles"].count("\n"), header["delimiter"])

    def read(channel: Channel) -> Iterator[Item]:
        dates: list[str] = []
        with suppress(BrokenLineError):  # The head may end in the middle of a row.
            dates.extend(date for _, (_, _, date, _) in rows(iter([(1, text.head().split("\n"))])))
        ids, times = RunningIds(), Times(dates)
        for number, row in rows(text.blocks()):
            try:
                yield Skipped.DIRECT if direct else _convert(row, channel, ids, times)
            except ValueError as error:
                raise BrokenLineError(text.name, number, str(error)) from None

    return Archive(
        read,
        Channel(key=f"discord:{named['id']}", name=named["name"]) if named else None,
        "CSV marks no bots, and has no message ids to match with Discord's; a JSON export has both.",
    )


def _convert(row: list[str], channel: Channel, ids: RunningIds, times: Times) -> Item:
    author, name, date, content = row
    if not author.isdecimal():
        raise ValueError("has an AuthorID that is not a whole number, as when a spreadsheet has rounded it")
    if not content:
        return Skipped.NO_TEXT
    if _SYSTEM.fullmatch(content):
        return Skipped.SYSTEM
    time = times.read(date)
    return Message(
        channel=channel,
        id=ids.next(content, author, time),
        author=User(id=author, name=_DISCRIMINATOR.sub("", name)),
        text=plain_text(content),
        time=time,
    )


def _rows(
    file: str, blocks: Iterator[tuple[int, list[str]]], titles: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """The needed columns of each row that is not blank, with the line on which it starts."""
    start, length = titles + 1, 0

    def lines() -> Iterator[str]:
        nonlocal length
        for first, block in blocks:
            for line in block[max(0, titles + 1 - first) :]:
                if (length := length + len(line) + 1) > RECORD_LIMIT:
                    raise BrokenLineError(file, start, OVERSIZED)
                yield line + "\n"

    csv.field_size_limit(RECORD_LIMIT)
    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        header = next(reader)
        titled = [re.sub("[ _]", "", title).lower() for title in header]
        if missing := [column for column in _COLUMNS if column.lower() not in titled]:
            raise BrokenLineError(file, start, f"has no {missing[0]} column")
        columns = [titled.index(column.lower()) for column in _COLUMNS]
        start += 1
        for row in reader:
            if row != header and any(map(str.strip, row)):
                if len(row) <= max(columns) or any(row[len(header) :]):
                    raise BrokenLineError(file, start, f"has {len(row)} columns, not {len(header)}")
                yield start, [row[column].strip() for column in columns]
            start, length = titles + reader.line_num + 1, 0
    except csv.Error:
        raise BrokenLineError(
            file, start, "has a quotation mark that is out of place or never closed"
        ) from None
