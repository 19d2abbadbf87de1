"""The terminal, with people taking turns at its keyboard."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from backtalk import Channel, Engine, Store, User
from backtalk.testing import running
from backtalk_adapters.console import ConsoleAdapter
from backtalk_adapters.console.styles import Plain


class ConsoleStage:
    read_ahead = 1
    renderer = Plain()

    def __init__(self, name, store, plugins, stack):
        self.key, self.mention = f"console:{name}", name
        self._store, self._plugins, self._stack = store, plugins, stack
        self._shown, self._saved = [], []
        self._process = AsyncExitStack()

    async def start(self):
        await self._stack.enter_async_context(self._process)
        await self.restart()
        return self

    async def restart(self, person=""):
        await self._process.aclose()
        self._typed, self._reading = asyncio.Queue(), asyncio.Event()
        self._adapter = ConsoleAdapter(Channel(key=self.key), User(id=person, name=person), self)
        self.engine = Engine(self._adapter, self._store, self._plugins)
        await self._process.enter_async_context(running(self.engine))
        await self._reading.wait()

    async def open_channel(self, name):
        """Another terminal, and so another process."""
        store = await self._stack.enter_async_context(await Store.open(self._store.config))
        return await ConsoleStage(name, store, self._plugins, self._stack).start()

    async def post(self, person, text, reply_to=None):
        self._adapter._user = User(id=person, name=person)
        self._typed.put_nowait(text)
        await self._typed.join()
        return ""

    async def join(self, person):
        await self.restart(person)

    async def choose(self, person, message_id, number):
        await self.post(person, str(number))

    async def unchoose(self, person, message_id, number):
        await self.post(person, "0")

    async def last_post(self):
        return ""

    async def reads(self, message_id):
        """An edit is shown as the whole post again."""
        return self._latest

    async def heard(self, notifying=None):
        shown, self._shown = self._shown, []
        return shown

    async def files(self):
        saved, self._saved = self._saved, []
        return [(path.name, path.read_bytes()) for path in saved]

    def user_id(self, person):
        return person

    # What the adapter takes for its keyboard and screen.

    async def lines(self, commands):
        self._reading.set()
        while True:
            yield await self._typed.get()
            self._typed.task_done()

    def show(self, text, generated):
        if text.startswith("Saved /"):
            self._saved.append(Path(text.removeprefix("Saved ")))
        else:
            self._shown.append(text)
            self._latest = text

    def close(self):
        pass


@asynccontextmanager
async def open_stage(store, request):
    async with AsyncExitStack() as stack:
        yield await ConsoleStage("stage", store, request.getfixturevalue("bot_plugins"), stack).start()
