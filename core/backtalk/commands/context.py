"""What a command or a listener is handed: where it is, who asked, and the means to answer."""

from __future__ import annotations

from collections.abc import Coroutine, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from backtalk.adapter import Adapter, Reply
from backtalk.chain import contents
from backtalk.errors import BacktalkError, UsageError
from backtalk.events import Channel, Event, Invoked, Message, User
from backtalk.grammar.people import named_first
from backtalk.redis import keys
from backtalk.redis.notes import Notes
from backtalk.store.room import Room
from backtalk.text.tokens import fold

if TYPE_CHECKING:
    from backtalk.commands.dispatcher import Dispatcher
    from backtalk.grammar.command import Command

CONFIRM_SECONDS = 60
NOBODY = User(id="")


class UnconfirmedError(BaseException):
    """It ends a handler that has asked its question. An `except Exception` must not carry on past it."""


class Manner(TypedDict, total=False):
    private: bool
    spoiler: str
    generated: bool
    confirm: bool
    notify: User | None


@dataclass
class Context:
    dispatcher: Dispatcher
    room: Room
    """The channel's chain and settings."""
    event: Event
    text: str = ""
    """For a message, what it says apart from quotations, code blocks, spoilers and the bot's name."""
    addressed: bool = False
    """Whether that message was meant for the bot."""
    plugin: str = ""
    command: Command | None = None
    asked: Invoked | None = None
    """Once a command is confirmed, the call that first asked for it."""
    muted: bool = False
    """The handler runs without a word, as it does for someone who is past the rate limit."""

    @property
    def channel(self) -> Channel:
        return self.event.channel

    @property
    def author(self) -> User:
        return self.event.author if isinstance(self.event, Message | Invoked) else NOBODY

    @property
    def time(self) -> datetime:
        """When the event happened, by the platform's clock if it has one."""
        return (isinstance(self.event, Message | Invoked) and self.event.time) or datetime.now(UTC)

    @property
    def prefix(self) -> str:
        return self.room.settings.prefix

    @property
    def adapter(self) -> Adapter:
        return self.dispatcher.adapter

    @property
    def commands(self) -> Mapping[str, Command]:
        return self.dispatcher.plugins.commands

    @property
    def data(self) -> Notes:
        """This plugin's own store for this channel."""
        return self.room.notes(self.plugin)

    async def reply(self, text: str, **manner: Unpack[Manner]) -> str:
        """Answer the event, and return the answer's id. `Reply` explains the options."""
        if self.muted:
            return ""
        manner.setdefault("private", bool(self.command and self.command.private))
        to = self.event.id if isinstance(self.event, Message | Invoked) else ""
        return await self.adapter.send(Reply(channel=self.channel, text=text, to=to, **manner))

    async def confirm(self, question: str) -> None:
        """Go on only once the asker has confirmed. The handler then runs again from its start."""
        if self.asked is None:
            pending = (self.pending_key, self.event.model_dump_json(), "EX", CONFIRM_SECONDS)
            await self.room.store.connection.force("SET", *pending)
            await self.reply(
                f"{question} Say {self.prefix}confirm within {CONFIRM_SECONDS} seconds.", confirm=True
            )
            raise UnconfirmedError

    @property
    def pending_key(self) -> str:
        return keys.pending(f"{self.channel.key} {self.channel.thread} {self.author.id}")

    async def require_server_moderator(self) -> None:
        if not self.channel.server:
            raise BacktalkError("This channel is not part of a server, so leave out the word server.")
        if not await self.adapter.is_moderator(self.channel, self.author, server=True):
            raise BacktalkError("Only someone who manages this server can do that.")

    def within_rate_limit(self) -> bool:
        """Count an answer to the author, and say whether it may be given. Commands are counted already."""
        return self.dispatcher.may_answer(self.author)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Carry on with long work after the handler has returned. It is cancelled when the bot stops."""
        self.dispatcher.spawn(self, work)

    async def read_person(self, text: str) -> tuple[User, str]:
        """The person whom some text begins by mentioning or naming, and the rest of the text."""
        if not text.strip():
            raise UsageError("A name is missing.")
        first, *rest = text.split(maxsplit=1)
        if found := named_first(text, self.event.mentions if isinstance(self.event, Message) else ()):
            return found
        if fold(first) == "me":
            return self.author, "".join(rest)
        authors = await contents.authors_like(self.room.chain, first)
        ignored = [User(id=id, name=name) for id, name in self.room.ignored.items()]
        if found := named_first(text, authors + ignored):
            return found
        if person := await self.adapter.find_user(self.channel, first):
            return person, "".join(rest)
        raise UsageError("I don't know that person here: mention them, or give their id.")
