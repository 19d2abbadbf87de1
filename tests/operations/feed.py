"""An adapter for tests of whole processes: events come in on standard input, and answers go out as JSON."""

import asyncio
import json
import sys

from backtalk import Adapter, BacktalkError, EnvSettings, events
from backtalk.engine import engine, lanes
from backtalk_bots.cli import platforms


class Settings(EnvSettings, env_prefix="BACKTALK_FEED_"):
    user: str
    token: str
    capacity: int = lanes.CAPACITY
    drain: float = engine.DRAIN_SECONDS
    stop_seconds: float = platforms.STOP_SECONDS


class FeedAdapter(Adapter):
    platform = "feed"

    def __init__(self):
        self.settings = Settings.load()
        lanes.CAPACITY = self.settings.capacity
        engine.DRAIN_SECONDS, platforms.STOP_SECONDS = self.settings.drain, self.settings.stop_seconds

    async def run(self, host):
        lines = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(lines), sys.stdin
        )
        self.connected = True
        async for line in lines:
            number, kind, fields = json.loads(line)
            if kind == "Echo":
                tell("echo", number, True)
            elif kind == "Disconnect":
                self.connected = False
            elif kind == "Crash":
                raise RuntimeError(fields)
            else:
                done = host.submit(getattr(events, kind).model_validate(fields))
                done.add_done_callback(lambda done, number=number: tell("done", number, done.result()))

    async def send(self, reply):
        tell("reply", reply.to, reply.text)
        return ""

    async def is_moderator(self, channel, user, *, server=False):
        return user.id == "mod"

    def names(self, channel):
        return ["backtalk"]

    async def check(self):
        if self.settings.token != "right":
            raise BacktalkError("The token was refused: set BACKTALK_FEED_TOKEN.")
        return f"Logged in as {self.settings.user}."


def tell(*news):
    print(json.dumps(news), flush=True)
