"""Learning, editing and deleting messages. Each is safe to repeat, and safe beside other writers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from backtalk.chain import timeline
from backtalk.chain.chain import (
    LEARNING_BYTES,
    Addition,
    OverLimitError,
    RefusedError,
    StaleError,
    Stored,
    slices,
)
from backtalk.chain.record import Record, milliseconds, moment
from backtalk.errors import BacktalkError, ChannelFullError, StoreFullError
from backtalk.events import Message
from backtalk.store.admission import Admission, Skip
from backtalk.text.cleaning import printable

if TYPE_CHECKING:
    from backtalk.store.room import Room

LONGEST_NAME = 100
ROLLING_BYTES = 4_000
"""A live batch may have to push out as much as it brings, so it is as small as an unlearning one."""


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


async def learn(room: Room, messages: Sequence[Message], *, archive: bool, names: Sequence[str]) -> Report:
    wiped = room.wiped  # As the caller last saw it: an archive that was begun before a wipe ends there.
    if archive or not room.learning:
        await room.refresh()
    if not room.id and (archive or room.learning):
        await room.amend()
    report = Report()
    while messages:
        if archive and room.wiped != wiped:
            raise BacktalkError("The channel was wiped meanwhile.")
        messages = await _Lesson(room, Admission(room, names, archive=archive), report).teach(messages)
    if archive and room.settings.expire:
        await room.store.chores.trim_soon(room)
    return report


@dataclass
class _Lesson:
    """One pass over some messages, under one revision of the room's rules."""

    room: Room
    admission: Admission
    report: Report

    async def teach(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Learn the messages, and return those that need another pass."""
        admitted: dict[str, tuple[Message, Record]] = {}
        repeated, refused = [], Counter[str]()
        for message, verdict in zip(messages, await self.admission.judge(messages), strict=True):
            if type(verdict) is not Record:
                refused[str(verdict)] += 1
            elif message.id in admitted:
                repeated.append(message)
            else:
                admitted[message.id] = (message, verdict)
        queue = list(admitted.values())
        if not queue and self.room.learning:
            await self.room.refresh()  # No write will tell us if the rules that refused these have changed.
            if self.room.revision != self.admission.revision:
                return messages
        self.report.skipped += refused
        for part in slices(
            [record for _, record in queue], LEARNING_BYTES if self.archive else ROLLING_BYTES
        ):
            try:
                await self._write(queue[part])
            except StaleError:
                await self.room.refresh()
                return [
                    message for message, _ in queue[part.start :] if message.id not in self._done
                ] + repeated
        return repeated

    def __post_init__(self) -> None:
        self.archive = self.admission.archive
        self._done: set[str] = set()

    async def _write(self, batch: list[tuple[Message, Record]]) -> None:
        room, leaving, overflowing = self.room, list[Stored](), False
        while batch:
            try:
                await room.chain.write(_addition(self.admission, batch), leaving)
            except RefusedError as refusal:
                batch, leaving = await self._without_refused(batch, refusal), []
            except OverLimitError as full:
                if self.archive:
                    batch, overflowing = batch[: max(room.capacity - full.size, 0)], True
                else:
                    batch, leaving = await self._make_room(batch, full.size)
            else:
                self.report.learned += len(batch)
                break
        if leaving:
            await room.store.chores.scrub_routinely()
        if overflowing:
            raise LimitReachedError(room, self.report)

    async def _without_refused(
        self, batch: list[tuple[Message, Record]], refusal: RefusedError
    ) -> list[tuple[Message, Record]]:
        reasons = dict.fromkeys(refusal.erased, Skip.ERASED)
        for place, known in refusal.known.items():
            message, record = batch[place]
            if record.edited > known.version and await revise(self.room, message, self.admission.names, True):
                self.report.learned += 1
            elif place not in reasons:
                reasons[place] = Skip.KNOWN if record.words == known.words else Skip.CONFLICT
        self.report.skipped.update(map(str, reasons.values()))
        settled = reasons.keys() | refusal.known.keys()
        self._done.update(batch[place][0].id for place in settled)
        return [taught for place, taught in enumerate(batch) if place not in settled]

    async def _make_room(
        self, batch: list[tuple[Message, Record]], size: int
    ) -> tuple[list[tuple[Message, Record]], list[Stored]]:
        room = self.room
        # The operator's limit never erases what a channel already held; it only stops it growing.
        fitting = [] if size > room.store.config.max_messages else batch[-room.capacity :]
        if len(fitting) < len(batch):
            self.report.skipped[str(Skip.FULL)] += len(batch) - len(fitting)
        surplus = min(size + len(fitting) - room.capacity, len(fitting))
        return fitting, await room.chain.fetch(await timeline.oldest(room.chain, surplus))


async def revise(room: Room, message: Message, names: Sequence[str] = (), archive: bool = False) -> bool:
    """Replace a message with its edited form, and say whether the new text was learned.

    The old text goes even if the new may not be learned, and a mark keeps it from coming back.
    """
    version = milliseconds(message.edited) if message.edited else 0
    await room.refresh()
    while room.id or room.learning:
        if not room.id:
            await room.amend()
        stored = (await room.chain.find([message.id])).get(message.id)
        admission = Admission(room, names, archive=archive or (stored is not None and room.learning))
        if stored:
            known = stored.record
            if (
                known.id != message.id
                or known.author not in ("", message.author.id)
                or version < known.version
            ):
                return False
            edit_ids = tuple(dict.fromkeys(known.edit_ids + message.edit_ids))
            if admission.learnable(message) == known.text and (
                edit_ids == known.edit_ids or not room.learning
            ):
                return False
            message = message.model_copy(update={"time": moment(known.time), "edit_ids": edit_ids})
        [verdict] = await admission.judge([message])
        batch = [(message, verdict)] if type(verdict) is Record and message.time else []
        old, marks = [stored] if stored else [], {message.id: version}
        try:
            try:
                await room.chain.write(_addition(admission, batch, replaces=message.id), old, marks)
            except (RefusedError, OverLimitError, StoreFullError):
                batch = []
                await room.chain.write(None, old, marks)
        except StaleError:
            await room.refresh()
            continue
        if stored:
            await room.store.chores.scrub_routinely()
        return bool(batch)
    return False


def _addition(
    admission: Admission, batch: Sequence[tuple[Message, Record]], replaces: str | None = None
) -> Addition:
    names = {message.author.id: message.author.name for message, _ in batch}
    return Addition(
        [record for _, record in batch],
        admission.revision,
        admission.room.capacity,
        {id: printable(name[:LONGEST_NAME]) for id, name in names.items() if id and name and name != id},
        replaces,
    )
