"""The `outbox.json` of a Mastodon archive. It holds direct and followers-only posts too, which stay out."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from backtalk.events import Channel, Message
from backtalk_adapters.archives.archive import Archive, Item, Record, Skipped
from backtalk_adapters.archives.document import Document, outline
from backtalk_adapters.archives.identity import person
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.times import Time
from backtalk_adapters.markup.matrix_html import from_html
from backtalk_adapters.markup.names import without_handles

_EVERYONE = {"https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"}


class _Post(Record):
    id: str
    published: Time
    updated: Time | None = None
    to: str | tuple[str, ...] = ()
    cc: str | tuple[str, ...] = ()
    summary: str | None = None
    content: str | None = None
    reply_to: str | None = Field(None, alias="inReplyTo")


class _Activity(Record):
    type: str
    actor: str = ""
    object: Any = None


def recognises(text: Text) -> bool:
    # The archive's likes and bookmarks are the same kind of collection, of addresses.
    return bool((start := outline(text, "orderedItems")) and not isinstance(start.first, str))


def archives(text: Text) -> Iterator[Archive]:
    def read(channel: Channel) -> Iterator[Item]:
        return Document(text).records(
            lambda entry: _convert(_Activity.model_validate(entry), channel), "orderedItems"
        )

    yield Archive(read)


def _convert(activity: _Activity, channel: Channel) -> Item:
    if activity.type != "Create":
        return Skipped.BOOST if activity.type == "Announce" else Skipped.SYSTEM
    post = _Post.model_validate(activity.object)
    if all(_EVERYONE.isdisjoint([some] if isinstance(some, str) else some) for some in (post.to, post.cc)):
        return Skipped.PRIVATE
    if post.summary:
        return Skipped.CONTENT_WARNING
    if not (said := without_handles(from_html(post.content or "").text)):
        return Skipped.NO_TEXT
    return Message(
        channel=channel,
        id=post.id,
        author=person(activity.actor, activity.actor.rpartition("/")[2]),
        text=said,
        time=post.published,
        edited=post.updated,
        reply_to=post.reply_to or "",
    )
