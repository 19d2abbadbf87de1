"""A channel as plugins know it, `ctx.room`: a thin front on its rules, its chain and its erasures."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from datetime import datetime
from random import Random
from typing import TYPE_CHECKING, get_args
from weakref import WeakKeyDictionary

from backtalk.browsing import sampling
from backtalk.browsing.chorus import Chorus
from backtalk.browsing.corpus import Corpus
from backtalk.chain import contents
from backtalk.chain.chain import Chain
from backtalk.clock import Clock
from backtalk.errors import BacktalkError
from backtalk.events import Channel, Message, User
from backtalk.learning import editing, learner
from backtalk.learning.admission import Terms
from backtalk.learning.batch import Report
from backtalk.privacy.alarms import Alarms
from backtalk.privacy.consent import Consent
from backtalk.privacy.erasure import Erasure
from backtalk.privacy.removal import Remover
from backtalk.privacy.retention import Retention
from backtalk.privacy.selection import Selection
from backtalk.redis.notes import Notes
from backtalk.rules import sharing
from backtalk.rules.directory import Directory
from backtalk.rules.entry import Changes, RoomEntry
from backtalk.rules.settings import GUIDE, Mimic, Settings
from backtalk.speech.memory import Memory
from backtalk.text.wordlist import WordList, word_list

if TYPE_CHECKING:
    from backtalk.guide.guide import Guide

LONGEST_LIST = 1_000


@dataclass
class Services:
    """What all the rooms of a store share."""

    clock: Clock
    rng: Random
    directory: Directory
    erasure: Erasure
    retention: Retention
    remover: Remover
    guide: "Guide | None"
    memories: WeakKeyDictionary[RoomEntry, Memory] = field(default_factory=WeakKeyDictionary)


class Room:
    """Its rules are fresh when it is handed out, and every write checks that they still are."""

    def __init__(self, entry: RoomEntry, services: Services) -> None:
        self.entry = entry
        self._services = services

    async def refresh(self) -> None:
        """Catch up with what other processes have changed, for work that keeps a room for long."""
        if others := set((await self.entry.read()).sources) - {self.channel.key}:
            await asyncio.gather(*(self._services.directory.open(Channel(key=key)) for key in others))

    # What it is.

    @property
    def id(self) -> str:
        """Empty until something of the channel is stored."""
        return self.entry.id

    @property
    def channel(self) -> Channel:
        return self.entry.channel

    @property
    def chain(self) -> Chain:
        return self.entry.chain

    @property
    def settings(self) -> Settings:
        return self.entry.rules.settings

    @property
    def learning(self) -> bool:
        return self.entry.rules.learning

    @property
    def blocked(self) -> WordList:
        return self.entry.rules.blocked

    @property
    def ignored(self) -> Mapping[str, str]:
        """User id -> name."""
        return self.entry.rules.ignored

    @property
    def wiped(self) -> float:
        return self.entry.rules.wiped

    @property
    def lost(self) -> float | None:
        return self.entry.rules.lost

    @property
    def capacity(self) -> int:
        return self.entry.rules.capacity

    @property
    def consent(self) -> Consent:
        return Consent(self.entry.connection, self.channel.platform)

    @property
    def alarms(self) -> Alarms:
        return Alarms(self.entry, self._services.remover)

    def notes(self, owner: str) -> Notes:
        return self.entry.notes(owner)

    async def size(self) -> int:
        return await self.chain.size()

    async def counts(self) -> contents.Counts:
        return await contents.counts(self.chain)

    async def top_words(self, count: int) -> list[tuple[str, int]]:
        return await contents.top_words(self.chain, count, self.blocked)

    async def typical_words(self, count: int) -> list[tuple[str, int]]:
        return await contents.typical_words(self.chain, count, self.blocked)

    # Talking.

    @property
    def sources(self) -> list["Room"]:
        """The rooms whose chains it talks from: itself alone, unless its `source` setting holds."""
        entries = sharing.sources_of(self._services.directory, self.entry)
        return [self if entry is self.entry else Room(entry, self._services) for entry in entries]

    @property
    def other_sources(self) -> list["Room"]:
        return [source for source in self.sources if source is not self]

    @property
    def is_shared(self) -> bool:
        """Whether other channels may talk from this one."""
        return bool(self.entry.rules.shared_with)

    @property
    def mimic(self) -> Mimic:
        """The strictest of its own setting and its sources'."""
        return min((room.settings.mimic for room in (self, *self.sources)), key=get_args(Mimic).index)

    @property
    def unsayable(self) -> WordList:
        """The words that are blocked here or in any of its sources."""
        first, *others = lists = {room.blocked for room in (self, *self.sources)}
        return word_list(frozenset().union(*(one.words for one in lists))) if others else first

    @property
    def speaker(self) -> Chorus:
        """Its voice in chat. With talking off there is none, and this raises the refusal."""
        if not self.settings.talk:
            raise BacktalkError(
                f"Talking is off here. A moderator can say {self.settings.prefix}set talk on."
            )
        return self.operators_speaker

    @property
    def operators_speaker(self) -> Chorus:
        """The same voice, for the operator's eyes and not for posting."""
        settings, sources, memories = self.settings, self.sources, self._services.memories
        return Chorus(
            sources[0].chain,
            others=[source.chain for source in sources[1:]],
            length=settings.length,
            order=settings.order,
            prefix=settings.prefix,
            links=settings.links and all(source.settings.links for source in sources),
            blocked=self.unsayable,
            rng=self._services.rng,
            said=memories.get(self.entry) or memories.setdefault(self.entry, Memory()),
            guide=self.guide,
            refreshed=self._refreshed_speaker,
        )

    @property
    def guide(self) -> "Guide | None":
        """The operator's guide, unless there is none or it is turned off here."""
        return self._services.guide if self._services.guide and self.settings[GUIDE] else None

    async def _refreshed_speaker(self) -> Chorus:
        await self.refresh()
        return self.operators_speaker

    async def sample(self, count: int, author: str = "") -> list[Message]:
        """Up to `count` of its own messages at random, without any that the bot may not say."""
        return await sampling.sample(
            self.speaker.soloist(self.chain), self.channel, count, author, self.ignored
        )

    async def corpora(self, about: str = "") -> list[Corpus]:
        """The messages of each source, from the one that best knows some words, or else by size at random.

        With talking off, this raises the refusal.
        """
        speaker, sources = self.speaker, {source.chain: source for source in self.sources}
        return [
            Corpus(one, sources[one.chain].channel, {*self.ignored, *sources[one.chain].ignored})
            for one in await speaker.soloists(about)
        ]

    async def corpus(self, about: str = "") -> Corpus:
        """The first of `corpora`."""
        return (await self.corpora(about))[0]

    # Learning and erasing.

    async def learn(
        self,
        messages: Iterable[Message],
        *,
        archive: bool = False,
        names: Sequence[str] = (),
        report: Report | None = None,
        pool: Executor | None = None,
    ) -> Report:
        """Learn whatever may be learned of some messages, leaving out the bot's `names`.

        Live messages need learning to be on, and push the oldest out of a full channel. An `archive` is
        taught deliberately: it needs no switch, and stops with `LimitReachedError` at the limit.
        A `report` of your own is kept up to date as it goes. A `pool` of processes speeds a long archive up.
        """
        report = report or Report()
        await learner.learn(self.entry, messages, Terms(names, archive), self._services.remover, report, pool)
        if archive:
            await self.entry.connection.saved()
        if report.learned and self.settings.expire:
            retention = self._services.retention
            await (retention.watch if archive else retention.watch_once)(self.entry)
        return report

    async def revise(self, message: Message, names: Sequence[str] = ()) -> bool:
        """Apply an edit, and say whether the new text was learned. The old text goes in any case."""
        return await editing.revise(self.entry, message, Terms(names, archive=False), self._services.remover)

    async def expect_foreign(self) -> None:
        """Note that what is about to be learned may have been posted in another channel."""
        await self.entry.expect_foreign(self._services.clock.time())

    async def delete(self, ids: Sequence[str]) -> None:
        await self._services.erasure.delete(self.channel, ids)

    async def erase(self, selection: Selection, at: datetime | None = None, by: str = "") -> int:
        return (await self._services.erasure.erase([self.channel], selection, at=at, by=by)).messages

    async def wipe(self, at: datetime | None = None, by: str = "") -> int:
        return await self._services.erasure.wipe(self.channel, at, by)

    # Changing its rules, or with `server` those that it shares with its server's other channels.

    async def set_learning(self, on: bool, at: datetime | None = None) -> None:
        """Turn learning on, or turn it off and wait until that is on the disk."""
        begins = on and not (await self.entry.read()).learning
        since = {"since": self._services.clock.timestamp(at)} if begins else {}
        await self.entry.amend({"learning": "on" if on else "off", **since})
        if not on:
            await self.entry.connection.synced()

    async def set(self, name: str, value: str, by: str = "", *, server: bool = False) -> None:
        """Change a setting. A lower `keep` or `expire` is carried out before this returns."""
        stored = self.settings.stored_form(name, value)
        # A return to the default is noted, so that a restore can tell it from a setting that was never made.
        change = {f"set:{name}": stored, f"unset:{name}": "" if stored is None else None}
        if name not in ("keep", "expire"):
            return await self._amend(change, server)
        await self.entry.create()
        entries = await self._services.directory.of_server(self.channel) if server else [self.entry]
        async with self._services.retention.changing_limits(entries, by):
            return await self._amend(change, server)

    async def block(self, *words: str, server: bool = False) -> None:
        """Block words, each in its `listed_form`, and wait until that is on the disk."""
        _check_room(self.blocked.words | set(words))
        await self._amend({f"block:{word}": "" for word in words}, server)
        await self.entry.connection.synced()

    async def unblock(self, *words: str, server: bool = False) -> None:
        await self._amend({f"block:{word}": None for word in words}, server)

    async def ignore(self, *users: User, server: bool = False) -> None:
        """Ignore people, and wait until that is on the disk."""
        _check_room(self.ignored.keys() | {user.id for user in users})
        await self._amend({f"ignore:{user.id}": str(user) for user in users}, server)
        await self.entry.connection.synced()

    async def unignore(self, *users: User, server: bool = False) -> None:
        await self._amend({f"ignore:{user.id}": None for user in users}, server)

    async def _amend(self, changes: Changes, server: bool) -> None:
        directory = self._services.directory
        await (directory.amend_server(self.entry, changes) if server else self.entry.amend(changes))


def _check_room(entries: Iterable[str]) -> None:
    if len(list(entries)) > LONGEST_LIST:
        raise BacktalkError(f"That list is full: it holds up to {LONGEST_LIST:,} entries.")
