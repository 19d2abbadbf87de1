"""The terminal: each line is a short visit by someone, as with `backtalk chat --as NAME`."""

from contextlib import asynccontextmanager

from backtalk import Channel, Engine, User
from backtalk_adapters.console import ConsoleAdapter


class ConsoleStage:
    key = "console:stage"
    read_ahead = 1

    def __init__(self, store, plugins):
        self._store, self._plugins, self._shown = store, plugins, []

    async def post(self, person, text):
        self._line = text
        adapter = ConsoleAdapter(Channel(key=self.key), User(id=person, name=person), self)
        await Engine(adapter, self._store, self._plugins).run()
        return ""

    async def heard(self):
        shown, self._shown = self._shown, []
        return shown

    def user_id(self, person):
        return person

    # What the adapter takes for its keyboard and screen.

    async def lines(self, commands):
        yield self._line

    def show(self, text, generated):
        self._shown.append(text)

    def close(self):
        pass


@asynccontextmanager
async def open_stage(store, request):
    yield ConsoleStage(store, request.getfixturevalue("bot_plugins"))
