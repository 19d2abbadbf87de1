"""Taking messages out of a chain, in slices, and leaving marks so that they stay out."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping, Sequence
from functools import cached_property
from math import inf
from time import time
from typing import TYPE_CHECKING

from backtalk.chain import contents, timeline
from backtalk.chain.chain import FOREVER, UNLEARNING_BYTES, Chain, StaleError, Stored, batches
from backtalk.chain.indexes import numbers_in
from backtalk.chain.record import Record
from backtalk.events import Frozen
from backtalk.settings import Settings
from backtalk.store.consent import digest
from backtalk.text.wordlist import WordList

if TYPE_CHECKING:
    from backtalk.store.room import Room

ROLL_OFF_COUNT = 5_000
BAGS_AT_ONCE = 500


class Selection(Frozen):
    """The messages of an author, of a thread, with a word (in its plain form), or since a time."""

    author: str = ""
    thread: str = ""
    word: str = ""
    since: float | None = None

    def __str__(self) -> str:
        """Its kind alone, never the word: this is logged."""
        return (
            f"by {'author' if self.author else 'thread' if self.thread else 'word' if self.word else 'time'}"
        )

    async def count(self, chain: Chain) -> int:
        if not self.word:
            return len(await self._suspects(chain))
        return sum([len(some) async for some in self.messages(chain)])

    async def messages(self, chain: Chain) -> AsyncIterator[list[Stored]]:
        async for some in chain.stream(await self._suspects(chain)):
            yield [stored for stored in some if self._matches(stored.record)]

    async def _suspects(self, chain: Chain) -> Sequence[int]:
        if self.author or self.thread:
            return await chain.numbers(
                "authors" if self.author else "threads", (self.author or self.thread).encode()
            )
        if self.since is not None:
            return await timeline.between(chain, since=self.since * 1000)
        # The word may be part of a longer one, as in foo's or foo/bar.
        words = await contents.words_containing(chain, max(self.word.split(), key=len))
        numbers: set[int] = set()
        for start in range(0, len(words), BAGS_AT_ONCE):
            for bag in (await chain.bags("words", words[start : start + BAGS_AT_ONCE]))[1]:
                numbers.update(numbers_in(bag.entries))
        return sorted(numbers)

    def _matches(self, record: Record) -> bool:
        if self.word:
            return self._words.found_in(record.words.decode())
        if self.since is not None:
            return record.time >= self.since * 1000
        return record.author == self.author if self.author else record.thread == self.thread

    @cached_property
    def _words(self) -> WordList:
        return WordList([self.word])


class Erasures:
    """A room's text-free notes of what moderators erased. They also bar what had not been learned yet."""

    def __init__(self, authors: Mapping[str, str], spans: Mapping[str, str]) -> None:
        self.fields = [f"erased-author:{one}" for one in authors] + [f"erased-span:{one}" for one in spans]
        self._authors = {author: float(until) for author, until in authors.items()}
        self._spans = [(float(since), float(until)) for since, until in spans.items()]

    def __bool__(self) -> bool:
        return bool(self.fields)

    @staticmethod
    def note(selection: Selection, asked: float) -> dict[str, float]:
        """The room's field for an erasure. One by word has none, since that would keep the word."""
        if selection.author:
            return {f"erased-author:{digest(selection.author).hex()}": asked}
        if selection.thread:
            return {f"deleted-thread:{selection.thread}": asked}
        return {} if selection.since is None else {f"erased-span:{selection.since}": asked}

    def cover(self, author: str, posted: float) -> bool:
        return posted <= self._authors.get(digest(author).hex(), -inf) or any(
            since <= posted <= until for since, until in self._spans
        )


async def erase(chain: Chain, selection: Selection, spare_after: float = inf) -> None:
    """Unlearn the selected messages, apart from any posted between `spare_after` and now."""
    async for some in selection.messages(chain):
        now = time()
        doomed = [stored for stored in some if not spare_after < stored.record.time / 1000 <= now]
        await unlearn(chain, doomed, for_good=True)


async def delete(room: Room, ids: Sequence[str]) -> dict[str, Stored]:
    """Unlearn messages for good, even ones that have not arrived yet.

    An id may be that of an edit. Such messages are returned, and not unlearned, for the caller to restore.
    """
    await room.refresh()
    if not room.id and room.learning:
        await room.amend()
    if not room.id:
        return {}
    for start in range(0, len(ids), ROLL_OFF_COUNT):
        await room.chain.write(marks=dict.fromkeys(ids[start : start + ROLL_OFF_COUNT], FOREVER))
    found = await room.chain.find(ids)
    if await unlearn(room.chain, [stored for id, stored in found.items() if stored.record.id == id]):
        await room.store.chores.scrub_routinely()
    return {stored.record.id: stored for stored in found.values() if stored.record.id not in found}


async def surplus(chain: Chain, settings: Settings) -> int:
    """How many messages these settings would not keep."""
    return max(len(await _expired(chain, settings)), await chain.size() - settings.keep)


async def roll_off(room: Room) -> int:
    """Unlearn what is past the room's `expire` and `keep`, and count it."""
    gone = 0
    async for some in room.chain.stream(await _expired(room.chain, room.settings)):
        await (
            room.refresh()
        )  # Meanwhile `expire` may have been raised, or a wipe may have reused the numbers.
        expiry = _expiry(room.settings)
        gone += await unlearn(room.chain, [stored for stored in some if stored.record.time <= expiry])
    while numbers := await timeline.oldest(room.chain, min(await _past_keep(room), ROLL_OFF_COUNT)):
        del numbers[await _past_keep(room) :]  # Another process may be rolling off too.
        gone += await unlearn(room.chain, await room.chain.fetch(sorted(numbers)))
    return gone


async def unlearn(chain: Chain, messages: Sequence[Stored], *, for_good: bool = False) -> int:
    count = 0
    for some in batches(messages, UNLEARNING_BYTES, lambda stored: len(stored.record.words)):
        while some:
            ids = [record.id for _, record in some]
            try:
                await chain.write(None, some, dict.fromkeys(ids, FOREVER) if for_good else None)
            except StaleError:  # Someone else edited or erased one of them meanwhile.
                some = list((await chain.find(ids)).values())
            else:
                count += len(some)
                break
    return count


async def _past_keep(room: Room) -> int:
    await room.refresh()
    return max(await room.chain.size() - room.settings.keep, 0)


async def _expired(chain: Chain, settings: Settings) -> Sequence[int]:
    return await timeline.between(chain, until=_expiry(settings)) if settings.expire else []


def _expiry(settings: Settings) -> float:
    """The time, in milliseconds, up to which messages are too old."""
    return (time() - settings.expire.total_seconds()) * 1000 if settings.expire else -inf
