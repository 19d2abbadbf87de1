"""One person's channel: their past posts, and whether they may be read at all."""

import logging
from collections.abc import Iterator, Sequence
from datetime import timedelta

from backtalk import Host, Message, Passed, User, counted
from backtalk.retrying import pauses
from backtalk_adapters.bluesky.appview import PAGE, AppView
from backtalk_adapters.bluesky.changes import Change
from backtalk_adapters.bluesky.feed import Bookmark, Feed, now
from backtalk_adapters.bluesky.repository import Repositories
from backtalk_adapters.bluesky.web import NotShownError, UnavailableError

log = logging.getLogger(__name__)

APPVIEW_LAG = timedelta(minutes=1)
"""How far the AppView may be behind the stream."""
AFTER_TROUBLE = timedelta(minutes=5)
LOOK_AGAIN = timedelta(hours=1)
"""Moderators' labels are not on the stream, so a takedown is seen only by looking."""
STREAM_MEMORY = timedelta(days=1)
"""After a longer absence, Jetstream may have dropped deletions that were never seen."""


class PersonFeed(Feed):
    def __init__(self, host: Host, appview: AppView, repositories: Repositories, name: str, did: str) -> None:
        super().__init__(host, name)
        self.did = did
        self.refusal = ""
        """Why they are left out, if they are."""
        self._user: User | None = None
        """Who they are, for as long as they may be read."""
        self._appview = appview
        self._repositories = repositories
        self._next_look = now()
        self._waits = _waits(LOOK_AGAIN)

    def author(self, did: str) -> User | None:
        return self._user

    async def open(self) -> None:
        await super().open()
        bookmark = self.bookmark
        if bookmark.did != self.did:  # Any other was left behind by someone who never had a channel.
            self.bookmark = Bookmark(did=self.did, since=now() - APPVIEW_LAG)
        elif bookmark.has_history:
            self._user = User(id=self.did)
        await self.refresh()

    async def refresh(self) -> None:
        saved = self.bookmark.saved
        if self.bookmark.has_history and saved and now() - saved > STREAM_MEMORY:
            await self._unlearn()
            self._next_look = now()
        await self._look_if_due()

    async def _note_all(self, changes: Sequence[Change]) -> None:
        has_news = False
        for change in changes:
            if change.did != self.did:
                continue
            self._note(change)
            if change.bars_author:
                await self._leave_out("they have gone, or their profile or AI preference now rules it out")
                self._next_look, self._waits = now() + LOOK_AGAIN, _waits(LOOK_AGAIN)
                has_news = False
            elif change.sync:
                await self._unlearn()
                has_news |= not self.refusal
            else:
                has_news |= change.is_about_author and (bool(change.identity) or not self._user)
        if has_news:
            self._next_look, self._waits = now(), _waits(APPVIEW_LAG)
        await self._look_if_due()

    async def _look_if_due(self) -> None:
        if self._next_look <= now():
            await self._look()

    async def _look(self) -> None:
        """Ask the servers whether they may be read, and read their past if that is still to do."""
        self._next_look = now() + next(self._waits)
        try:
            user = await self._look_up()
            if not self.bookmark.has_history:
                await self._read_history(user)
        except NotShownError as why:
            await self._leave_out(str(why))
        except UnavailableError as failure:
            log.warning("Could not look up %s, so nothing changes for now. %s", self.channel.id, failure)
            self._next_look = now() + AFTER_TROUBLE

    async def _look_up(self) -> User:
        profile = await self._appview.profile(self.did)
        if profile.refusal:
            raise NotShownError(profile.refusal)
        if await self._repositories.objects_to_ai(self.did):
            raise NotShownError("their AI preference denies training or synthetic content")
        if profile.handle != ((self._user and self._user.name) or self.channel.id):
            log.info("The person in %s is now %s.", self.channel.key, profile.handle)
        self._user, self.refusal = User(id=self.did, name=profile.handle), ""
        await self._follow()
        return self._user

    async def _read_history(self, user: User) -> None:
        began, channel = now(), self.channel
        posts = [post async for post in self._appview.posts(user.id)]
        existing = await self._repositories.post_ids(user.id)
        # Oldest first: if they do not all fit, the newest must stay.
        posts = sorted((post for post in posts if post.uri in existing), key=lambda post: post.time)
        await self._flush()
        await self._deliver(Passed(channel=channel, time=began + APPVIEW_LAG))  # Withdrawn posts may return.
        for start in range(0, len(posts), PAGE):
            some = posts[start : start + PAGE]
            await self._deliver(
                *(Message(channel=channel, id=id, author=user, text=text, time=at) for id, text, at in some)
            )
        self.bookmark.has_history = True
        if not await self._save():  # A full store has not learned them either.
            self.bookmark.has_history = False
        log.info("Read %s by %s.", counted(len(posts), "past post"), channel.id)

    async def _leave_out(self, why: str) -> None:
        if not self.refusal:
            log.warning("Leaving out %s: %s.", self.channel.id, why)
        self._user, self.refusal = None, why
        await self._unlearn()

    async def _unlearn(self) -> None:
        self.bookmark.has_history = False
        await self._save()
        self._departed.add(self.did)
        await self._flush()


def _waits(first: timedelta) -> Iterator[timedelta]:
    """The times between looks. They start short after news on the stream, as the AppView may be behind."""
    return (timedelta(seconds=pause) for pause in pauses(first.total_seconds(), LOOK_AGAIN.total_seconds()))
