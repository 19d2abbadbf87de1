"""The adapter: it keeps one connection to the stream, and hands what comes to each channel's feed."""

import asyncio
import logging
from collections.abc import Sequence

from aiohttp import ClientSession, ClientTimeout

from backtalk import Adapter, BacktalkError, Channel, Host, Reply, User, retry
from backtalk.retrying import pauses
from backtalk_adapters.bluesky.appview import AppView, NotShownError, announce
from backtalk_adapters.bluesky.feed import Bookmark, Feed, LanguageFeed
from backtalk_adapters.bluesky.jetstream import DisconnectedError, Jetstream
from backtalk_adapters.bluesky.person import PersonFeed
from backtalk_adapters.bluesky.settings import BlueskySettings, read_actor, read_language

log = logging.getLogger(__name__)

MOST_PEOPLE = 100
TIMEOUT = ClientTimeout(total=20)


class BlueskyAdapter(Adapter):
    platform = "bluesky"
    read_only = True

    def __init__(self, language: str | None = None, people: Sequence[str] = ()) -> None:
        self._settings = BlueskySettings.load()
        self._language = ("" if people else "en") if language is None else read_language(language)
        self._actors = list(dict.fromkeys(map(read_actor, people)))
        if len(self._actors) > MOST_PEOPLE:
            raise BacktalkError(f"One process follows up to {MOST_PEOPLE} people.")

    async def run(self, host: Host) -> None:
        async with ClientSession(timeout=TIMEOUT) as session:
            people = await self._people(host, AppView(session, self._settings.api))
            feeds: list[Feed] = [*people]
            if self._language:
                feeds.append(everyone := LanguageFeed(host, self._language))
                await everyone.open()
            elif not any(person.user for person in people):
                raise BacktalkError("There is nobody left to read.")
            await self._follow(Jetstream(session, self._settings.stream), feeds)

    async def _people(self, host: Host, appview: AppView) -> list[PersonFeed]:
        """Those who may be read, now or once they are back."""
        handles = [await _handle(host, appview, actor) for actor in self._actors]
        people = [PersonFeed(host, appview, handle) for handle in dict.fromkeys(handles)]
        for person in people:
            await person.open()
        return [person for person in people if person.bookmark.did]

    async def _follow(self, jetstream: Jetstream, feeds: Sequence[Feed]) -> None:
        dids = [] if self._language else [feed.bookmark.did for feed in feeds]
        waits = pauses(0.5, 30)
        while True:
            try:
                since = min(filter(None, [await feed.resume() for feed in feeds]), default=None)
                async with jetstream.subscribe(since, dids, profiles=bool(self._actors)) as subscription:
                    log.info("Reading into %s.", ", ".join(feed.channel.key for feed in feeds))
                    self.connected = True
                    while True:
                        changes = await subscription.receive()
                        for feed in feeds:
                            await feed.take(changes)
                        if changes and (since is None or changes[-1].time > since):  # Not just a repeat.
                            waits = pauses(0.5, 30)
            except DisconnectedError as failure:
                self.connected = False
                await asyncio.sleep(announce(failure, 0, next(waits)))

    async def check(self) -> str:
        """With no account to tell whether Bluesky is wanted, only a stream that was named is tried."""
        if "stream" not in self._settings.model_fields_set:
            return "It needs no account."
        async with (
            ClientSession(timeout=TIMEOUT) as session,
            Jetstream(session, self._settings.stream).subscribe(),
        ):
            return "The stream answers."

    async def send(self, reply: Reply) -> str:
        raise BacktalkError("I only read Bluesky.")

    async def is_moderator(self, channel: Channel, user: User, *, server: bool = False) -> bool:
        return False

    def names(self, channel: Channel) -> Sequence[str]:
        return ()


async def _handle(host: Host, appview: AppView, actor: str) -> str:
    """The name of someone's channel. One that they already have must be found even if they have gone."""
    if not actor.startswith("did:"):
        return actor
    for key, note in (await retry(host.notes.all)).items():
        if Bookmark(**note).did == actor:
            return Channel(key=key).id
    try:
        handle = (await appview.profile(actor)).handle
    except NotShownError as why:
        raise BacktalkError(f"Cannot read {actor}: {why}.") from None
    return actor if handle == "handle.invalid" else handle
