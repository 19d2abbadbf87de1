"""The running bot as plugins see it: what a hook is handed, and `ctx.bot`."""

from collections.abc import Iterable

from backtalk.adapter import Adapter
from backtalk.commands.composing import Content, compose
from backtalk.commands.outbox import Outbox
from backtalk.commands.presence import Presence
from backtalk.events import Channel, User
from backtalk.files import File
from backtalk.markdown import Markdown
from backtalk.room import Room
from backtalk.speech.sentence import Sentence
from backtalk.store import Store


class Bot:
    def __init__(self, adapter: Adapter, store: Store, outbox: Outbox, presence: Presence) -> None:
        self._adapter = adapter
        self._store = store
        self._outbox = outbox
        self._presence = presence

    @property
    def contact(self) -> str:
        """How people reach the operator."""
        return self._store.config.contact

    @property
    def most_messages(self) -> int:
        """The operator's limit for a channel."""
        return self._store.config.max_messages

    @property
    def out_of_memory(self) -> bool:
        """Whether the store was full when it was last asked to learn."""
        return self._store.connection.full

    def chance(self, percent: float) -> bool:
        """True that often, by the same seeded randomness as the bot's sentences."""
        return self._store.rng.uniform(0, 100) < percent

    async def room(self, channel: Channel) -> Room:
        return await self._store.room(channel)

    async def rooms_of_server(self, channel: Channel) -> list[Room]:
        return await self._store.rooms_of_server(channel)

    async def channels(self, server: str = "") -> list[Channel]:
        """The channels that the bot is in, on this platform or on one server. Some may be direct."""
        await self._outbox.until_connected()
        return await self._presence.channels(server)

    def names(self, room: Room, channel: Channel | None = None) -> list[str]:
        """All that the bot is called in a room."""
        more = room.settings.names
        return [*self._adapter.names(channel or room.channel), *(more.split(", ") if more else ())]

    async def post(
        self, channel: Channel, text: Content, *, files: Iterable[File] = (), notify: User | None = None
    ) -> str:
        """Say something that nobody asked for, and return its id. It gives the platform time to connect."""
        reply = compose(channel, text, files, notify=notify, generated=isinstance(text, Sentence))
        return await self._outbox.post(reply, text)

    async def edit(self, channel: Channel, post_id: str, text: str | Markdown) -> None:
        """Change the text of one of the bot's posts."""
        await self._outbox.edit(post_id, compose(channel, text, generated=isinstance(text, Sentence)), text)
