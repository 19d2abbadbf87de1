"""One channel's share of the stream: the events that its changes amount to, and how far it has got."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Self

from pydantic import AwareDatetime, BaseModel

from backtalk import Channel, Edited, Event, Followed, Host, Message, Passed, User, Withdrawn, retry
from backtalk.errors import StoreFullError
from backtalk_adapters.bluesky.changes import Change
from backtalk_adapters.bluesky.jetstream import Position, Subscription
from backtalk_adapters.bluesky.records import POST, Post
from backtalk_adapters.bluesky.web import UnavailableError

TIDY_EVERY = timedelta(seconds=30)
MOST_SYNCS = 20


class Bookmark(BaseModel):
    cursor: AwareDatetime | None = None
    """The time of the last change that was dealt with."""
    seq: int | None = None
    stream: str = ""
    """That change's number, and the address that it came from."""
    since: AwareDatetime | None = None
    """Where to start, until there is a cursor."""
    saved: AwareDatetime | None = None
    did: str = ""
    """Whose channel it is. A handle can pass to someone else."""
    has_history: bool = False
    syncs: list[tuple[str, str]] = []
    """The DID and revision of the latest repositories that were sent anew. Their posts are not new."""

    @classmethod
    async def load(cls, host: Host, name: str) -> Self:
        return cls(**await retry(partial(host.notes.get, f"bluesky:{name}", {})))

    @property
    def position(self) -> Position | None:
        if self.cursor:
            return Position(self.cursor, self.seq, self.stream)
        return Position(self.since) if self.since else None


class Feed(ABC):
    keep: int | None = None

    def __init__(self, host: Host, name: str) -> None:
        self.channel = Channel(key=f"bluesky:{name}")
        self.bookmark = Bookmark()
        self._host = host
        self._resumed: Position | None = None
        self._stream = ""
        self._tidied = now()
        self._events: list[Event] = []
        self._deleted: set[str] = set()
        self._departed: set[str] = set()

    @abstractmethod
    def author(self, did: str) -> User | None:
        """Who that is, if the channel is to learn from them."""

    def wants(self, post: Post) -> bool:
        return post.is_fit

    @abstractmethod
    async def _note_all(self, changes: Sequence[Change]) -> None:
        """Queue the events that some changes amount to."""

    async def open(self) -> None:
        self.bookmark = await Bookmark.load(self._host, self.channel.id)

    @abstractmethod
    async def refresh(self) -> None:
        """Get ready for a new connection."""

    def resume(self, subscription: Subscription) -> None:
        """A subscription serves all the feeds, so it may begin before this one's place."""
        position, start = self.bookmark.position, subscription.start
        self._resumed = position and position.on(subscription.stream, numbered=bool(start and start.seq))
        self._stream = subscription.stream

    async def take(self, changes: Sequence[Change]) -> None:
        """Deal with some changes, and only then move the cursor past them."""
        fresh = [change for change in changes if not self._resumed or self._resumed.precedes(change)]
        if fresh and not self.bookmark.position:
            self.bookmark.since = fresh[0].time
        await self._note_all([change for change in fresh if not self._is_repeat(change)])
        await self._flush()
        if fresh:
            bookmark, last = self.bookmark, fresh[-1]
            bookmark.cursor, bookmark.seq, bookmark.stream = min(last.time, now()), last.seq, self._stream
        is_due = now() - self._tidied >= TIDY_EVERY
        if (fresh or is_due) and await self._save() and is_due and (cursor := self.bookmark.cursor):
            await self._deliver(Passed(channel=self.channel, time=cursor - TIDY_EVERY))
        if is_due:
            self._tidied = now()

    def _is_repeat(self, change: Change) -> bool:
        """Whether it is an old post that follows its repository's sync. A sync is noted here for that."""
        syncs = self.bookmark.syncs
        if change.sync:
            syncs[:] = [*syncs, (change.did, change.sync.rev)][-MOST_SYNCS:]
        return change.collection == POST and (change.did, change.rev) in syncs

    def _note(self, change: Change) -> None:
        if change.sync:
            self._departed.add(change.did)
        elif change.post and self.wants(change.post) and (author := self.author(change.did)):
            self._note_post(change, author, change.post)
        elif change.collection == POST and change.operation != "create":  # An edit may have made it unfit.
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

    async def _follow(self) -> None:
        await self._deliver(Followed(channel=self.channel, keep=self.keep))

    async def _deliver(self, *events: Event) -> None:
        deliver = self._host.deliver
        if not await deliver(events):
            for event in events:
                if not (await deliver([event]) or await deliver([_last_resort(event)])):
                    raise UnavailableError("Some changes could not be stored.")

    async def _save(self) -> bool:
        """A full store refuses, and then the next run repeats more."""
        self.bookmark.saved = now()
        note = self.bookmark.model_dump(mode="json")
        with suppress(StoreFullError):
            await retry(partial(self._host.notes.set, self.channel.key, note))
            return True
        return False


def _last_resort(event: Event) -> Event:
    """A post that cannot be learned is dropped, or one stranger could stop the feed."""
    post = event.message if isinstance(event, Edited) else event
    return Withdrawn(channel=post.channel, ids=(post.id,)) if isinstance(post, Message) else event


def now() -> datetime:
    return datetime.now(UTC)
