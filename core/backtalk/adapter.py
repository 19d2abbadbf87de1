"""The contract between a chat platform and the engine. An adapter translates, and decides nothing."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import ClassVar, Literal, Protocol

from pydantic import Field, InstanceOf

from backtalk.errors import BacktalkError
from backtalk.events import Channel, Event, Frozen, Message, Pressed, User
from backtalk.files import File
from backtalk.grammar.command import Command
from backtalk.markdown import Markdown
from backtalk.redis.notes import Notes

# In seconds.
TYPING_AFTER = 0.3
"""An answer that is quicker than this shows no typing."""
TYPING_AGAIN = 8.0

_typists: set[asyncio.Task[None]] = set()


class Reply(Frozen):
    """Something for the bot to say. Whatever its text holds, that must notify nobody."""

    channel: Channel
    text: str
    """All that it says, as plain text. With `files`, it may be empty."""
    markdown: InstanceOf[Markdown] | None = None
    """The same with its formatting, if it has any, to be shown in place of `text`."""
    files: tuple[InstanceOf[File], ...] = ()
    """Only for an adapter that `sends_files`."""
    choices: tuple[str, ...] = ()
    """Up to 10 labels of up to 80 characters. Unless `choosing` is by buttons, the text lists them."""
    to: str = ""
    """The id of the `Message`, `Invoked` or `Pressed` that it answers."""
    private: bool = False
    """Show it to the asker alone, if the platform can."""
    spoiler: str = ""
    """More text, to be shown after `text` only privately or behind a spoiler."""
    confirm: bool = False
    """It asks for confirmation. Where `choosing` is by buttons, its one choice is Confirm."""
    important: bool = False
    """It is about an erasure or someone's consent. Where posts have to queue, it is never dropped."""
    generated: bool = False
    """It is chat from the chain, in people's own markup. Any other text is shown literally."""
    notify: User | None = None
    """The one person whom it calls by name and notifies."""


class Page(Frozen):
    """A stretch of a channel's history, with edits applied and deleted messages left out."""

    messages: tuple[Message, ...]
    cursor: str
    """Where the next, older page starts. It stays valid across restarts."""
    skipped: Mapping[str, int] = Field(default_factory=dict)
    """What could not be read, by reason, such as `{"not decryptable": 3}`."""


class Host(Protocol):
    """The engine, as an adapter sees it."""

    @property
    def commands(self) -> Sequence[Command]: ...

    @property
    def notes(self) -> Notes:
        """A small store for the adapter's own state, such as sync tokens."""

    def listens_for(self, kind: type[Event]) -> bool:
        """Whether a loaded plugin has a listener for this very kind of event."""

    def submit(self, event: Event) -> asyncio.Future[bool]:
        """Queue an event behind its channel's others. The future never fails, and need not be awaited.

        It gives True once the event is dealt with. It gives False if it was not: the bot is stopping, the
        event's turn failed, or it was shed from a full queue. The engine reads shed messages again by itself,
        through `Adapter.history`.
        """

    async def deliver(self, events: Sequence[Event]) -> bool:
        """Queue events that were read from history, as room allows, and say whether all were dealt with."""

    async def recovered(self, channel: Channel) -> None:
        """Wait until the channel's shed messages, if any, have been read again."""

    async def idle(self) -> None:
        """Wait until every event so far is dealt with and answered."""

    async def channels(self, server: str = "") -> list[Channel]:
        """The channels that the store knows, of this platform or of one server, apart from lost ones."""

    async def recent(self, channel: Channel, count: int) -> list[Message]:
        """The newest messages learned in a channel and its public threads, newest first."""


