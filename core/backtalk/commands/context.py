"""What a handler is handed: where it is, who asked, and the means to answer."""

import logging
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypedDict, Unpack, cast

from backtalk.adapter import Adapter
from backtalk.chain import contents
from backtalk.commands.bot import Bot
from backtalk.commands.choices import checked
from backtalk.commands.composing import Content, compose
from backtalk.commands.deadline import Deadline
from backtalk.commands.failures import UnconfirmedError
from backtalk.commands.questions import CONFIRM_SECONDS, Rerun
from backtalk.commands.runtime import Runtime
from backtalk.errors import BacktalkError, UsageError
from backtalk.events import (
    Channel,
    Chosen,
    Edited,
    Event,
    Invoked,
    MemberJoined,
    MemberLeft,
    Message,
    Pressed,
    Reacted,
    Unreacted,
    User,
)
from backtalk.faults import report
from backtalk.files import File
from backtalk.grammar.command import Command
from backtalk.grammar.people import named_first
from backtalk.markdown import Markdown
from backtalk.redis.notes import Notes
from backtalk.room import Room
from backtalk.speech.sentence import Sentence, Source
from backtalk.text.reading import as_shown
from backtalk.text.tokens import fold
from backtalk.text.withholding import withheld
from backtalk.text.wordlist import MASK

log = logging.getLogger(__name__)

NOBODY = User(id="")


class Manner(TypedDict, total=False):
    private: bool
    spoiler: str
    generated: bool
    confirm: bool


