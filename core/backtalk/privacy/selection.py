"""Which of a chain's messages an erasure takes."""

from collections.abc import AsyncIterator, Container, Sequence
from functools import cached_property
from typing import Any

from pydantic import model_validator

from backtalk.chain import searching, timeline
from backtalk.chain.chain import Chain
from backtalk.chain.record import Record, Stored, spaced
from backtalk.events import Frozen
from backtalk.pacing import paced
from backtalk.text.wordlist import WordList


class Selection(Frozen):
    """The messages for which all the given fields hold. If one is given empty, or none is, there are none.

    A `word` is in its listed form. Of several words, a message needs only one. `since` is in seconds.
    """

    author: str = ""
    thread: str = ""
    word: str | tuple[str, ...] = ""
    since: float | None = None
    ids: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _nothing_if_one_is_empty(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """An unknown author or an empty list must not widen an erasure."""
        return {} if any(value in ("", (), []) for value in fields.values()) else fields

    @property
    def criteria(self) -> list[str]:
        """The names of the fields that are given."""
        return list(self.model_dump(exclude_defaults=True))

    @property
    def words(self) -> list[str]:
        return list(filter(None, [self.word] if isinstance(self.word, str) else self.word))

    def __str__(self) -> str:
        """Which fields it has, without their values, since this is logged."""
        return "by " + " and ".join(
            {"since": "time", "ids": "id"}.get(name, name) for name in self.criteria or ["ids"]
        )

    def takes(self, author: str, thread: str, time: float, text: str) -> bool:
        """Whether it matches something that is not a message, such as a timer, and so has no id."""
        is_in_scope = bool(self.criteria) and not self.ids and self._is_from(author, thread, time * 1000)
        return is_in_scope and (not self.word or self._listed.found_in(text))

    async def count(self, chain: Chain, spared: Container[int] = ()) -> int:
        suspects = await self._suspects(chain)
        is_indexed = len(self.criteria) == 1 and not spared
        if is_indexed and not self.word:
            return len(suspects)
        sure = set(await chain.every_number("words", self._as_stored)) if is_indexed else set()
        doubtful = [number for number in suspects if number not in sure]
        return len(sure) + sum([len(some) async for some in self._among(chain, doubtful, spared)])

    async def messages(self, chain: Chain, spared: Container[int] = ()) -> AsyncIterator[list[Stored]]:
        """The messages, apart from any whose time, in milliseconds, is `spared`."""
        began = await chain.upcoming() if self.word else 0
        async for some in self._among(chain, await self._suspects(chain), spared):
            yield some
        if self.word:  # No mark keeps a word out, so an edit may have moved one of them meanwhile.
            async for some in self._among(chain, range(began, await chain.upcoming()), spared):
                yield some

    async def _among(
        self, chain: Chain, suspects: Sequence[int], spared: Container[int]
    ) -> AsyncIterator[list[Stored]]:
        async for some in chain.stream(suspects):
            yield [
                one
                async for one in paced(some)
                if one.record.time not in spared and self._matches(one.record)
            ]

    async def _suspects(self, chain: Chain) -> Sequence[int]:
        """The numbers of the messages that may match, from the narrowest index."""
        if self.ids:
            return sorted({number for number, _ in (await chain.find(self.ids)).values()})
        if self.author:
            return await chain.every_number("authors", [self.author.encode(errors="replace")])
        if self.thread:
            return await chain.every_number("threads", [self.thread.encode()])
        if self.since is not None:
            return await timeline.between(chain, since=self.since * 1000)
        return await self._with_traces_of_word(chain) if self.word else []

    async def _with_traces_of_word(self, chain: Chain) -> Sequence[int]:
        if self._listed.needs_every_message:
            return await timeline.everything(chain)
        await chain.backlog.catch_up()
        words = set(self._as_stored)
        async for some in searching.vocabulary(chain):
            words.update(map(str.encode, self._listed.traces_among(some)))
        return sorted({*await chain.every_number("words", list(words)), *await chain.leaving()})

    def _matches(self, record: Record) -> bool:
        if (self.ids and record.id not in self._ids) or not self._is_from(
            record.author, record.thread, record.time
        ):
            return False
        return (
            not self.word
            or any(spaced([word]) in record.words for word in self._as_stored)
            or self._listed.found_in(record.text)
        )

    def _is_from(self, author: str, thread: str, milliseconds: float) -> bool:
        is_recent = self.since is None or milliseconds >= self.since * 1000
        return is_recent and self.author in ("", author) and self.thread in ("", thread)

    @cached_property
    def _ids(self) -> frozenset[str]:
        return frozenset(self.ids)

    @cached_property
    def _as_stored(self) -> list[bytes]:
        return [word.encode(errors="surrogatepass") for word in self.words]

    @cached_property
    def _listed(self) -> WordList:
        return WordList(self.words)


def between(earlier: float, later: float) -> range:
    """The milliseconds after one time, up to and including another. An erasure can spare them."""
    return range(round(min(earlier, later) * 1000) + 1, round(later * 1000) + 1)
