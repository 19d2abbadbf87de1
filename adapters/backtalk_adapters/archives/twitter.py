"""The tweets of a Twitter/X archive. Its files are JSON lists, each assigned to a JavaScript variable."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, AliasPath, BeforeValidator, Field

from backtalk.events import Channel, Message, User
from backtalk_adapters.archives.archive import Archive, Item, Record, Skipped, UnknownFormatError
from backtalk_adapters.archives.document import Document
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.times import Time

T = TypeVar("T")

ASSIGNMENT = re.compile(r"\s*(?:window\.YTD\.(?P<kind>\w+)\.part[0-9]+|module\.exports)\s*=\s*")
LONGEST_LINK = 500
_ADDRESSEES = re.compile(r"^(?:@\w+\s+)++")
_HANDLE = re.compile(r"(?<![\w/])@(?=\w)")
_SHORT_LINK = re.compile(r"https?://t\.co/\w+")


def _created(text: object) -> datetime:
    try:
        return parsedate_to_datetime(str(text))
    except OverflowError:
        raise ValueError("It is out of range.") from None


class _Link(Record):
    url: str
    expanded_url: str | None = None


class _Tweet(Record):
    id: str = Field(validation_alias=AliasChoices("id_str", "id"))
    full_text: str
    created_at: Annotated[Time, BeforeValidator(_created)]
    deleted_at: str | None = None
    links: tuple[_Link, ...] = Field((), validation_alias=AliasPath("entities", "urls"))
    media: tuple[_Link, ...] = Field((), validation_alias=AliasPath("entities", "media"))
    versions: tuple[str, ...] = Field(
        (),
        validation_alias=AliasChoices(
            AliasPath("edit_info", "initial", "editTweetIds"),
            AliasPath("edit_info", "edit", "editControlInitial", "editTweetIds"),
            AliasPath("edit_info", "edit", "editTweetIds"),
        ),
    )


class _Account(Record):
    id: str = Field(validation_alias=AliasPath("account", "accountId"))
    name: str = Field("", validation_alias=AliasPath("account", "username"))


class _LongPost(Record):
    time: Time = Field(validation_alias=AliasPath("noteTweet", "createdAt"))
    text: str = Field(validation_alias=AliasPath("noteTweet", "core", "text"))


def open_twitter(text: Text, assignment: re.Match[str]) -> Archive:
    if assignment["kind"] not in ("tweets", "tweet", None):
        raise UnknownFormatError(
            f"{text.name} is part of a Twitter/X archive, of which only tweets.js is read."
        )
    account = next(_beside(text, "account.js", _Account.model_validate), None)
    author = User(id=account.id, name=account.name) if account else User(id="")

    def read(channel: Channel) -> Iterator[Item]:
        long_posts = {
            post.time: post.text for post in _beside(text, "note-tweet.js", _LongPost.model_validate)
        }

        def convert(entry: Any) -> Item:
            tweet = _Tweet.model_validate(entry.get("tweet", entry) if isinstance(entry, dict) else entry)
            if tweet.deleted_at:
                return Skipped.DELETED
            if tweet.full_text.startswith("RT @"):
                return Skipped.RETWEET
            if tweet.versions and tweet.id != tweet.versions[-1]:
                return Skipped.OTHER_VERSION
            time = tweet.created_at
            whole = long_posts.get(time) if "…" in tweet.full_text else None
            return Message(channel=channel, id=tweet.id, author=author, text=_plain(tweet, whole), time=time)

        return Document(text, assignment.end()).items(convert)

    caveat = "" if account else "Tweets name no author unless account.js is beside them."
    return Archive(read, caveat=caveat)


def _beside(tweets: Text, name: str, convert: Callable[[Any], T]) -> Iterator[T]:
    if source := tweets.source.sibling(name):
        text = Text(source)
        if assignment := ASSIGNMENT.match(text.head()):
            yield from Document(text, assignment.end()).items(convert)


def _plain(tweet: _Tweet, whole: str | None) -> str:
    text = whole or tweet.full_text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    text = _HANDLE.sub("", _ADDRESSEES.sub("", text))
    links = {link.url: (link.expanded_url or link.url)[:LONGEST_LINK] for link in tweet.links}
    links |= {link.url: "" for link in tweet.media}
    return _SHORT_LINK.sub(lambda match: links.get(match[0], match[0]), text).strip()
