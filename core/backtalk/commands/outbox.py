"""The way out for every handler's words."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from backtalk.adapter import Adapter, Reply
from backtalk.commands.choices import KEYCAPS, Choices
from backtalk.commands.composing import Content, fitted
from backtalk.commands.tasks import Tasks, tracked
from backtalk.errors import StoreUnavailableError
from backtalk.faults import contained
from backtalk.room import Room
from backtalk.speech.sentence import Sentence, Source
from backtalk.store import Store

CONNECTING_SECONDS = 30


@dataclass
class Edits:
    """The edits of one post that are under way."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    latest: Reply | None = None


class Outbox:
    def __init__(self, adapter: Adapter, store: Store, choices: Choices, running: Tasks) -> None:
        self._adapter = adapter
        self._store = store
        self._choices = choices
        self._running = running
        self._edits: WeakValueDictionary[tuple[str, str], Edits] = WeakValueDictionary()
        self.stopping = False
        """The adapter no longer listens, but can still send."""

    async def until_connected(self) -> None:
        """Give the platform some time to connect."""
        with suppress(TimeoutError):
            async with asyncio.timeout(CONNECTING_SECONDS):
                while not (self._adapter.connected or self.stopping):
                    await asyncio.sleep(0.02)

    async def send(self, room: Room, reply: Reply, sources: Iterable[Source] = (), plugin: str = "") -> str:
        """Post a reply, and return its id. `plugin` is to hear what people choose."""
        if reply.generated and not room.settings.talk:
            return ""
        post_id = await self._adapter.send(await fitted(reply, self._adapter))
        if not post_id:
            return ""
        if reply.choices and not reply.confirm:
            await self._offer(room, post_id, reply, plugin)
        await self._trace(room, post_id, reply, sources)
        return post_id

    async def post(self, reply: Reply, text: Content) -> str:
        """Send what nobody asked for, once the platform is there. `text` is what the reply was made of."""
        await self.until_connected()
        room = await self._store.room(reply.channel)
        return await self.send(room, reply, await _sources_in(room, text))

    async def edit(self, post_id: str, reply: Reply, text: Content) -> None:
        """Change a post's text, and keep its choices. Of several edits that wait, only the last is sent."""
        if reply.files:
            raise TypeError("An edit cannot add a file.")
        edits = self._edits.setdefault((reply.channel.key, post_id), Edits())
        edits.latest = reply
        async with edits.turn:
            await self.until_connected()
            room = await self._store.room(reply.channel)
            if edits.latest is reply and post_id and (room.settings.talk or not reply.generated):
                offer = await self._choices.offered(room, post_id)
                whole = reply.model_copy(update={"choices": offer.labels if offer else ()})
                await self._adapter.edit(post_id, await fitted(whole, self._adapter))
                await self._trace(room, post_id, reply, await _sources_in(room, text))

    async def _offer(self, room: Room, post_id: str, reply: Reply, plugin: str) -> None:
        async def put_up_reactions() -> None:
            with contained("Offering reactions"):  # People can still add their own, or reply with a number.
                for keycap in KEYCAPS[: len(reply.choices)]:
                    await self._adapter.react(reply.channel, post_id, keycap)

        await self._choices.offer(room, reply.channel.thread, post_id, plugin, reply.choices)
        if self._adapter.choosing == "reactions":  # A rate limit can make this outlast a handler's timeout.
            tracked(self._running, put_up_reactions())

    async def _trace(self, room: Room, post_id: str, reply: Reply, sources: Iterable[Source]) -> None:
        if sources and room.id:
            with suppress(StoreUnavailableError):  # The sentence is out, so an excuse would only confuse.
                origins = [source.entry for source in room.sources]
                await self._store.tracer.note(room.entry, reply.channel.thread, post_id, origins, sources)


async def _sources_in(room: Room, text: Content) -> Sequence[Source]:
    """The messages that a sentence came from, unless another room's chain made it."""
    if isinstance(text, Sentence):
        for origin in room.sources:
            if await origin.chain.find([source.id for source in text.sources]):
                return text.sources
    return ()
