"""Learning messages, live or from an archive. It is safe to repeat, and safe beside other writers."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from backtalk.chain import timeline
from backtalk.chain.chain import (
    LEARNING_BYTES,
    UNLEARNING_BYTES,
    OverLimitError,
    StaleError,
    Stored,
    UnwantedError,
    batches,
)
from backtalk.chain.record import Record
from backtalk.errors import BacktalkError, ChannelFullError
from backtalk.events import Message
from backtalk.store.admission import Admission, Admitted, Skip
from backtalk.store.editing import revise

if TYPE_CHECKING:
    from backtalk.store.room import Room

SENDING_SECONDS = 0.001
"""Long enough for a write to leave this process, which then gets on with the next."""


@dataclass
class Report:
    learned: int = 0
    skipped: Counter[str] = field(default_factory=Counter)


class LimitReachedError(ChannelFullError):
    """An archive did not fit. The report covers what came before the limit."""

    def __init__(self, room: Room, report: Report) -> None:
        limit = "its keep setting" if room.settings.keep == room.capacity else "BACKTALK_MAX_MESSAGES"
        super().__init__(f"The channel is full: {limit} allows {room.capacity:,} messages.")
        self.report = report


async def learn(
    room: Room, messages: Iterable[Message], report: Report, *, archive: bool, names: Sequence[str]
) -> None:
    wiped = room.wiped  # As the caller last saw it: an archive that was begun before a wipe ends there.
    if archive or not room.learning:
        await room.refresh()
    if not room.id and (archive or room.learning):
        await room.amend()
    # A live batch may have to push out as much as it brings, so it is as small as an unlearning one.
    cut = batches(messages, LEARNING_BYTES if archive else UNLEARNING_BYTES, _bytes_of)
    lessons = (_Lesson(room, batch, names, archive, wiped, report) for batch in cut)
    lesson, following = next(lessons, None), next(lessons, None)
    if lesson:
        lesson.prepare()
    while lesson and following:  # The server stores one batch while Python prepares the next.
        await lesson.vouch()
        storing = asyncio.create_task(lesson.store())
        try:
            await asyncio.wait([storing], timeout=SENDING_SECONDS)
            following.prepare(first=lesson.next_number)
            lesson, following = following, next(lessons, None)
        finally:
            await storing
    if lesson:
        await lesson.store()
    if archive and room.settings.expire:
        await room.store.chores.trim_soon(room)


def _bytes_of(message: Message) -> int:
    text = message.text
    return len(text) if text.isascii() else 3 * len(text)


@dataclass
class _Lesson:
    """A batch of messages on its way into the chain, as one write."""

    room: Room
    messages: Sequence[Message]
    names: Sequence[str]
    archive: bool
    wiped: float
    report: Report

    def prepare(self, first: int | None = None) -> None:
        """Judge the messages by the room's rules, and work out the write."""
        room = self.room
        self._admission = Admission(room, self.names, archive=self.archive)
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
        self._batch = list(unique.values())
        first = room.chain.next_number if first is None else first
        self._request = room.chain.prepare(self._admission.addition(self._batch), first=first)
        self.next_number = first + len(self._batch)

    async def vouch(self) -> None:
        while not await self._admission.vouch(self._batch):
            self.prepare()

    async def store(self) -> None:
        while True:
            await self.vouch()
            try:
                await self._check_still_wanted()
                return await self._write()
            except StaleError:
                await self.room.refresh()
                self.prepare()

    async def _check_still_wanted(self) -> None:
        room = self.room
        if self.archive and room.wiped != self.wiped:
            raise BacktalkError("The channel was wiped meanwhile.")
        if not self._batch and room.learning:
            await room.refresh()  # No write will tell us if the rules that refused these have changed.
            if room.revision != self._admission.revision:
                raise StaleError

    async def _write(self) -> None:
        room, leaving, overflowing = self.room, list[Stored](), False
        while self._batch:
            try:
                await room.chain.send(self._request)
                break
            except UnwantedError as refusal:
                leaving = []
                await self._drop_refused(refusal)
            except OverLimitError as full:
                if overflowing := self.archive:
                    del self._batch[max(room.capacity - full.size, 0) :]
                else:
                    leaving = await self._make_room(full.size)
            self._request = room.chain.prepare(self._admission.addition(self._batch), leaving)
        self.report.learned += len(self._batch)
        if self._reasons:
            self.report.skipped.update(map(str, self._reasons))
        if leaving:
            await room.store.chores.scrub_routinely()
        if overflowing:
            raise LimitReachedError(room, self.report)

    async def _drop_refused(self, refusal: UnwantedError) -> None:
        reasons = dict.fromkeys(refusal.erased, Skip.ERASED)
        for place, known in refusal.known.items():
            message, record = self._batch[place]
            if record.edited > known.version and await revise(self.room, message, self.names, archive=True):
                self.report.learned += 1
            elif place not in reasons:
                reasons[place] = _repeat_or_conflict(record, known)
        self._reasons += reasons.values()
        settled = reasons.keys() | refusal.known.keys()
        self._batch = [admitted for place, admitted in enumerate(self._batch) if place not in settled]

    async def _make_room(self, size: int) -> list[Stored]:
        """The oldest messages, which must go for the batch to fit."""
        room = self.room
        # The operator's limit never erases what a channel already held; it only stops it growing.
        fitting = [] if size > room.store.config.max_messages else self._batch[-room.capacity :]
        self._reasons += [Skip.FULL] * (len(self._batch) - len(fitting))
        self._batch = fitting
        surplus = min(size + len(fitting) - room.capacity, len(fitting))
        return await room.chain.fetch(await timeline.oldest(room.chain, surplus))


def _repeat_or_conflict(record: Record, known: Record) -> Skip:
    return Skip.KNOWN if record.words == known.words else Skip.CONFLICT
