"""A batch of messages on its way into the chain, as one write."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from backtalk.chain import timeline
from backtalk.chain.chain import OverLimitError, StaleError, Stored, UnwantedError
from backtalk.chain.record import Record
from backtalk.errors import BacktalkError, ChannelFullError
from backtalk.events import Message
from backtalk.learning.admission import Admission, Admitted, Intake, Skip
from backtalk.learning.editing import revise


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


@dataclass
class Batch:
    intake: Intake
    messages: Sequence[Message]
    wiped: float
    """When the channel had last been wiped, as the learning began."""
    report: Report

    def prepare(self, first: int | None = None) -> None:
        """Judge the messages by the room's rules, and work out the write."""
        book = self.intake.book
        self._admission = Admission(self.intake)
        self._reasons: list[Skip] = []
        unique: dict[str, Admitted] = {}
        for message in self.messages:
            verdict = self._admission.judge(message)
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
        first = book.chain.next_number if first is None else first
        self._request = book.chain.prepare(self._admission.addition(self._admitted), first=first)
        self.next_number = first + len(self._admitted)

    async def vouch(self) -> None:
        while not await self._admission.vouch(self._admitted):
            self.prepare()

    async def store(self) -> None:
        while True:
            await self.vouch()
            try:
                await self._check_still_wanted()
                return await self._write()
            except StaleError:
                await self.intake.book.read()
                self.prepare()

    async def _check_still_wanted(self) -> None:
        book = self.intake.book
        if self.intake.archive and book.rules.wiped != self.wiped:
            raise BacktalkError("The channel was wiped meanwhile.")
        # With nothing to write, no write will tell us if the rules that refused these have changed.
        if (
            not self._admitted
            and book.rules.learning
            and (await book.read()).revision != self._admission.revision
        ):
            raise StaleError

    async def _write(self) -> None:
        intake, book, leaving, overflowing = self.intake, self.intake.book, list[Stored](), False
        while self._admitted:
            try:
                await book.chain.send(self._request)
                break
            except UnwantedError as refusal:
                leaving = []
                await self._drop_refused(refusal)
            except OverLimitError as full:
                if overflowing := intake.archive:
                    del self._admitted[max(intake.capacity - full.size, 0) :]
                else:
                    leaving = await self._make_room(full.size)
            self._request = book.chain.prepare(self._admission.addition(self._admitted), leaving)
        self.report.learned += len(self._admitted)
        if self._reasons:
            self.report.skipped.update(map(str, self._reasons))
        if leaving:
            await intake.scrubber.routinely()
        if overflowing:
            await book.connection.saved()
            raise LimitReachedError(intake, self.report)

    async def _drop_refused(self, refusal: UnwantedError) -> None:
        reasons = dict.fromkeys(refusal.erased, Skip.ERASED)
        for place, known in refusal.known.items():
            message, record = self._admitted[place]
            if record.edited > known.version and await revise(replace(self.intake, archive=True), message):
                self.report.learned += 1
            elif place not in reasons:
                reasons[place] = _repeat_or_conflict(record, known)
        self._reasons += reasons.values()
        settled = reasons.keys() | refusal.known.keys()
        self._admitted = [admitted for place, admitted in enumerate(self._admitted) if place not in settled]

    async def _make_room(self, size: int) -> list[Stored]:
        """The oldest messages, which must go for the batch to fit."""
        intake, book = self.intake, self.intake.book
        # The operator's limit never erases what a channel already held; it only stops it growing.
        fitting = [] if size > intake.max_messages else self._admitted[-intake.capacity :]
        self._reasons += [Skip.FULL] * (len(self._admitted) - len(fitting))
        self._admitted = fitting
        surplus = min(size + len(fitting) - intake.capacity, len(fitting))
        return await book.chain.fetch(await timeline.oldest(book.chain, surplus))


def _repeat_or_conflict(record: Record, known: Record) -> Skip:
    return Skip.KNOWN if record.words == known.words else Skip.CONFLICT
