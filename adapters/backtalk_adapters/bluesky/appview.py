"""The AppView, which says who a handle is and what they have posted. It needs no account."""

import logging
from collections.abc import AsyncIterator
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, TypeVar

from aiohttp import ClientError, ClientSession
from pydantic import AwareDatetime, Field, ValidationError

from backtalk import BacktalkError, retry
from backtalk.retrying import pauses
from backtalk_adapters.bluesky.records import ADULT, DID, HIDDEN, Label, Post, Wire, applied

log = logging.getLogger(__name__)

PAGE = 100

Answer = TypeVar("Answer", bound=Wire)


class UnavailableError(BacktalkError):
    """Asking again may help."""


class NotShownError(BacktalkError):
    """Someone's posts may not be read. The message says why."""


class NotFoundError(NotShownError):
    pass


class Profile(Wire):
    did: str = Field(pattern=f"^{DID}$")
    handle: str
    labels: tuple[Label, ...] = ()

    @property
    def is_hidden(self) -> bool:
        return not HIDDEN.isdisjoint(applied(self.labels))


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


class Refusal(Wire):
    error: str


class PastPost(NamedTuple):
    uri: str
    text: str
    time: datetime


class AppView:
    def __init__(self, session: ClientSession, address: str) -> None:
        self._session = session
        self._address = address

    async def profile(self, actor: str) -> Profile:
        profile = await self._ask("app.bsky.actor.getProfile", Profile, actor=actor)
        if profile.is_hidden:
            raise NotShownError("they have asked not to be shown to logged-out readers")
        return profile

    async def posts(self, did: str) -> AsyncIterator[PastPost]:
        """Someone's own posts and replies, newest first. A repost shows as another author's post."""
        place: dict[str, str] = {}
        while True:
            page = await self._ask("app.bsky.feed.getAuthorFeed", Feed, actor=did, limit=str(PAGE), **place)
            for item in filter(None, map(FeedItem.read, page.feed)):
                if item.post.author.did == did and item.post.is_fit:
                    yield PastPost(item.post.uri, item.post.record.plain_text, item.post.indexed_at)
            if not page.cursor or page.cursor == place.get("cursor"):
                return
            place = {"cursor": page.cursor}

    async def _ask(self, method: str, model: type[Answer], **query: str) -> Answer:
        get = partial(self._get, method, model, query)
        return await retry(get, UnavailableError, pauses(0.5, 60), announce)

    async def _get(self, method: str, model: type[Answer], query: dict[str, str]) -> Answer:
        try:
            async with self._session.get(f"{self._address}/xrpc/{method}", params=query) as response:
                status, body = response.status, await response.read()
        except (ClientError, OSError):
            raise UnavailableError("The AppView cannot be reached.") from None
        if status == 429 or status >= 500:
            raise UnavailableError(f"The AppView answered with HTTP {status}.")
        try:
            if status != 400:
                return model.model_validate_json(body)
            refusal = Refusal.model_validate_json(body)
        except ValidationError:
            raise BacktalkError(
                f"The answer (HTTP {status}) was not an AppView's: check BACKTALK_BLUESKY_API."
            ) from None
        if refusal.error in ("AccountDeactivated", "AccountTakedown"):
            raise NotShownError("the account is deactivated or was taken down")
        raise NotFoundError("there is no such account")


def announce(failure: BacktalkError, _tries: int, pause: float) -> float:
    log.warning("%s Trying again in %g s.", failure, pause)
    return pause
