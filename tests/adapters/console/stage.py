"""The terminal, with people taking turns at its keyboard."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

from backtalk import Channel, Engine, Store, User
from backtalk.testing import running
from backtalk_adapters.console import ConsoleAdapter


class ConsoleStage:
    read_ahead = 1

    def __init__(self, name, store, plugins, stack):
        self.key, self.mention = f"console:{name}", name
        self._store, self._plugins, self._stack = store, plugins, stack
        self._typed, self._shown = asyncio.Queue(), []
        self._adapter = ConsoleAdapter(Channel(key=self.key), User(id=""), self)
        self.engine = Engine(self._adapter, store, plugins)

    async def start(self):
        await self._stack.enter_async_context(running(self.engine))
        return self

    async def open_channel(self, name):
        """Another terminal, and so another process."""
        store = await self._stack.enter_async_context(await Store.open(self._store.config))
        return await ConsoleStage(name, store, self._plugins, self._stack).start()

    async def post(self, person, text, reply_to=None):
        self._adapter._user = User(id=person, name=person)
        self._typed.put_nowait(text)
        await self._typed.join()
        return ""

    async def heard(self, notifying=None):
        shown, self._shown = self._shown, []
        return shown

    def user_id(self, person):
        return person

    # What the adapter takes for its keyboard and screen.

    async def lines(self, commands):
        while True:
            yield await self._typed.get()
            self._typed.task_done()

    def show(self, text, generated):
        self._shown.append(text)

    def close(self):
        pass


@asynccontextmanager
async def open_stage(store, request):
    async with AsyncExitStack() as stack:
        yield await ConsoleStage("stage", store, request.getfixturevalue("bot_plugins"), stack).start()
