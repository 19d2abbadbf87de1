"""Changing a chain: each write is atomic, and short enough that it never holds the server for long."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from secrets import randbits
from typing import Any

from backtalk.chain import indexes, scripts
from backtalk.chain.backlog import Backlog
from backtalk.chain.indexes import NUMBER
from backtalk.chain.marks import THREAD
from backtalk.chain.names import digests_of
from backtalk.chain.record import Record, Stored, weight_of
from backtalk.errors import ChannelFullError
from backtalk.pacing import paced
from backtalk.redis.connection import Connection
from backtalk.redis.keys import RoomKeys
from backtalk.redis.scripts import Script

# The most work for one command, so that none holds the server for long.
SMALL_WRITE = 1_000  # In weight, for one that unlearns.
PLAIN_WRITE = 3_000  # For one that enters words and pairs as well.
BULK_WRITE = 60_000  # For one that leaves them in the backlog.


@dataclass
class Addition:
    """Records to learn, and the terms on which they were admitted."""

    records: Sequence[Record]
    revision: str
    limit: int
    names: Mapping[str, str] = field(default_factory=dict)
    replaces: str | None = None
    """The id of a message that is being edited."""
    bulk: bool = False
    """Leave their words and pairs in the backlog, which the writer must then catch up."""


class StaleError(Exception):
    """The settings or the messages that a write was based on have changed."""


@dataclass
class UnwantedError(Exception):
    """Some records are already known, or were erased. Each is given by its place in the addition."""

    known: dict[int, Record]
    erased: list[int]


@dataclass
class OverLimitError(Exception):
    size: int


class Writer:
    """The half of a `Chain` that changes it."""

    def __init__(self, connection: Connection, room_id: str, next_number: int = 0) -> None:
        self.connection = connection
        self.room_id = room_id
        self.keys = RoomKeys.of(room_id)
        self.next_number = next_number  # A guess: the server corrects for other writers, at some cost.

    @property
    def backlog(self) -> Backlog:
        return Backlog(self.connection, self.keys)

    async def run(self, script: Script, request: object) -> Any:
        return await self.connection.run(script, self.keys, request)

    async def write(
        self,
        new: Addition | None = None,
        old: Sequence[Stored] = (),
        marks: Mapping[str, float] | None = None,
        now: float = 0,
    ) -> None:
        """Unlearn `old`, learn `new` and leave `marks` that are dated `now`, all at once or not at all.

        Only the index of a long message's words and pairs changes in steps: before, for one that is
        unlearned, and after, for one that is learned. If those are cut short, no message is lost.
        """
        unlearned = await self._unlearning(sorted(old)) if old else None
        learned, is_long = None, False
        if new and new.records:
            is_long = not new.bulk and weight_of(b"".join([one.words for one in new.records])) > PLAIN_WRITE
            learned = _arriving(replace(new, bulk=True) if is_long else new, self.next_number)
        await self._write({"old": unlearned, "new": learned, "marks": marks or None, "now": int(now * 1000)})
        if is_long:
            await self.backlog.catch_up()

    async def upcoming(self) -> int:
        """The number that the next message will have. An edited message gets a new one."""
        return int(float(await self.connection.call("HGET", self.keys.room, "next") or 0))

    async def leaving(self) -> set[int]:
        """The messages whose unlearning has begun, so that their words and pairs may not lead to them."""
        return set(indexes.numbers_in(b"".join(await self.connection.call("SMEMBERS", self.keys.leaving))))

    async def _unlearning(self, old: Sequence[Stored]) -> dict[str, object]:
        """The request that unlearns some messages. If they are too long, their words are unindexed first."""
        numbers, records = zip(*old, strict=True)
        named = {"numbers": list(map(NUMBER.pack, numbers)), "records": list(map(Record.pack, records))}
        spoken = indexes.text_entries(numbers, [record.words for record in records])
        if sum([len(names) for names, _ in spoken.values()]) > indexes.BAGS_AT_ONCE:
            for step in indexes.in_steps(spoken):
                await self._write({"old": named | {"entries": step, "stays": True}, "new": None})
            spoken = {}
        return {**named, "entries": indexes.origin_entries(numbers, records) | spoken}

    async def _write(self, request: Mapping[str, object]) -> None:
        script = scripts.LEARN if request["new"] else scripts.UNLEARN
        match await self.run(script, {"digests": {}, **request}):
            case [b"behind"]:
                await self.backlog.catch_up()
                await self._write(request)
            case [b"undigested", labels]:
                digests = {label: digests_of(label.decode()) async for label in paced(labels)}
                await self._write({**request, "digests": digests})
            case [b"written", next_number]:
                self.next_number = next_number
                self.connection.full &= not request["new"]
            case [b"refused", known, erased]:
                raise UnwantedError({place: Record.unpack(packed) for place, _, packed in known}, erased)
            case [b"full", size]:
                raise OverLimitError(size)
            case [b"spent"]:
                raise ChannelFullError("This channel has used its 4 billion message numbers: wipe it first.")
            case _:
                raise StaleError


def _arriving(new: Addition, first: int) -> dict[str, object]:
    records, entries = new.records, indexes.origin_entries if new.bulk else indexes.entries
    return {
        "records": list(map(Record.pack, records)),
        "ids": [record.id for record in records],
        "threads": [THREAD + one.thread for one in records] if any(one.thread for one in records) else [],
        "times": [record.time for record in records],
        "versions": [record.version for record in records],
        "names": [text for named in new.names.items() for text in named],
        "entries": entries(range(first, first + len(records)), records),
        "first": first,
        "revision": new.revision,
        "limit": new.limit,
        "replaces": new.replaces,
        "stamp": str(randbits(60)) if new.bulk else None,
    }
