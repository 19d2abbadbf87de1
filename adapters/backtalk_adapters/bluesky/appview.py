"""The AppView, which says who a handle is and what they have posted. It needs no account."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import AwareDatetime, Field

from backtalk_adapters.bluesky.records import ADULT, BOT, DID, HIDDEN, Label, Post, Wire, applied
from backtalk_adapters.bluesky.web import Web

PAGE = 100
MOST_PROFILES = 25
MOST_AT_ONCE = 4


class Profile(Wire):
    did: str = Field(pattern=f"^{DID}$")
    handle: str
    labels: tuple[Label, ...] = ()

    @property
    def refusal(self) -> str:
        """Why their labels keep them from being learned, if they do."""
        labels = applied(self.labels)
        if labels & HIDDEN:
            return "they have asked not to be shown to logged-out readers"
        return "it is labelled as a bot" if BOT in labels else ""


class Profiles(Wire):
    profiles: list[Any]


class PostView(Wire):
    uri: str
    author: Profile
    record: Post
    indexed_at: AwareDatetime
    labels: tuple[Label, ...] = ()

    @property
    def is_fit(self) -> bool:
        return self.record.is_fit and (ADULT | HIDDEN).isdisjoint(applied(self.labels))


class FeedItem(Wire):
    post: PostView


class Feed(Wire):
    feed: list[Any]
    """Read one by one, since a post that does not fit must not cost its page."""
    cursor: str | None = None


class PastPost(NamedTuple):
    uri: str
    text: str
    time: datetime


class AppView:
    def __init__(self, web: Web, address: str) -> None:
        self._web = web
        self._methods = f"{address}/xrpc/app.bsky"

    async def profile(self, actor: str) -> Profile:
        """It raises `NotShownError` for an account that has gone."""
        return await self._web.get(f"{self._methods}.actor.getProfile", Profile, actor=actor)

    async def readable(self, dids: Sequence[str]) -> dict[str, bool]:
        """Whether each person's profile lets them be learned. Accounts that have gone are left out."""
        method, found = f"{self._methods}.actor.getProfiles", []
        groups = [dids[start : start + MOST_PROFILES] for start in range(0, len(dids), MOST_PROFILES)]
        for start in range(0, len(groups), MOST_AT_ONCE):
            asked = (
                self._web.get(method, Profiles, actors=one) for one in groups[start : start + MOST_AT_ONCE]
            )
            found += [profile for answer in await asyncio.gather(*asked) for profile in answer.profiles]
        return {profile.did: not profile.refusal for profile in filter(None, map(Profile.read, found))}

    async def posts(self, did: str) -> AsyncIterator[PastPost]:
        """Someone's own posts and replies, newest first. A repost shows as another author's post."""
        place: dict[str, str] = {}
        while True:
            page = await self._web.get(
                f"{self._methods}.feed.getAuthorFeed", Feed, actor=did, limit=str(PAGE), **place
            )
            for item in filter(None, map(FeedItem.read, page.feed)):
                if item.post.author.did == did and item.post.is_fit:
                    yield PastPost(item.post.uri, item.post.record.plain_text, item.post.indexed_at)
            if not page.cursor or page.cursor == place.get("cursor"):
                return
            place = {"cursor": page.cursor}
