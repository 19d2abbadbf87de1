"""The chain without a bot: open, learn, generate, forget."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from secrets import token_hex

from backtalk.config import Config
from backtalk.events import Channel, Message, User
from backtalk.store import erasure
from backtalk.store.room import Room
from backtalk.store.store import Store


@dataclass
class MarkovChain:
    room: Room

    async def learn(self, text: str, *, id: str = "", author: str = "") -> str:
        """Learn a message by the same rules as an import, and return its id."""
        message = Message(channel=self.room.channel, id=id or token_hex(8), author=User(id=author), text=text)
        await self.room.refresh()
        await self.room.expect_foreign()
        await self.room.learn([message], archive=True)
        return message.id

    async def generate(self, seed: str = "", *, author: str | None = None) -> str:
        """A sentence, or `NothingToSayError` with the reason why there is none."""
        await self.room.refresh()
        return await self.room.speaker.say(seed, author)

    async def answer(self, prompt: str) -> str:
        """A sentence on the prompt's topic."""
        await self.room.refresh()
        return await self.room.speaker.answer(prompt)

    async def forget(self, *ids: str) -> None:
        """Unlearn messages, exactly and for good."""
        await erasure.delete(self.room, ids)


@asynccontextmanager
async def open_chain(channel: str = "main", config: Config | None = None) -> AsyncIterator[MarkovChain]:
    """A channel's chain, in the store that the environment names unless `config` does."""
    async with await Store.open(config, terminal=True) as store:
        await store.chores.do_due()
        yield MarkovChain(await store.room(Channel.named(channel)))
