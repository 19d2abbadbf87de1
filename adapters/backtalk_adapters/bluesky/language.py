"""A language's channel: everyone's posts in it, as they are made."""

from collections.abc import Sequence

from backtalk import Host, User
from backtalk_adapters.bluesky.appview import AppView
from backtalk_adapters.bluesky.authors import Authors
from backtalk_adapters.bluesky.changes import Change
from backtalk_adapters.bluesky.feed import Feed
from backtalk_adapters.bluesky.records import Post

WINDOW = 100_000
"""How many posts it keeps, until the operator says otherwise."""


class LanguageFeed(Feed):
    keep = WINDOW

    def __init__(self, host: Host, appview: AppView, language: str) -> None:
        super().__init__(host, language)
        self._authors = Authors(appview, host.notes)

    def author(self, did: str) -> User | None:
        return User(id=did) if self._authors.allows(did) else None

    def wants(self, post: Post) -> bool:
        return post.is_in(self.channel.id) and post.is_fit

    async def refresh(self) -> None:
        await self._follow()

    async def _note_all(self, changes: Sequence[Change]) -> None:
        posting = {change.did for change in changes if change.post and self.wants(change.post)}
        self._departed |= await self._authors.review(changes, posting)
        for change in changes:
            self._note(change)
