"""Backtalk as people use it: the command line, and chat events through the whole engine."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from subprocess import DEVNULL, check_call
from tempfile import TemporaryDirectory

from backtalk import Channel, Config, Message, Store, User
from backtalk.testing import TestBot
from backtalk_bots import markov
from benchmarks.measuring import Line, Timing, write_corpus

BACKTALK = Path(sys.executable).with_name("backtalk")


def variables(folder: Path) -> dict[str, str]:
    """The environment for a program: a store of its own, and bytecode that is kept, as it is for users."""
    kept = {name: value for name, value in os.environ.items() if "BACKTALK_" not in name}
    kept.pop("PYTHONDONTWRITEBYTECODE", None)
    return kept | {"BACKTALK_DATA_DIR": str(folder), "BACKTALK_MAX_MESSAGES": "2000000"}


def run_program(folder: Path, *command: object) -> Timing:
    timing = Timing()
    with timing.lap():
        check_call(list(map(str, command)), stdout=DEVNULL, env=variables(folder), cwd=folder)
    return timing


class Driver(TestBot):
    """A bot on an embedded server of its own, with persistence on. Only the chat platform is missing."""

    def __init__(self, store: Store) -> None:
        super().__init__(store, [markov])
        self.store = store
        self.folder = store.config.data_dir
        self.channel = Channel(key="test:main")

    def cli(self, *arguments: object) -> Timing:
        return run_program(self.folder, BACKTALK, *arguments)

    async def teach(self, lines: Sequence[Line]) -> Timing:
        """Time `backtalk import`, from the start of its process to the end."""
        path = write_corpus(lines, self.folder / "corpus.jsonl")
        timing = self.cli("import", path, "--channel", self.channel.key)
        await (await self.store.room(self.channel)).set_learning(True)
        return timing

    def event(self, line: Line, channel: Channel | None = None) -> Message:
        author = User(id=line.get("author", "ann"), name=line.get("name", ""))
        return self.message(line["text"], channel=channel or self.channel, author=author)

    async def ask(self, text: str, by: str = "mod", *, addressed: bool = False) -> str:
        return "".join(await self.say(text, by, channel=self.channel, addressed=addressed))

    async def confirmed(self, command: str) -> None:
        if "confirm" in await self.ask(command):
            await self.ask("!confirm")

    async def log_slow_commands(self) -> None:
        await self.store.connection.call(
            "CONFIG SET", "slowlog-log-slower-than", 500, "slowlog-max-len", 10**5
        )

    async def longest_command(self) -> float:
        """In seconds, of those logged since this was last asked."""
        logged = await self.store.connection.call("SLOWLOG GET", -1)
        await self.store.connection.call("SLOWLOG RESET")
        return max([command["duration"] for command in logged], default=0) / 1e6

    async def answer(self, prompt: str) -> str:
        """An answer to a mention. Learning is off for it, so that prompts do not pile up in the chain."""
        room = await self.store.room(self.channel)
        if room.learning:
            await room.set_learning(False)
        return await self.ask(prompt, addressed=True)

    async def memory(self) -> int:
        await self.settle()
        return int((await self.store.connection.call("INFO", "memory"))["used_memory"])

    async def settle(self) -> None:
        """Wait out any rewrite of the server's files, which would take a core from whatever is timed."""
        while (await self.store.connection.call("INFO", "persistence"))["aof_rewrite_in_progress"]:
            await asyncio.sleep(0.1)
        await asyncio.sleep(0.3)


@asynccontextmanager
async def driver(folder: Path | None = None, guide: str = "off") -> AsyncIterator[Driver]:
    with TemporaryDirectory() as scratch:
        config = Config.model_construct(data_dir=folder or Path(scratch), max_messages=2_000_000, guide=guide)
        async with await Store.open(config) as store:
            store.rng.seed(0)
            if store.guide:
                store.guide.deadline = 60  # A busy machine must not change what is measured.
                await store.guide.load()
            yield Driver(store)
