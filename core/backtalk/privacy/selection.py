"""Which of a chain's messages an erasure takes."""

from collections.abc import AsyncIterator, Container, Sequence
from functools import cached_property

from backtalk.chain import searching, timeline
from backtalk.chain.chain import Chain
from backtalk.chain.record import Record, Stored, spaced
from backtalk.events import Frozen
from backtalk.pacing import paced
from backtalk.text.wordlist import WordList


class Selection(Frozen):
    """The messages of an author, of a thread, with a word (in its listed form), since a time, or by id."""

    author: str = ""
    thread: str = ""
    word: str = ""
    since: float | None = None
    ids: tuple[str, ...] = ()

    def __str__(self) -> str:
        """Its kind alone, never the word: this is logged."""
        kinds = {"author": self.author, "thread": self.thread, "word": self.word, "id": self.ids}
        return f"by {next((kind for kind, given in kinds.items() if given), 'time')}"

    async def count(self, chain: Chain, spared: Container[int] = ()) -> int:
        suspects = await self._suspects(chain)
        if not (self.word or spared):
            return len(suspects)
        sure = set() if spared else set(await chain.every_number("words", [self._as_stored]))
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
        if self.author:
            return await chain.every_number("authors", [self.author.encode(errors="replace")])
        if self.thread:
            return await chain.every_number("threads", [self.thread.encode()])
        if self.since is not None:
            return await timeline.between(chain, since=self.since * 1000)
        if self.word:
            return await self._with_traces_of_word(chain)
        return sorted({number for number, _ in (await chain.find(self.ids)).values()})

    async def _with_traces_of_word(self, chain: Chain) -> Sequence[int]:
        if self._words.needs_every_message:
            return await timeline.everything(chain)
        await chain.backlog.catch_up()
        words = {self._as_stored}
        async for some in searching.vocabulary(chain):
            words.update(map(str.encode, self._words.traces_among(some)))
        return sorted({*await chain.every_number("words", list(words)), *await chain.leaving()})

    def _matches(self, record: Record) -> bool:
        """A wipe may have given the suspects' numbers to other messages."""
        if self.author or self.thread:
            return record.author == self.author if self.author else record.thread == self.thread
        if self.since is not None:
            return record.time >= self.since * 1000
        if self.word:
            return spaced([self._as_stored]) in record.words or self._words.found_in(record.text)
        return record.id in self.ids

    @cached_property
    def _as_stored(self) -> bytes:
        return self.word.encode(errors="surrogatepass")

    @cached_property
    def _words(self) -> WordList:
        return WordList([self.word])
