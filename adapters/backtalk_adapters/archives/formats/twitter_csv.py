"""The `tweets.csv` of a Twitter archive from before 2019."""

import re
from collections.abc import Iterator

from backtalk.events import Channel, Message, User
from backtalk_adapters.archives.archive import Archive, Item, Skipped
from backtalk_adapters.archives.document import Document
from backtalk_adapters.archives.identity import person
from backtalk_adapters.archives.table import Table, has_columns, require_whole
from backtalk_adapters.archives.text import Text, unescaped
from backtalk_adapters.archives.times import Times
from backtalk_adapters.markup.names import without_handles

_COLUMNS = ("tweet_id", "timestamp", "text")


def recognises(text: Text) -> bool:
    return has_columns(text, *_COLUMNS)


def archives(text: Text) -> Iterator[Archive]:
    author = _account(text)

    def read(channel: Channel) -> Iterator[Item]:
        # The earliest archives give each of a tweet's links a cell of its own.
        table = Table(text, _COLUMNS, ("retweeted_status_id", "in_reply_to_status_id"), ragged=True)
        times = Times(table.column("timestamp"))

        def convert(row: list[str]) -> Item:
            id, time, said, retweeted, replied = row
            require_whole("tweet_id", id)
            if retweeted or said.startswith("RT @"):
                return Skipped.RETWEET
            said = without_handles(unescaped(said))
            return Message(
                channel=channel, id=id, author=author, text=said, time=times.read(time), reply_to=replied
            )

        return table.records(convert)

    yield Archive(read, caveat="" if author.id else "tweets.csv names no author without its data folder.")


def _account(tweets: Text) -> User:
    source = tweets.source.nearby("data/js/user_details.js")
    if not (source and (assignment := re.match(r"\s*var \w+\s*=", (text := Text(source)).head()))):
        return User(id="")
    document = Document(text, assignment.end())
    fields = {name: str(document.value()) for name in document.only("id", "screen_name")}
    return person(fields.get("id", ""), fields.get("screen_name"))
