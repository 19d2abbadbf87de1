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
from backtalk_adapters.archives.identity import person
from backtalk_adapters.archives.text import Text, unescaped
from backtalk_adapters.archives.times import Time
from backtalk_adapters.markup.names import without_handles

T = TypeVar("T")

_ASSIGNMENT = re.compile(r"\s*(?:window\.YTD\.(?P<kind>\w+)\.part[0-9]+|module\.exports)\s*=\s*")
LONGEST_LINK = 500
_SHORT_LINK = re.compile(r"https?://t\.co/\w+")
_NOT_WORDS = re.compile(r"https?://\S+|\W")
_SHORTEST_CUT = 200
"""X cuts a long post near 280 characters, and adds no ellipsis if that is at a link."""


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
    in_reply_to_status_id_str: str | None = None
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


def recognises(text: Text) -> bool:
    return bool(_ASSIGNMENT.match(text.opening))


def archives(text: Text) -> Iterator[Archive]:
    if (assignment := _ASSIGNMENT.match(text.opening)) and assignment["kind"] not in (
        "tweets",
        "tweet",
        None,
    ):
        raise UnknownFormatError(
            f"{text.name} is part of a Twitter/X archive, of which only tweets.js is read."
        )
    account = next(_beside(text, "account.js", _Account.model_validate), None)
    author = person(account.id, account.name) if account else User(id="")

    def read(channel: Channel) -> Iterator[Item]:
        long_posts: dict[datetime, list[str]] = {}
        for post in _beside(text, "note-tweet.js", _LongPost.model_validate):
            long_posts.setdefault(post.time, []).append(post.text)

        def convert(entry: Any) -> Item:
            tweet = _Tweet.model_validate(entry.get("tweet", entry) if isinstance(entry, dict) else entry)
            if tweet.deleted_at:
                return Skipped.DELETED
            if tweet.full_text.startswith("RT @"):
                return Skipped.RETWEET
            if tweet.versions and tweet.id != tweet.versions[-1]:
                return Skipped.OTHER_VERSION
            said = _whole(unescaped(tweet.full_text), long_posts.get(tweet.created_at, []))
            return Message(
                channel=channel,
                id=tweet.id,
                author=author,
                text=_with_links(without_handles(said), tweet),
                time=tweet.created_at,
                reply_to=tweet.in_reply_to_status_id_str or "",
            )

        return _assigned(text, convert)

    yield Archive(read, caveat="" if account else "Tweets name no author unless account.js is beside them.")


def _assigned(text: Text, convert: Callable[[Any], T]) -> Iterator[T]:
    if assignment := _ASSIGNMENT.match(text.head()):
        yield from Document(text, assignment.end()).records(convert)


def _beside(tweets: Text, name: str, convert: Callable[[Any], T]) -> Iterator[T]:
    if source := tweets.source.nearby(name):
        yield from _assigned(Text(source), convert)


def _whole(said: str, long_posts: list[str]) -> str:
    """The long post that a tweet is the start of. No id ties them, and a thread's posts share a second."""
    if long_posts and ("…" in said or len(said) >= _SHORTEST_CUT) and (start := _letters(said)):
        return next((post for post in long_posts if _letters(post).startswith(start)), said)
    return said


def _letters(said: str) -> str:
    return _NOT_WORDS.sub("", without_handles(said))


def _with_links(said: str, tweet: _Tweet) -> str:
    links = {link.url: (link.expanded_url or link.url)[:LONGEST_LINK] for link in tweet.links}
    links |= {link.url: "" for link in tweet.media}
    return _SHORT_LINK.sub(lambda match: links.get(match[0], match[0]), said).strip()
