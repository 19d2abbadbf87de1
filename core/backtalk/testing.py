"""A bot for tests: the real engine on a real embedded store, with no platform.

Put `pytest_plugins = ["backtalk.testing"]` in your top `conftest.py`, and override `bot_plugins`.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from types import ModuleType
from typing import Any

import pytest
import pytest_asyncio

from backtalk.adapter import Adapter, Host, Reply
from backtalk.config import Config
from backtalk.engine import Engine
from backtalk.events import Channel, Deleted, Edited, Event, Message, User
from backtalk.redis.embedded import EmbeddedServer
from backtalk.store.store import Store

CHANNEL = Channel(key="test:general", name="general", server="home")


class TestBot(Adapter):
    """Send text as someone, and read the replies. `mod` moderates, and there is no rate limit."""

    __test__ = False
    platform = "test"

    def __init__(self, store: Store, plugins: Sequence[ModuleType | str]) -> None:
        self.moderators = {"mod"}
        self.server_moderators = {"mod"}
        self.replies: list[Reply] = []
        self.posted: list[Message] = []
        self.engine = Engine(self, store, plugins)
        self.engine.dispatcher.rate_limit = None
        self._ids = count(1)

    def message(self, text: str, by: str = "ann", **fields: Any) -> Message:
        defaults = {"channel": CHANNEL, "author": User(id=by, name=by.title()), "time": datetime.now(UTC)}
        return Message(**defaults | {"id": f"m{next(self._ids)}", "text": text} | fields)

    async def say(self, text: str, by: str = "ann", **fields: Any) -> list[str]:
        """Post a message, and return what the bot says to it."""
        self.posted.append(self.message(text, by, **fields))
        return await self.deliver(self.posted[-1])

    async def change(self, message: Message, text: str, **fields: Any) -> list[str]:
        """Edit a message that was posted."""
        edited = message.model_copy(update={"text": text, "edited": datetime.now(UTC)} | fields)
        return await self.deliver(Edited(channel=message.channel, message=edited))

    async def delete(self, *messages: Message) -> list[str]:
        return await self.deliver(Deleted(channel=messages[0].channel, ids=tuple(one.id for one in messages)))

    async def deliver(self, *events: Event) -> list[str]:
        before = len(self.replies)
        for event in events:
            self.engine.submit(event)
        await self.engine.idle()
        return [f"{reply.text} {reply.spoiler}".strip() for reply in self.replies[before:]]

    # What the engine sees.

    async def run(self, host: Host) -> None:
        self.connected = True
        await asyncio.Future()

    async def send(self, reply: Reply) -> str:
        self.replies.append(reply)
        return str(len(self.replies) - 1)

    async def edit(self, message_id: str, reply: Reply) -> None:
        self.replies[int(message_id)] = reply

    async def is_moderator(self, channel: Channel, user: User, *, server: bool = False) -> bool:
        return user.id in (self.server_moderators if server else self.moderators)

    def names(self, channel: Channel) -> Sequence[str]:
        return ("backtalk",)

    async def find_user(self, channel: Channel, text: str) -> User | None:
        return User(id=text, name=text.title())


@asynccontextmanager
async def running(engine: Engine) -> AsyncIterator[asyncio.Task[None]]:
    """Run an engine in the background, and then stop it as a signal would."""
    task = asyncio.create_task(engine.run())
    try:
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


@pytest.fixture(scope="session")
def backtalk_config(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Config]:
    """Settings for an embedded server that stays up for the whole run, whatever the environment says."""
    config = Config.model_construct(data_dir=tmp_path_factory.mktemp("backtalk"))
    server = EmbeddedServer(config.data_dir)
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(server.attach())
        yield config
        runner.run(server.detach())


@pytest_asyncio.fixture
async def store(backtalk_config: Config) -> AsyncIterator[Store]:
    """An empty store with seeded randomness."""
    async with await Store.open(backtalk_config) as opened:
        opened.rng.seed(0)
        yield opened
        await opened.connection.call("FLUSHALL")


@pytest.fixture
def bot_plugins() -> Sequence[ModuleType | str]:
    """The plugins that `bot` runs."""
    return []


@pytest_asyncio.fixture
async def bot(store: Store, bot_plugins: Sequence[ModuleType | str]) -> AsyncIterator[TestBot]:
    test_bot = TestBot(store, bot_plugins)
    async with running(test_bot.engine):
        yield test_bot
