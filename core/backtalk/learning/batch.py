"""A batch of messages on its way into the chain, as one write."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from backtalk.chain import timeline
from backtalk.chain.chain import OVERHEAD
from backtalk.chain.record import Record, Stored
from backtalk.chain.writing import Addition, OverLimitError, StaleError, UnwantedError
from backtalk.errors import BacktalkError, ChannelFullError
from backtalk.events import Message
from backtalk.learning.admission import Admission, Admitted, Terms
from backtalk.learning.editing import revise
from backtalk.learning.indexing import Indexer
from backtalk.learning.sieve import Sifted, Skip
from backtalk.privacy.removal import UNNEEDED, Remover, in_small_writes
from backtalk.rules.entry import RoomEntry
from backtalk.rules.rules import Rules

BETWEEN_PAUSES = 3_000
"""Characters that are judged before other tasks get a turn, such as the one that stores the last batch."""


@dataclass
class Report:
    """How many messages were learned, and how many were skipped for each reason."""

    learned: int = 0
    skipped: Counter[str] = field(default_factory=Counter)


class LimitReachedError(ChannelFullError):
    """An archive did not fit. The report covers what came before the limit."""

    def __init__(self, rules: Rules, report: Report) -> None:
        limit = "BACKTALK_MAX_MESSAGES" if rules.capacity < rules.settings.keep else "its keep setting"
        super().__init__(f"The channel is full: {limit} allows {rules.capacity:,} messages.")
        self.report = report


@dataclass
class Batch:
    entry: RoomEntry
    messages: Sequence[Message]
    terms: Terms
    remover: Remover
    wiped: float
    """When the channel had last been wiped, as the learning began."""
    report: Report
    indexer: Indexer | None
    """If there is one, it enters the words and pairs of many large batches together."""

    async def prepare(self, pool: Executor | None = None) -> None:
        """Judge the messages. That need not wait for an earlier batch to be stored."""
        while True:
            self._admission = Admission(self.entry, self.terms, self.remover.clock.time())
            await self._judge(await self._admission.sieve.sift_in(pool, self.messages) if pool else ())
            if await self._admission.check_consent():
                break
        records = [record for _, record in self._admitted]
        self._bulk = self.indexer is not None and await self.indexer.defers(self.entry.chain, records)

    async def store(self) -> None:
        """Write the admitted messages, judging them again if the rules have changed since `prepare`."""
        while True:
            try:
                await self._check_still_wanted()
                return await self._write()
            except StaleError:
                await self.entry.read()
                await self.prepare()

    async def _judge(self, ready: Sequence[Sifted]) -> None:
        self._reasons: list[Skip] = []
        unique: dict[str, Admitted] = {}
        pause = BETWEEN_PAUSES
        for message, sifted in zip_longest(self.messages, ready):
            if pause <= 0:
                pause = BETWEEN_PAUSES
                await asyncio.sleep(0)
            pause -= OVERHEAD if sifted else OVERHEAD + len(message.text)
            verdict = self._admission.judge(message, sifted)
            if isinstance(verdict, Skip):
                self._reasons.append(verdict)
            elif message.id not in unique:
                unique[message.id] = (message, verdict)
            else:
                twin = unique[message.id][1]
                self._reasons.append(_repeat_or_conflict(verdict, twin))
                if verdict.edited > twin.version:
                    unique[message.id] = (message, verdict)
        self._admitted = list(unique.values())

    async def _check_still_wanted(self) -> None:
        entry = self.entry
        if self.terms.archive and entry.rules.wiped != self.wiped:
            raise BacktalkError("The channel was wiped meanwhile.")
        # With nothing to write, no write will tell us if the rules that refused these have changed.
        if (
            not self._admitted
            and entry.rules.learning
            and (await entry.read()).revision != self._admission.revision
        ):
            raise StaleError

    async def _write(self) -> None:
        entry, ousted, overflowing = self.entry, list[Stored](), False
        admitted = self._admitted
        while admitted:
            try:
                await self.remover.remove(
                    entry.chain, UNNEEDED, ousted, replacement=await self._addition(admitted)
                )
                break
            except UnwantedError as refusal:
                admitted, ousted = await self._without_refused(admitted, refusal), []
            except OverLimitError as full:
                if overflowing := self.terms.archive:
                    del admitted[max(entry.rules.capacity - full.size, 0) :]
                else:
                    admitted, ousted = await self._make_space(admitted, full.size)
        self.report.learned += len(admitted)
        if self._reasons:
            self.report.skipped.update(map(str, self._reasons))
        if overflowing:
            await entry.connection.saved()
            raise LimitReachedError(entry.rules, self.report)

    async def _addition(self, admitted: Sequence[Admitted]) -> Addition:
        """The write for some messages. An archive renames only authors who have no later message here."""
        chain, addition = self.entry.chain, self._admission.addition(admitted, bulk=self._bulk)
        if not (self.terms.archive and (names := addition.names)):
            return addition
        stored = await chain.connection.call("HMGET", chain.keys.names, *names)
        renamed = {id for id, name in zip(names, stored, strict=True) if name and name.decode() != names[id]}
        times = sorted(
            (record.author, record.time) for record in addition.records if record.author in renamed
        )
        outdated = await timeline.who_wrote_after(chain, dict(times))
        return replace(addition, names={id: name for id, name in names.items() if id not in outdated})

    async def _without_refused(self, admitted: list[Admitted], refusal: UnwantedError) -> list[Admitted]:
        """The messages that are neither erased nor known. A known one is revised if this is a later edit."""
        reasons = dict.fromkeys(refusal.erased, Skip.ERASED)
        deliberate = self.terms._replace(archive=True)
        for place, known in refusal.known.items():
            message, record = admitted[place]
            if record.edited > known.version and await revise(self.entry, message, deliberate, self.remover):
                self.report.learned += 1
            elif place not in reasons:
                reasons[place] = _repeat_or_conflict(record, known)
        self._reasons += reasons.values()
        settled = reasons.keys() | refusal.known.keys()
        return [one for place, one in enumerate(admitted) if place not in settled]

    async def _make_space(self, admitted: list[Admitted], size: int) -> tuple[list[Admitted], list[Stored]]:
        """What can be learned, and the oldest messages, which must go for it to fit."""
        chain, rules = self.entry.chain, self.entry.rules
        # The operator's limit never erases what a channel already held; it only stops it growing.
        fitting = [] if size > rules.most_messages else admitted[-rules.capacity :]
        self._reasons += [Skip.FULL] * (len(admitted) - len(fitting))
        surplus = min(size + len(fitting) - rules.capacity, len(fitting))
        oldest = await chain.fetch(await timeline.oldest(chain, surplus))
        *ahead, ousted = in_small_writes(oldest) or [[]]
        for some in ahead:  # They may be far longer than those that push them out.
            await self.remover.remove(chain, UNNEEDED, some)
        return fitting, ousted


def _repeat_or_conflict(record: Record, known: Record) -> Skip:
    return Skip.KNOWN if record.words == known.words else Skip.CONFLICT
