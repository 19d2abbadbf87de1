"""A batch of messages on its way into the chain, as one write."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import inf

from backtalk.chain import timeline
from backtalk.chain.chain import OVERHEAD, PLAIN_WRITE, OverLimitError, StaleError, Stored, UnwantedError
from backtalk.chain.record import Record
from backtalk.errors import BacktalkError, ChannelFullError
from backtalk.events import Message
from backtalk.learning.admission import Admission, Admitted, Intake, Skip
from backtalk.learning.editing import revise
from backtalk.learning.indexing import Indexer
from backtalk.privacy.unlearning import in_small_writes, unlearn

BETWEEN_PAUSES = 1_000
"""The weight that is judged before other tasks get a turn, such as the one that stores the previous batch."""


@dataclass
class Report:
    learned: int = 0
    skipped: Counter[str] = field(default_factory=Counter)


class LimitReachedError(ChannelFullError):
    """An archive did not fit. The report covers what came before the limit."""

    def __init__(self, intake: Intake, report: Report) -> None:
        limit = (
            "BACKTALK_MAX_MESSAGES"
            if intake.capacity < intake.book.rules.settings.keep
            else "its keep setting"
        )
        super().__init__(f"The channel is full: {limit} allows {intake.capacity:,} messages.")
        self.report = report


class Batch:
    def __init__(self, intake: Intake, wiped: float, report: Report) -> None:
        self.intake = intake
        self.wiped = wiped
        """When the channel had last been wiped, as the learning began."""
        self.report = report
        self._empty()

    async def fill(self, messages: Iterable[Message], limit: float = inf) -> bool:
        """Judge messages by the room's rules. True if it stopped because they weigh as much as `limit`."""
        pause = BETWEEN_PAUSES
        for message in messages:
            self._add(message)
            if self._weight >= limit:
                return True
            if self._weight >= pause:
                pause = self._weight + BETWEEN_PAUSES
                await asyncio.sleep(0)
        return False

    async def store(self, indexer: Indexer | None = None) -> None:
        """With an `indexer`, a large batch leaves it the words and pairs."""
        indexer = indexer if self._weight > PLAIN_WRITE else None
        while self._messages:
            try:
                if await self._admission.vouch():
                    await self._check_still_wanted()
                    await self._write(indexer)
                    return
            except StaleError:
                await self.intake.book.read()
            messages = self._messages
            self._empty()
            await self.fill(messages)

    def _empty(self) -> None:
        self._admission = Admission(self.intake)
        self._messages: list[Message] = []
        self._by_id: dict[str, Admitted] = {}
        self._reasons: list[Skip] = []
        self._weight = 0

    def _add(self, message: Message) -> None:
        self._messages.append(message)
        verdict = self._admission.judge(message)
        if isinstance(verdict, Skip):
            self._reasons.append(verdict)
            self._weight += OVERHEAD + len(message.text) // 8
            return
        self._weight += OVERHEAD + verdict.weight
        _, twin = self._by_id.setdefault(message.id, (message, verdict))
        if twin is not verdict:
            self._reasons.append(_repeat_or_conflict(verdict, twin))
            if verdict.edited > twin.version:
                self._by_id[message.id] = (message, verdict)

    async def _check_still_wanted(self) -> None:
        book = self.intake.book
        if self.intake.archive and book.rules.wiped != self.wiped:
            raise BacktalkError("The channel was wiped meanwhile.")
        # With nothing to write, no write will tell us if the rules that refused these have changed.
        if (
            not self._by_id
            and book.rules.learning
            and (await book.read()).revision != self._admission.revision
        ):
            raise StaleError

    async def _write(self, indexer: Indexer | None) -> None:
        intake, book, leaving, overflowing = self.intake, self.intake.book, list[Stored](), False
        admitted = list(self._by_id.values())
        if indexer and admitted:
            await indexer.expect(book.chain, self._weight - OVERHEAD * len(self._messages))
        while admitted:
            try:
                await book.chain.write(self._admission.addition(admitted, bulk=bool(indexer)), leaving)
                break
            except UnwantedError as refusal:
                admitted, leaving = await self._without_refused(admitted, refusal), []
            except OverLimitError as full:
                if overflowing := intake.archive:
                    del admitted[max(intake.capacity - full.size, 0) :]
                else:
                    admitted, leaving = await self._make_room(admitted, full.size)
        self.report.learned += len(admitted)
        if self._reasons:
            self.report.skipped.update(map(str, self._reasons))
        if leaving:
            await intake.scrubber.routinely()
        if overflowing:
            await book.connection.saved()
            raise LimitReachedError(intake, self.report)

    async def _without_refused(self, admitted: list[Admitted], refusal: UnwantedError) -> list[Admitted]:
        reasons = dict.fromkeys(refusal.erased, Skip.ERASED)
        for place, known in refusal.known.items():
            message, record = admitted[place]
            if record.edited > known.version and await revise(replace(self.intake, archive=True), message):
                self.report.learned += 1
            elif place not in reasons:
                reasons[place] = _repeat_or_conflict(record, known)
        self._reasons += reasons.values()
        settled = reasons.keys() | refusal.known.keys()
        return [one for place, one in enumerate(admitted) if place not in settled]

    async def _make_room(self, admitted: list[Admitted], size: int) -> tuple[list[Admitted], list[Stored]]:
        """What can be learned, and the oldest messages, which must go for it to fit."""
        intake, book = self.intake, self.intake.book
        # The operator's limit never erases what a channel already held; it only stops it growing.
        fitting = [] if size > intake.max_messages else admitted[-intake.capacity :]
        self._reasons += [Skip.FULL] * (len(admitted) - len(fitting))
        surplus = min(size + len(fitting) - intake.capacity, len(fitting))
        oldest = await book.chain.fetch(await timeline.oldest(book.chain, surplus))
        *ahead, leaving = in_small_writes(oldest) or [[]]
        for some in ahead:  # They may be far longer than those that push them out.
            await unlearn(book.chain, some)
        return fitting, leaving


def _repeat_or_conflict(record: Record, known: Record) -> Skip:
    return Skip.KNOWN if record.words == known.words else Skip.CONFLICT
