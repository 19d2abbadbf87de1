"""A bot for tests: the real engine on a real embedded store, with no platform.

Put `pytest_plugins = ["backtalk.testing"]` in your top `conftest.py`, and override `bot_plugins`.
"""

import asyncio
import traceback
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from itertools import count
from types import ModuleType
from typing import Any

import pytest
import pytest_asyncio

from backtalk.adapter import Adapter, Host, Reply
from backtalk.config import Config
from backtalk.engine import Engine
from backtalk.errors import BacktalkError
from backtalk.events import Channel, Deleted, Edited, Event, Lost, Message, Pressed, Reacted, Unreacted, User
from backtalk.redis.embedded import EmbeddedServer
from backtalk.store import Store
from backtalk.text.durations import parse_duration

CHANNEL = Channel(key="test:general", name="general", server="home")


class TestBot(Adapter):
    """Send text as someone, and read the replies. `mod` moderates, and there is no rate limit."""

    __test__ = False
    platform = "test"
    sends_files = True
    choosing = "buttons"

    def __init__(self, store: Store, plugins: Sequence[ModuleType | str]) -> None:
        self.moderators = {"mod"}
        self.server_moderators = {"mod"}
        self.replies: list[Reply] = []
        """The bot's posts, as they read now."""
        self.posted: list[Message] = []
        """People's."""
        self.reactions: list[tuple[str, str]] = []
        """The bot's own, each a message's id and an emoji."""
        self.deleted: list[str] = []
        """The ids of the posts that the bot has deleted. A post's id is its place in `replies`."""
        self.errors: list[BaseException] = []
        """What handlers have raised, apart from refusals."""
        self.clock = store.clock
        self.engine = Engine(self, store, plugins)
        self.engine.runtime.rate_limit = None
        self.engine.runtime.on_fault = self._show_fault
        self._channels = {CHANNEL.key: CHANNEL}
        self._standing: dict[str, Message] = {}
        self._deleted_ids: set[str] = set()
        self._post_ids: dict[int, tuple[str, Reply]] = {}
        """By the identity of every version of each post, which is kept so that it stays its own."""
        self._ids = count(1)

    def message(self, text: str, by: str = "ann", **fields: Any) -> Message:
        defaults = {"channel": CHANNEL, "author": _person(by), "time": self.clock.now()}
        return Message(**defaults | {"id": f"m{next(self._ids)}", "text": text} | fields)

    async def say(self, text: str, by: str = "ann", **fields: Any) -> list[str]:
        """Post a message, and return what the bot says to it."""
        self.posted.append(self.message(text, by, **fields))
        return await self.deliver(self.posted[-1])

    async def change(self, message: Message, text: str, **fields: Any) -> list[str]:
        """Edit a message that was posted."""
        edited = message.model_copy(update={"text": text, "edited": self.clock.now()} | fields)
        return await self.deliver(Edited(channel=message.channel, message=edited))

    async def delete(self, *messages: Message) -> list[str]:
        return await self.deliver(Deleted(channel=messages[0].channel, ids=tuple(one.id for one in messages)))

    async def add_reaction(self, post: Message | Reply, emoji: str, by: str = "ann") -> list[str]:
        """React to one of `posted` or of `replies`."""
        return await self.deliver(Reacted(**self._act(post, by), emoji=emoji))

    async def remove_reaction(self, post: Message | Reply, emoji: str, by: str = "ann") -> list[str]:
        return await self.deliver(Unreacted(**self._act(post, by), emoji=emoji))

    async def choose(self, post: Reply, choice: str, by: str = "ann") -> list[str]:
        """Press a button under one of `replies`. Pressing it again takes the choice back."""
        if choice not in post.choices:
            raise ValueError(f"That post's choices are {list(post.choices)}.")
        press = {"id": f"m{next(self._ids)}", "time": self.clock.now(), **self._act(post, by)}
        return await self.deliver(Pressed(**press, number=post.choices.index(choice) + 1))

    def _act(self, post: Message | Reply, by: str) -> dict[str, Any]:
        message_id = post.id if isinstance(post, Message) else self._post_ids[id(post)][0]
        return {"channel": post.channel, "message_id": message_id, "author": _person(by)}

    async def deliver(self, *events: Event) -> list[str]:
        before = len(self.replies)
        for event in events:
            self._remember(event)
            self.engine.submit(event)
        await self.engine.idle()
        return self._said_since(before)

    async def advance(self, span: timedelta | str) -> list[str]:
        """Move the clock on, by a span such as "10m", and return what the bot says meanwhile."""
        before, jobs = len(self.replies), self.engine.store.jobs
        end = self.clock.time() + (parse_duration(span) if isinstance(span, str) else span).total_seconds()
        while True:
            now = self.clock.time()
            await self.engine.idle()
            await self.engine.worker.do_due()
            await self.engine.idle()
            if now >= end:
                return self._said_since(before)
            self.clock.advance(min(await jobs.next_due(after=now), end) - self.clock.time() + 0.001)

    def _said_since(self, before: int) -> list[str]:
        return [f"{reply.text} {reply.spoiler}".strip() for reply in self.replies[before:]]

    def _remember(self, event: Event) -> None:
        self._channels[event.channel.key] = event.channel
        match event:
            case (Message() as message) | Edited(message=message):
                self._standing[message.id] = message
            case Deleted(ids=ids):
                self._deleted_ids.update(ids)
            case Lost():
                del self._channels[event.channel.key]

    def _show_fault(self, fault: BaseException) -> None:
        """The log leaves out an exception's message, since that could quote someone. A test needs it."""
        self.errors.append(fault)
        traceback.print_exception(fault)

    # What the engine sees.

    async def run(self, host: Host) -> None:
        self.connected = True
        await asyncio.Future()

    async def send(self, reply: Reply) -> str:
        self.replies.append(reply)
        self._post_ids[id(reply)] = (post_id := str(len(self.replies) - 1), reply)
        return post_id

    async def edit(self, message_id: str, reply: Reply) -> None:
        place = int(message_id)
        self.replies[place] = reply = reply.model_copy(update={"files": self.replies[place].files})
        self._post_ids[id(reply)] = (message_id, reply)

    async def is_moderator(self, channel: Channel, user: User, *, server: bool = False) -> bool:
        return user.id in (self.server_moderators if server else self.moderators)

    def names(self, channel: Channel) -> Sequence[str]:
        return ("backtalk",)

    async def find_user(self, channel: Channel, text: str) -> User | None:
        return _person(text)

    async def fetch(self, channel: Channel, message_id: str) -> Message | None:
        if message_id.isdecimal() and int(message_id) < len(self.replies):
            me = User(id="backtalk", name="backtalk", bot=True)
            return Message(channel=channel, id=message_id, author=me, text=self.replies[int(message_id)].text)
        message = self._standing.get(message_id)
        return message if message and self._deleted_ids.isdisjoint([message.id, *message.edit_ids]) else None

    async def react(self, channel: Channel, message_id: str, emoji: str) -> None:
        self.reactions.append((message_id, emoji))

    async def delete_post(self, channel: Channel, message_id: str) -> None:
        if message_id in self.deleted:
            raise BacktalkError("That post is gone.")
        self.deleted.append(message_id)

    def link_to(self, channel: Channel, message_id: str) -> str:
        return f"https://chat.example/{channel.id}/{message_id}"

    async def find_channel(self, channel: Channel, text: str) -> Channel | None:
        named = (one for one in self._channels.values() if text.removeprefix("#") in (one.name, one.key))
        return next((one.model_copy(update={"thread": ""}) for one in named), None)

    async def joined_channels(self) -> list[Channel]:
        return list(self._channels.values())

    async def public_channels(self, server: str) -> list[Channel]:
        return [
            one.model_copy(update={"thread": ""}) for one in self._channels.values() if one.server == server
        ]


def _person(id: str) -> User:
    return User(id=id, name=id.title())


@asynccontextmanager
async def running(engine: Engine) -> AsyncIterator[asyncio.Task[None]]:
    """Run an engine in the background, and then stop it as a signal would."""
    task = asyncio.create_task(engine.run())
    try:
        await asyncio.sleep(0)  # So that the start hooks are under way.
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
        await test_bot.engine.idle()  # What start hooks say is no answer to the first message.
        yield test_bot
