"""The adapter: it keeps one connection to the stream, and hands what comes to each channel's feed."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import aclosing

from aiohttp import ClientSession, ClientTimeout

from backtalk import Adapter, BacktalkError, Channel, Host, Reply, User
from backtalk.retrying import pauses
from backtalk_adapters.bluesky.appview import AppView
from backtalk_adapters.bluesky.feed import Feed
from backtalk_adapters.bluesky.jetstream import Jetstream, Position
from backtalk_adapters.bluesky.language import LanguageFeed
from backtalk_adapters.bluesky.people import channels_of
from backtalk_adapters.bluesky.person import PersonFeed
from backtalk_adapters.bluesky.repository import Repositories
from backtalk_adapters.bluesky.settings import BlueskySettings, read_actor, read_language
from backtalk_adapters.bluesky.web import UnavailableError, Web, announce

log = logging.getLogger(__name__)

MOST_PEOPLE = 100
TIMEOUT = ClientTimeout(total=20)
# The seconds without a change after which a stream counts as dead: everyone's, and a few people's.
SILENCE_OF_ALL = 30
SILENCE_OF_FEW = 6 * 3_600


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
            web = Web(session)
            appview, repositories = (
                AppView(web, self._settings.api),
                Repositories(web, self._settings.directory),
            )
            channels = await channels_of(host, appview, self._actors)
            people = [PersonFeed(host, appview, repositories, name, did) for name, did in channels.items()]
            feeds = [*people, LanguageFeed(host, appview, self._language)] if self._language else people
            for feed in feeds:
                await feed.open()
            if not self._language and all(person.refusal for person in people):
                raise BacktalkError("There is nobody left to read.")
            dids = [] if self._language else list(channels.values())
            await self._follow(Jetstream(session, self._settings.streams), feeds, dids)

    async def _follow(self, jetstream: Jetstream, feeds: Sequence[Feed], dids: Sequence[str]) -> None:
        waits = pauses(0.5, 30)
        while True:
            before = _earliest(feeds)
            try:
                await self._read(jetstream, feeds, dids)
            except UnavailableError as failure:
                self.connected = False
                if _earliest(feeds) != before:
                    waits = pauses(0.5, 30)
                jetstream.switch()
                await asyncio.sleep(announce(failure, 0, next(waits)))

    async def _read(self, jetstream: Jetstream, feeds: Sequence[Feed], dids: Sequence[str]) -> None:
        """Hand the feeds all that one connection brings."""
        for feed in feeds:
            await feed.refresh()
        async with (
            jetstream.subscribe(_earliest(feeds), dids) as subscription,
            aclosing(subscription.batches(SILENCE_OF_FEW if dids else SILENCE_OF_ALL)) as batches,
        ):
            if not self.connected:
                log.info("Reading into %s.", ", ".join(feed.channel.key for feed in feeds))
            self.connected = True
            for feed in feeds:
                feed.resume(subscription)
            async for changes in batches:
                for feed in feeds:
                    await feed.take(changes)

    async def check(self) -> str:
        """With no account to tell whether Bluesky is wanted, only a stream that was named is tried."""
        if not self._settings.stream:
            return "It needs no account."
        async with (
            ClientSession(timeout=TIMEOUT) as session,
            Jetstream(session, self._settings.streams).subscribe(),
        ):
            return "The stream answers."

    async def send(self, reply: Reply) -> str:
        raise BacktalkError("I only read Bluesky.")

    async def is_moderator(self, channel: Channel, user: User, *, server: bool = False) -> bool:
        return False

    def names(self, channel: Channel) -> Sequence[str]:
        return ()


def _earliest(feeds: Sequence[Feed]) -> Position | None:
    positions = filter(None, (feed.bookmark.position for feed in feeds))
    return min(positions, key=lambda position: position.time, default=None)
