"""Whether a message may be learned. Every path into a chain passes through here."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple
from weakref import WeakKeyDictionary

from backtalk.chain.record import Record, Wording
from backtalk.chain.writing import Addition
from backtalk.events import Message
from backtalk.learning.sieve import Sieve, Sifted, Skip
from backtalk.privacy.consent import OPTED_OUT, Consent
from backtalk.privacy.marks import Marks
from backtalk.rules.entry import RoomEntry
from backtalk.rules.rules import Rules
from backtalk.text import cleaning

REMEMBERED_AUTHORS = 20_000
LONGEST_ID = 512
LONGEST_NAME = 100

Admitted = tuple[Message, Record]


class Terms(NamedTuple):
    """What admission must know about where some messages come from."""

    names: Sequence[str]
    """What the bot is called."""
    archive: bool
    """They come from an import or a backfill, so the learning switch does not apply to them."""


_known: WeakKeyDictionary[Rules, tuple[Marks, dict[str, float]]] = WeakKeyDictionary()
"""A cache for each revision of a room's rules: its marks, and the time up to which each author is barred."""


class Admission:
    """Judges one batch of messages by a room's rules, as they stand at one revision."""

    def __init__(self, entry: RoomEntry, terms: Terms, now: float) -> None:
        self._entry, self._archive = entry, terms.archive
        self.rules = rules = entry.rules
        self.settings = rules.settings
        self.revision = rules.revision
        self.sieve = Sieve(self.settings.prefix, self.settings.links, terms.names, rules.blocked)
        self.now = now
        self.expired = self.now - self.settings.expire.total_seconds() if self.settings.expire else -inf
        if (known := _known.get(rules)) is None or len(known[1]) > REMEMBERED_AUTHORS:
            known = _known[rules] = (Marks(rules), {})
        self._marks, self._barred = known
        self._unchecked: set[str] = set()

    def judge(self, message: Message, sifted: Sifted | None = None) -> Record | Skip:
        """A message's record, or why it has none. New authors' consent is assumed until `check_consent`."""
        sifted = self._refusal(message) or sifted or self.sieve.sift(message.text, message.addressed)
        return sifted if isinstance(sifted, Skip) else self._consented(message, sifted)

    async def check_consent(self) -> bool:
        """Look up the new authors. False if one has withdrawn consent, so that all must be judged again."""
        authors = list(self._unchecked)
        if not authors:
            return True
        entry = self._entry
        consent = Consent(entry.connection, entry.channel.platform)
        times = await consent.admit(authors, entry.id, anyone=self.rules.followed)
        self._barred.update(zip(authors, times, strict=True))
        self._unchecked.clear()
        return max(times) == -inf

    def addition(
        self, batch: Sequence[Admitted], replaces: str | None = None, bulk: bool = False
    ) -> Addition:
        """The write that adds some admitted messages, and their authors' latest names."""
        in_time = sorted(batch, key=lambda admitted: admitted[1].time)
        authors = {record.author: message.author.name for message, record in in_time if message.author.name}
        names = {id: name[:LONGEST_NAME] for id, name in authors.items() if id and name != id}
        return Addition(
            [record for _, record in batch],
            self.revision,
            self.rules.capacity,
            {id: cleaning.printable(name) for id, name in names.items()},
            replaces,
            bulk,
        )

    def _refusal(self, message: Message) -> Skip | None:
        rules, author, channel = self.rules, message.author, message.channel
        if author.bot:
            return Skip.BOT
        if channel.direct:
            return Skip.DIRECT
        if author.id in rules.ignored:
            return Skip.IGNORED
        ids = message.id + author.id + channel.thread
        if not message.id or len(ids) > LONGEST_ID or not ids.isprintable():
            return Skip.BAD_ID
        if not self._archive:
            posted = message.time.timestamp() if message.time else self.now
            if not rules.learning or posted < rules.since:
                return Skip.OFF
            if posted <= rules.wiped:
                return Skip.ERASED
        return None

    def _consented(self, message: Message, wording: Wording) -> Record | Skip:
        posted = message.time.timestamp() if message.time else self.now
        author = message.author.id
        barred = self._barred.get(author, -inf)
        # An undated message could be from before its author asked to be forgotten.
        if barred > -inf and (posted <= barred or not message.time):
            return Skip.OPTED_OUT if barred == OPTED_OUT else Skip.ERASED
        if self._marks.cover(author, posted):
            return Skip.ERASED
        if posted <= self.expired or posted <= self._marks.floor:
            return Skip.EXPIRED
        if author and author not in self._barred:
            self._unchecked.add(author)
        return Record.of(message, wording, round(posted * 1000))
