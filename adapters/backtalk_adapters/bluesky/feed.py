"""One channel's share of the stream: the events that its changes amount to, and how far it has got."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

from pydantic import AwareDatetime, BaseModel

from backtalk import Channel, Edited, Event, Followed, Host, Message, Passed, User, Withdrawn, retry
from backtalk.errors import StoreFullError
from backtalk_adapters.bluesky.jetstream import Change, DisconnectedError
from backtalk_adapters.bluesky.records import POST, Post

WINDOW = 100_000
"""How many posts a language's channel keeps, until the operator says otherwise."""
TIDY_EVERY = timedelta(seconds=30)


class Bookmark(BaseModel):
    cursor: AwareDatetime | None = None
    """The time of the last change that was dealt with."""
    since: AwareDatetime | None = None
    """Where to start, until there is a cursor."""
    saved: AwareDatetime | None = None
    did: str = ""
    """Whose channel it is. A handle can pass to someone else."""
    has_history: bool = False


class Feed(ABC):
    keep: int | None = None

    def __init__(self, host: Host, name: str) -> None:
        self.channel = Channel(key=f"bluesky:{name}")
        self.bookmark = Bookmark()
        self._host = host
        self._resumed: datetime | None = None
        self._tidied = now()
        self._events: list[Event] = []
        self._deleted: set[str] = set()
        self._departed: set[str] = set()

    @abstractmethod
    def author(self, did: str) -> User | None:
        """Who that is, if the channel is to learn from them."""

    def wants(self, post: Post) -> bool:
        return post.is_fit

    async def open(self) -> None:
        self.bookmark = Bookmark(**await retry(partial(self._host.notes.get, self.channel.key, {})))

    async def resume(self) -> datetime | None:
        """Get ready for a new connection, and say where it must start."""
        await self._deliver(Followed(channel=self.channel, keep=self.keep))
        self._resumed = self.bookmark.cursor
        return self.bookmark.cursor or self.bookmark.since

    async def take(self, changes: Sequence[Change]) -> None:
        """Deal with some changes, and only then move the cursor past them."""
        fresh = [change for change in changes if not self._resumed or change.time >= self._resumed]
        for change in fresh:
            await self._note(change)
        await self._flush()
        if fresh:
            self.bookmark.cursor = min(fresh[-1].time, now())
        is_due = now() - self._tidied >= TIDY_EVERY
        if (fresh or is_due) and await self._save() and is_due and (cursor := self.bookmark.cursor):
            await self._deliver(Passed(channel=self.channel, time=cursor - TIDY_EVERY))
        if is_due:
            self._tidied = now()

    async def _note(self, change: Change) -> None:
        if not (author := self.author(change.did)):
            return
        if change.account and change.account.is_gone:
            self._departed.add(change.did)
        elif change.collection == POST:
            post = Post.read(change.record) if change.record else None
            if post and self.wants(post):
                self._note_post(change, author, post)
            elif change.operation != "create":  # An edit may have made it unfit.
                self._deleted.add(change.uri)

    def _note_post(self, change: Change, author: User, post: Post) -> None:
        if change.uri in self._deleted or change.did in self._departed:  # It is back.
            self._queue_withdrawals()
        edited = change.time if change.operation == "update" else None
        channel, text = self.channel, post.plain_text
        message = Message(
            channel=channel, id=change.uri, author=author, text=text, time=change.time, edited=edited
        )
        self._events.append(Edited(channel=channel, message=message) if edited else message)

    def _queue_withdrawals(self) -> None:
        """They wait for the end of a batch, so that the posts between them are learned together."""
        ids, authors, self._deleted, self._departed = self._deleted, self._departed, set(), set()
        if ids or authors:
            self._events.append(Withdrawn(channel=self.channel, ids=tuple(ids), authors=tuple(authors)))

    async def _flush(self) -> None:
        self._queue_withdrawals()
        events, self._events = self._events, []
        await self._deliver(*events)

    async def _deliver(self, *events: Event) -> None:
        deliver = self._host.deliver
        if not await deliver(events):
            for event in events:
                if not (await deliver([event]) or await deliver([_last_resort(event)])):
                    raise DisconnectedError("Some changes could not be stored.")

    async def _save(self) -> bool:
        """A full store refuses, and then the next run repeats more."""
        self.bookmark.saved = now()
        note = self.bookmark.model_dump(mode="json")
        with suppress(StoreFullError):
            await retry(partial(self._host.notes.set, self.channel.key, note))
            return True
        return False


class LanguageFeed(Feed):
    keep = WINDOW

    def author(self, did: str) -> User:
        return User(id=did)  # The stream has no names.

    def wants(self, post: Post) -> bool:
        return post.is_in(self.channel.id) and post.is_fit


def _last_resort(event: Event) -> Event:
    """A post that cannot be learned is dropped, or one stranger could stop the feed."""
    post = event.message if isinstance(event, Edited) else event
    return Withdrawn(channel=post.channel, ids=(post.id,)) if isinstance(post, Message) else event


def now() -> datetime:
    return datetime.now(UTC)