class Adapter(ABC):
    """One chat platform. Its constructor takes no arguments and reads its own settings."""

    platform: ClassVar[str]
    local: ClassVar[bool] = False
    """The only user is the operator, so there is no rate limit."""
    read_only: ClassVar[bool] = False
    """Its authors do not know of the bot, so no command or listener hears them."""
    sends_files: ClassVar[bool] = False
    """`send` posts `Reply.files`. Otherwise the text says that they could not be sent."""
    files_are_public: ClassVar[bool] = False
    """Anyone with a file's address can read it, so private ones are refused."""
    choosing: ClassVar[Literal["buttons", "reactions", "numbers"]] = "numbers"
    """How people pick one of `Reply.choices`. For buttons, show them and submit `Pressed`. For reactions,
    implement `react` and submit `Reacted` and `Unreacted`. Typed numbers need nothing of the adapter."""
    connected: bool = False
    """For health checks: whether the platform can be heard right now."""

    @abstractmethod
    async def run(self, host: Host) -> None:
        """Connect, and submit events until cancelled. Raise `BacktalkError` if retrying cannot help."""

    @abstractmethod
    async def send(self, reply: Reply) -> str:
        """Post a reply and return its id, or "" if it waited so long that it was dropped.

        Raise `BacktalkError` if the channel does not allow it.
        """

    @abstractmethod
    async def is_moderator(self, channel: Channel, user: User, *, server: bool = False) -> bool:
        """Whether someone moderates the channel, or its whole server, at this moment."""

    @abstractmethod
    def names(self, channel: Channel) -> Sequence[str]:
        """What the bot is called in a channel."""

    async def close(self) -> None:  # noqa: B027 - optional
        """Disconnect. It comes after `run` has ended and the last replies have been sent."""

    async def edit(self, message_id: str, reply: Reply) -> None:
        """Change the text of a message that the bot sent, and its buttons. Its files stay."""
        await self.send(reply)

    async def announce(self, reply: Reply) -> None:
        """Post a notice for everyone in a channel. Raise `BacktalkError` if the bot cannot read or post."""
        await self.send(reply)

    def history(self, channel: Channel, cursor: str = "") -> AsyncIterator[Page]:
        """Read a channel or thread backwards, from `cursor` or else from now. `!backfill` needs it."""
        raise BacktalkError("I cannot read history on this platform.")

    async def fetch(self, channel: Channel, message_id: str) -> Message | None:
        """A message as it reads now: one that was replied or reacted to, or whose edit was deleted."""
        return None

    async def delete_post(self, channel: Channel, message_id: str) -> None:
        """Delete a message that the bot sent, as `!forget that` does."""
        raise BacktalkError("I cannot delete my messages on this platform.")

    async def react(self, channel: Channel, message_id: str, emoji: str) -> None:
        """Put a reaction on a message."""
        raise BacktalkError("I cannot react on this platform.")

    async def acknowledge(self, press: Pressed, text: str) -> None:  # noqa: B027 - optional
        """Tell whoever pressed a button, and nobody else, what that did."""

    @asynccontextmanager
    async def typing(self, channel: Channel) -> AsyncIterator[None]:
        """Show the bot as typing while this is open. It never raises, and never waits for the platform."""
        done = asyncio.Event()
        _typists.add(typist := asyncio.create_task(_keep_typing(self, channel, done)))
        typist.add_done_callback(_typists.discard)
        try:
            yield
        finally:
            done.set()

    async def signal_typing(self, channel: Channel, typing: bool) -> None:  # noqa: B027 - optional
        """Tell the platform that the bot is typing, or has stopped. `typing` repeats it every 8 seconds."""

    async def joined_channels(self) -> list[Channel] | None:
        """The channels that the bot is in now, with or without direct ones. With None, events must tell."""
        return None

    def link_to(self, channel: Channel, message_id: str) -> str:
        """An address at which people can open a message, if it has one, for `!why`."""
        return ""

    async def find_channel(self, channel: Channel, text: str) -> Channel | None:
        """The channel that a typed id, name or link stands for, among the bot's. For `!set source`."""
        return None

    def serves(self, channel: Channel) -> bool:
        """Whether this process would hear of a channel, where several share the platform."""
        return True

    async def find_user(self, channel: Channel, text: str) -> User | None:
        """The person whom a typed id or name stands for, when the chain does not know them."""
        return None

    async def public_channels(self, server: str) -> list[Channel]:
        """The channels of a server that all its members can read, for `!learn on server`."""
        return []

    async def channels_as_open_as(self, channel: Channel) -> list[Channel]:
        """The channels of its server that are meant for the same people, where reading takes a role."""
        return []

    async def check(self) -> str:
        """For `backtalk doctor`: say what works, or raise `BacktalkError` with the fix."""
        return "It is configured."


async def _keep_typing(adapter: Adapter, channel: Channel, done: asyncio.Event) -> None:
    async def is_done_within(seconds: float) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(done.wait(), seconds)
        return done.is_set()

    if await is_done_within(TYPING_AFTER):
        return
    with suppress(Exception):  # It is a courtesy, and the answer will run into any real trouble.
        await adapter.signal_typing(channel, True)
        while not await is_done_within(TYPING_AGAIN):
            await adapter.signal_typing(channel, True)
        await adapter.signal_typing(channel, False)
