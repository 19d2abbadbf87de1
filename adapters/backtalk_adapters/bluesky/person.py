"""One person's channel: their past posts, and whether they may be read at all."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from backtalk import BacktalkError, Host, Message, Passed, User, counted
from backtalk_adapters.bluesky.appview import PAGE, AppView, NotFoundError, NotShownError
from backtalk_adapters.bluesky.feed import Feed, now
from backtalk_adapters.bluesky.jetstream import Change
from backtalk_adapters.bluesky.records import HIDDEN, PROFILE, Labelled

log = logging.getLogger(__name__)

APPVIEW_LAG = timedelta(minutes=1)
"""How far the AppView may be behind the stream."""
STREAM_MEMORY = timedelta(days=1)
"""After a longer absence, Jetstream may have dropped deletions that were never seen."""


class PersonFeed(Feed):
    def __init__(self, host: Host, appview: AppView, handle: str) -> None:
        super().__init__(host, handle)
        self.user: User | None = None
        """Who they are, for as long as they may be read."""
        self._appview = appview
        self._look_again: datetime | None = None

    def author(self, did: str) -> User | None:
        return self.user if did == self.bookmark.did else None

    async def open(self) -> None:
        await super().open()
        await self._look_up()

    async def resume(self) -> datetime | None:
        await super().resume()
        saved = self.bookmark.saved
        if self.bookmark.has_history and saved and now() - saved > STREAM_MEMORY:
            await self._unlearn()
            await self._look_up()
        await self._read_history()
        return await super().resume()

    async def take(self, changes: Sequence[Change]) -> None:
        await super().take(changes)
        if self._look_again and self._look_again <= now():
            await self._welcome_back()

    async def _note(self, change: Change) -> None:
        if change.did != self.bookmark.did:
            return
        profile = Labelled.read(change.record or {}) if change.collection == PROFILE else None
        if (change.account and change.account.is_gone) or (profile and profile.has_label(HIDDEN)):
            await self._leave_out("they have gone, or asked not to be shown to logged-out readers")
        elif not self.user and (change.account or profile):
            await self._welcome_back()
        else:
            await super()._note(change)

    async def _welcome_back(self) -> None:
        """The AppView has the last word, since there may be two reasons to leave someone out."""
        await self._look_up()
        await self._read_history()
        self._look_again = None if self.user else now() + APPVIEW_LAG

    async def _look_up(self) -> None:
        try:
            profile = await self._appview.profile(self.bookmark.did or self.channel.id)
        except NotShownError as why:
            if isinstance(why, NotFoundError) and not self.bookmark.did:
                raise BacktalkError(f"Bluesky has no account called {self.channel.id}.") from None
            await self._leave_out(str(why))
        else:
            self.user, self.bookmark.did = User(id=profile.did, name=profile.handle), profile.did

    async def _read_history(self) -> None:
        if self.bookmark.has_history or not (user := self.user):
            return
        began, channel = now(), self.channel
        try:
            posts = [post async for post in self._appview.posts(user.id)]
        except NotShownError as why:
            await self._leave_out(str(why))
            return
        await self._deliver(Passed(channel=channel, time=began + APPVIEW_LAG))  # Withdrawn posts may return.
        posts.sort(key=lambda post: post.time)  # If they do not all fit, the newest must stay.
        for start in range(0, len(posts), PAGE):
            some = posts[start : start + PAGE]
            await self._deliver(
                *(Message(channel=channel, id=id, author=user, text=text, time=at) for id, text, at in some)
            )
        self.bookmark.has_history, self.bookmark.since = True, began - APPVIEW_LAG
        if not await self._save():  # A full store has not learned them either.
            self.bookmark.has_history = False
        log.info("Read %s by %s.", counted(len(posts), "past post"), channel.id)

    async def _leave_out(self, why: str) -> None:
        if not self._look_again:
            log.warning("Leaving out %s: %s.", self.channel.id, why)
        self.user = self._look_again = None
        await self._unlearn()

    async def _unlearn(self) -> None:
        if self.bookmark.did:
            self._departed.add(self.bookmark.did)
            await self._flush()
            self.bookmark.has_history = False
            await self._save()
