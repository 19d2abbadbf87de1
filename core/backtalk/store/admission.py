"""Whether a message may be learned, and which part of it. Every path into a chain passes through here."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from math import inf
from time import time
from typing import TYPE_CHECKING

from backtalk.chain.chain import Addition
from backtalk.chain.record import Record
from backtalk.events import Message
from backtalk.store.consent import OPTED_OUT
from backtalk.text import cleaning
from backtalk.text.naming import without_name

if TYPE_CHECKING:
    from backtalk.store.room import Room

REMEMBERED_AUTHORS = 20_000
LONGEST_ID = 512
LONGEST_NAME = 100

Admitted = tuple[Message, Record]


class Skip(StrEnum):
    """Why a message was not learned."""

    BOT = "from a bot"
    DIRECT = "direct message"
    PASTE = "over 4,000 characters"
    BAD_ID = "unusable id"
    COMMAND = "command"
    EMPTY = "no text to learn"
    BLOCKED = "blocked word"
    IGNORED = "ignored author"
    OPTED_OUT = "opted out"
    ERASED = "erased earlier"
    EXPIRED = "expired"
    OFF = "learning was off"
    FULL = "channel is full"
    KNOWN = "already learned"
    CONFLICT = "same id, other text"


class Admission:
    """A room's rules, as they stand for one batch of messages."""

    def __init__(self, room: Room, names: Sequence[str], *, archive: bool) -> None:
        self.room = room
        self.names = names
        self.archive = archive
        self.settings = room.settings
        self.revision = room.revision
        self.now = time()
        self.expired = self.now - self.settings.expire.total_seconds() if self.settings.expire else -inf
        if len(room.admitted) > REMEMBERED_AUTHORS:
            room.admitted = {}
        self._barred = room.admitted

    def judge(self, message: Message) -> Record | Skip:
        """A message's record, or why it has none. A stranger's consent is assumed until `vouch`."""
        text = self._refusal(message) or self.learnable(message)
        return text if isinstance(text, Skip) else self._consented(message, text)

    async def vouch(self, batch: Sequence[Admitted]) -> bool:
        """Look up the authors not seen lately. If one has withdrawn consent, all must be judged again."""
        strangers = list({record.author for _, record in batch if record.author not in self._barred} - {""})
        if not strangers:
            return True
        times = await self.room.consent.admit(strangers, self.room.id)
        self._barred.update(zip(strangers, times, strict=True))
        return max(times) == -inf

    def learnable(self, message: Message) -> str | Skip:
        """The part of a message's text that belongs in the chain."""
        if cleaning.is_paste(message.text):
            return Skip.PASTE
        text = cleaning.own_words(message.text)
        if self.names:
            text = cleaning.own_words(without_name(text, self.names, anywhere=message.addressed))
        if cleaning.is_command(text, self.settings.prefix):
            return Skip.COMMAND
        if self.room.blocked.found_in(text):
            return Skip.BLOCKED
        return cleaning.learnable(text, prefix=self.settings.prefix, links=self.settings.links) or Skip.EMPTY

    def addition(self, batch: Sequence[Admitted], replaces: str | None = None) -> Addition:
        authors = {record.author: message.author.name for message, record in batch}
        names = {id: name[:LONGEST_NAME] for id, name in authors.items() if id and name and name != id}
        return Addition(
            [record for _, record in batch],
            self.revision,
            self.room.capacity,
            {id: cleaning.printable(name) for id, name in names.items()},
            replaces,
        )

    def _refusal(self, message: Message) -> Skip | None:
        room, author, channel = self.room, message.author, message.channel
        if author.bot:
            return Skip.BOT
        if channel.direct:
            return Skip.DIRECT
        if author.id in room.ignored:
            return Skip.IGNORED
        if channel.thread in room.deleted_threads:
            return Skip.ERASED
        ids = message.id + author.id + channel.thread
        if not message.id or len(ids) > LONGEST_ID or not ids.isprintable():
            return Skip.BAD_ID
        if not self.archive:
            posted = message.time.timestamp() if message.time else self.now
            if not room.learning or posted < room.since:
                return Skip.OFF
            if posted <= room.wiped:
                return Skip.ERASED
        return None

    def _consented(self, message: Message, text: str) -> Record | Skip:
        posted = message.time.timestamp() if message.time else self.now
        author = message.author.id
        barred = self._barred.get(author, -inf)
        # An undated message could be from before its author asked to be forgotten.
        if barred > -inf and (posted <= barred or not message.time):
            return Skip.OPTED_OUT if barred == OPTED_OUT else Skip.ERASED
        if self.room.erasures and self.room.erasures.cover(author, posted):
            return Skip.ERASED
        if posted <= self.expired:
            return Skip.EXPIRED
        return Record.of(message, text, round(posted * 1000))