@dataclass
class Context:
    runtime: Runtime
    """The machinery, for the built-in commands. It is no part of the plugin API."""
    room: Room
    """The channel's chain and settings."""
    event: Event
    message: Message | None = None
    """The message that was posted or edited, or in which a command was typed."""
    text: str = ""
    """For a new message, what it says apart from quotations, code blocks, spoilers and the bot's name."""
    addressed: bool = False
    """Whether that message was meant for the bot."""
    press: Pressed | None = None
    """For `Chosen`, the press of a button that made the choice."""
    plugin: str = ""
    command: Command | None = None
    asked: Invoked | None = None
    """Once a question is confirmed, the call that first asked it."""
    rerun: Rerun | None = None
    """How a listener is run again, once its question is confirmed."""
    muted: bool = False
    """The handler runs without a word, as it does for someone who is past the rate limit."""
    counted: bool = False
    """The rate limit has been applied, or does not apply."""
    undelivered: bool = False
    """Its latest reply could not be sent."""
    deadline: Deadline = field(default_factory=Deadline, init=False)

    @property
    def bot(self) -> Bot:
        return self.runtime.bot

    @property
    def channel(self) -> Channel:
        return self.event.channel

    @property
    def author(self) -> User:
        if isinstance(self.event, MemberJoined | MemberLeft):
            return self.event.user
        author: User = getattr(self.message or self.event, "author", NOBODY)
        return author

    @property
    def time(self) -> datetime:
        """When the event happened, by the platform's clock if it has one."""
        return (isinstance(self.event, Message | Invoked) and self.event.time) or self.now

    @property
    def now(self) -> datetime:
        """The present by the bot's own clock, which timers go by and tests can advance."""
        return self.runtime.store.clock.now()

    @property
    def prefix(self) -> str:
        return self.room.settings.prefix

    @property
    def adapter(self) -> Adapter:
        return self.runtime.adapter

    @property
    def commands(self) -> Mapping[str, Command]:
        return self.runtime.commands

    @property
    def data(self) -> Notes:
        """This plugin's own store for this channel."""
        return self.room.notes(self.plugin)

    @property
    def is_private(self) -> bool:
        """Whether a private answer would be seen by the asker alone."""
        return (
            self.adapter.local or bool(self.press) or (isinstance(self.event, Invoked) and self.event.private)
        )

    # What was said.

    @property
    def reply_to(self) -> str:
        """The id of the message that was replied to, reacted to, chosen on, or picked from a menu."""
        if isinstance(self.event, Reacted | Unreacted | Chosen):
            return self.event.message_id
        return str(getattr(self.asked or self.message or self.event, "reply_to", ""))

    async def replied_to(self) -> Message | None:
        """That message as it reads now, if there is one and the platform still has it."""
        if not self.reply_to:
            return None
        for line in self.runtime.conversations.lines(self.room, self.channel.thread):
            if line.id == self.reply_to:
                return line
        return await self.adapter.fetch(self.channel, self.reply_to)

    async def recent_lines(self) -> list[Message]:
        """The last few things that were said here before this, oldest first, as far as they are `usable`."""
        lines = self.runtime.conversations.lines(self.room, self.channel.thread)
        return await self.usable([line for line in lines if line is not self.message])

    async def usable(self, messages: Sequence[Message]) -> list[Message]:
        """Those of some messages whose authors are not ignored or opted out, nor were forgotten since."""
        heard = [message for message in messages if message.author.id not in self.room.ignored]
        barred = await self.room.consent.barred_until([one.author.id for one in heard]) if heard else []
        return [
            one
            for one, until in zip(heard, barred, strict=True)
            if (one.time or self.now).timestamp() > until
        ]

    # Answering.

    async def reply(
        self,
        text: Content = "",
        *,
        files: Iterable[File] = (),
        choices: Sequence[str] = (),
        notify: bool = False,
        sources: Iterable[Source] = (),
        **manner: Unpack[Manner],
    ) -> str:
        """Answer the event, and return the answer's id. With `notify`, its author alone is notified.

        This plugin's listeners for `Chosen` hear which of the `choices` people pick. `Reply` explains the
        other options. A `Sentence` counts as generated, and brings its own `sources`.
        """
        if not self.within_rate_limit():
            return ""
        if isinstance(text, Sentence):
            sources = text.sources
        manner.setdefault("generated", bool(sources) or isinstance(text, Sentence))
        manner.setdefault("private", bool(self.command and self.command.private))
        asking = self.press or self.event
        reply = compose(
            self.channel,
            text,
            files,
            choices=checked(choices),
            to=asking.id if isinstance(asking, Message | Invoked | Pressed) else "",
            notify=self.author if notify and self.author.id else None,
            important=bool(self.command and (self.command.privacy or self.command.erases)),
            **manner,
        )
        if reply.files and reply.private and not (self.is_private or self.channel.direct):
            raise BacktalkError("That file is private, so ask me for it in a direct message.")
        self.undelivered = True
        with self.deadline.paused():
            post_id = await self.runtime.outbox.send(self.room, reply, sources, self.plugin)
        self.undelivered = False
        return post_id

    async def answer_with(self, result: object) -> None:
        """Reply with what a handler has returned, if that is anything."""
        if result is not None and not (isinstance(result, str | Markdown) and not result):
            await self.reply(cast(Content, result))

    async def edit(self, post_id: str, text: str | Markdown, *, close: bool = False) -> None:
        """Change the text of one of the bot's posts here. With `close`, it takes no more choices."""
        if close:
            await self.runtime.choices.close(self.room, [post_id])
        with self.deadline.paused():
            await self.bot.edit(self.channel, post_id, text)

    def typing(self) -> AbstractAsyncContextManager[None]:
        """Show the bot as typing here, for as long as an `async with` block takes."""
        return self.adapter.typing(self.channel)

    async def tell(self, text: str) -> None:
        """Reply with a refusal or an excuse. If that fails too, there is only the log."""
        try:
            await self.reply(text, private=True)
        except BacktalkError as problem:
            log.warning("Could not answer in %r: %s", self.channel.key, problem)
        except Exception as fault:
            report(fault, "Sending a reply")

    async def react(self, emoji: str, message_id: str = "") -> None:
        """React to a message: by default the one that this is about. A slash command is answered instead."""
        message_id = message_id or (self.message.id if self.message else self.reply_to)
        if not message_id:
            await self.reply(emoji)
        elif self.within_rate_limit():
            with self.deadline.paused():
                await self.adapter.react(self.channel, message_id, emoji)

    async def confirm(self, question: str, *, spoiler: str = "", about: str = "") -> None:
        """Go on only once the asker has confirmed. The handler then runs again from its start.

        `about` is a message's id, which that second run finds in `reply_to`.
        """
        if self.asked:
            return
        if not (self.command or self.rerun):
            raise TypeError("Only a command, or a listener to what a person did, can ask for confirmation.")
        call = self.event if isinstance(self.event, Invoked) else self.as_call("")
        asking = f"{question} Say {self.prefix}confirm within {CONFIRM_SECONDS} seconds."
        button = ["Confirm"] if self.adapter.choosing == "buttons" else []
        post_id = await self.reply(asking, choices=button, spoiler=spoiler, confirm=True)
        call = call.model_copy(update={"reply_to": about or self.reply_to})
        await self.runtime.questions.ask(call, post_id, self.rerun)
        raise UnconfirmedError

    def as_call(self, command: str, arguments: Mapping[str, Any] | None = None) -> Invoked:
        return Invoked(
            channel=self.channel,
            id=self.message.id if self.message else "",
            author=self.author,
            time=self.time,
            command=command,
            arguments=dict(arguments or {}),
            reply_to=self.reply_to,
        )

    def within_rate_limit(self) -> bool:
        """Whether the author may be answered. A handler's answers count as one, the first time it asks."""
        if not (self.counted or self.muted) and self.author.id:
            self.counted, self.muted = True, not self.runtime.may_answer(self.author)
        return not self.muted

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Carry on with long work after the handler has returned. It is cancelled when the bot stops."""
        self.runtime.spawn(work, self.tell)

    # Who and where.

    async def is_server_wide(self, scope: str | None) -> bool:
        """Whether a command ended with the word server, which only the server's managers may use."""
        if scope and not self.channel.server:
            raise BacktalkError(
                "This channel is not part of a server, so leave out the word server, or put a phrase that "
                "ends with it in quotation marks."
            )
        if scope and not await self.adapter.is_moderator(self.channel, self.author, server=True):
            raise BacktalkError("Only someone who manages this server can do that.")
        return bool(scope)

    def name_of(self, user: User) -> str:
        """What to call someone. A name can hold a blocked word too, or a link, or an address."""
        name = self.room.unsayable.mask(str(user))
        return MASK if user.name and user.name != user.id and withheld(as_shown(name), links=False) else name

    async def read_person(self, text: str) -> tuple[User, str]:
        """The person whom some text begins by mentioning or naming, and the rest of the text."""
        if not text.strip():
            raise UsageError("A name is missing.")
        first, *rest = text.split(maxsplit=1)
        if found := named_first(text, self.message.mentions if self.message else ()):
            return found
        if fold(first := first.rstrip(",") or first) == "me":
            return self.author, "".join(rest)
        known = [User(id=id, name=name) for id, name in self.room.ignored.items()]
        for room in (self.room, *self.room.other_sources):
            known = await contents.authors_like(room.chain, first) + known
        if found := named_first(text, known):
            return found
        if person := await self.adapter.find_user(self.channel, first):
            return person, "".join(rest)
        raise UsageError("I don't know that person here: mention them, or give their id.")


def message_in(event: Event) -> Message | None:
    return event if isinstance(event, Message) else event.message if isinstance(event, Edited) else None
