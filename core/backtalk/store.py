"""The store as a whole: opening it, putting its parts together, and handing out its rooms."""

from collections.abc import AsyncIterator
from contextlib import suppress
from random import Random
from typing import TYPE_CHECKING, Self

from backtalk.clock import Clock
from backtalk.config import Config
from backtalk.errors import BacktalkError, StoreUnavailableError
from backtalk.events import Channel
from backtalk.jobs import Jobs
from backtalk.learning.indexing import resume_indexing
from backtalk.migration import migrate_store
from backtalk.privacy.erasure import Erasure
from backtalk.privacy.personal import personal_data
from backtalk.privacy.removal import Remover
from backtalk.privacy.retention import Retention
from backtalk.privacy.scrubbing import Scrubber
from backtalk.privacy.staging import Staging
from backtalk.privacy.tracing import Tracer
from backtalk.privacy.whereabouts import Whereabouts
from backtalk.redis.connection import Connection
from backtalk.room import Room, Services
from backtalk.rules import sharing
from backtalk.rules.directory import Directory
from backtalk.rules.entry import RoomEntry

if TYPE_CHECKING:
    from backtalk.guide.guide import Guide

ADAPTERS = "backtalk.adapters"
"""The group of entry points that names the platforms."""
OWN_PLATFORMS = ("console", "test")


class Store:
    def __init__(self, config: Config, terminal: bool) -> None:
        self.config = config
        self.connection = connection = Connection(config)
        self.name = connection.name
        self.clock = clock = Clock()
        self.rng = Random()
        """The source of every random choice. Seed it to repeat a run."""
        self.directory = directory = Directory(connection, config, terminal)
        self.jobs = jobs = Jobs(connection, clock)
        self.scrubber = Scrubber(connection, jobs, clock, True if connection.embedded else config.redis_scrub)
        self.remover = remover = Remover(
            directory, jobs, self.scrubber, Whereabouts(directory, jobs, clock), clock
        )
        self.erasure = Erasure(connection, directory, jobs, remover, clock)
        self.retention = Retention(directory, jobs, remover, clock)
        self.staging = Staging(connection, directory, jobs, remover)
        self.tracer = Tracer(connection, directory, jobs, clock)
        self.guide = _guide(config.guide) if config.has_guide else None
        self._services = Services(
            clock, self.rng, directory, self.erasure, self.retention, remover, self.guide
        )
        resume_indexing(jobs, connection, at_once=terminal)

    @classmethod
    async def open(cls, config: Config | None = None, *, terminal: bool = False) -> Self:
        """Connect, starting the embedded server if need be.

        In a `terminal` the only user is the operator, so its channels learn and mimic unless told not to.
        """
        store = cls(config or Config.load(), terminal)
        try:
            await store.connection.open()
            await migrate_store(store.connection, store.clock.time())
        except BaseException:
            await store.connection.close()
            raise
        return store

    async def close(self) -> None:
        try:
            with suppress(StoreUnavailableError):
                await self.scrubber.scrub()
        finally:
            await self.connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def room(self, channel: Channel) -> Room:
        """A channel's room, with its rules as they are now."""
        room = self.room_of(self.directory.last_seen(channel))
        await room.refresh()
        await room.entry.describe(channel)
        return room

    def room_of(self, entry: RoomEntry) -> Room:
        return Room(entry, self._services)

    async def room_named(self, typed: str) -> Room:
        """The room of a key that the operator typed. A slip in its platform must not make a new channel."""
        room = await self.room(Channel.named(typed))
        platform = room.channel.platform
        if not (room.id or platform in OWN_PLATFORMS or platform in await self.platforms()):
            raise BacktalkError(
                f"There is no platform called {platform}. A key begins with one of "
                f"{', '.join(_installed_platforms())} or console."
            )
        return room

    async def platforms(self) -> list[str]:
        """Those that have an adapter installed or a channel stored, and the console."""
        stored = (Channel(key=key).platform for key in await self.channel_keys())
        return sorted({"console", *_installed_platforms(), *stored})

    async def rooms_of_server(self, channel: Channel) -> list[Room]:
        """The stored rooms of the server that a channel belongs to."""
        return list(map(self.room_of, await self.directory.of_server(channel)))

    async def channel_keys(self, platform: str = "") -> list[str]:
        return await self.directory.channel_keys(platform)

    def personal_data(self, platform: str, user_id: str) -> AsyncIterator[str]:
        """All that a platform's rooms hold of one person, as JSON Lines."""
        return personal_data(self.directory, platform, user_id)

    async def join(self, channel: Channel) -> None:
        """Note that the bot is in a channel, which is as the platform now describes it."""
        entry = await self.directory.open(channel)
        await entry.describe(channel, whole=True)
        await self.retention.regain(entry)

    async def move(self, old_key: str, channel: Channel) -> None:
        """Give a channel all that another had, unless it has already learned something of its own."""
        old, new = await self.directory.open(Channel(key=old_key)), await self.directory.open(channel)
        if not old.id or old is new or (new.id != old.id and await new.chain.size()):
            return
        if new.id != old.id:
            await self.erasure.purge(channel)
        await self.directory.rename(old, channel)
        await sharing.follow_move(self.directory, new, old_key)


def _guide(setting: str) -> "Guide":
    from backtalk.guide.guide import Guide  # A bot without one need not load it.

    return Guide(setting)


def _installed_platforms() -> list[str]:
    from importlib.metadata import entry_points  # It is slow to load.

    return sorted(entry.name for entry in entry_points(group=ADAPTERS))
