"""Where walks come from, the whole chain or one author's messages, and why there are sometimes none."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from random import Random

from backtalk.chain import contents
from backtalk.chain.chain import Chain, Stored
from backtalk.chain.excerpt import Excerpt, Trail
from backtalk.errors import NothingToSayError
from backtalk.text.counting import counted
from backtalk.text.withholding import withheld

PHRASE_SAMPLE = 100
MOST_WALKS = 200
LONGEST_QUOTED = 40

AuthorReader = Callable[[Chain, str], Awaitable[Excerpt]]


@dataclass
class Source:
    """Walks through a word or phrase. `walk.lua` explains `start` and `among`."""

    chain: Chain
    start: bytes
    rng: Random
    among: Sequence[Stored] = ()
    theirs: Excerpt | None = None

    async def walk(self, order: int, walks: int) -> tuple[Excerpt, list[Trail]]:
        walks = min(walks, MOST_WALKS)
        if self.theirs:
            return self.theirs, self.theirs.walk(self.start, order=order, walks=walks, rng=self.rng)
        return await self.chain.walk(self.start, order=order, walks=walks, rng=self.rng, among=self.among)

    async def silence(self, length: int = 0) -> NothingToSayError:
        """Why no walk would do."""
        word = self.start.strip()
        messages, [bag] = await self.chain.bags("words", [word], pages=0)
        if not messages:
            return NothingToSayError("I have not learned anything here yet: I need a few messages first.")
        if word and not bag.size and not self.among:
            return NothingToSayError(f"I don't know the {_named(word)} here.")
        short = f" of up to {counted(length, 'word')}" if length else ""
        return NothingToSayError(f"I found no sentence{short} that I may say here.")


async def source_for(
    chain: Chain, start: bytes, author: str | None, rng: Random, by_author: AuthorReader = contents.by_author
) -> Source:
    source = Source(chain, start, rng)
    if author is not None:
        source.theirs = await by_author(chain, author)
        if not source.theirs.records:
            raise NothingToSayError("I have learned nothing from that person here.")
        if start.strip() and not source.theirs.holds([start]):
            raise NothingToSayError(f"I don't know the {_named(start)} from them.")
    if b" " in start:
        source.among = await chain.holding(start.split(), PHRASE_SAMPLE)
        if not source.among:
            raise await source.silence()
    return source


def _named(phrase: bytes) -> str:
    text = phrase.decode()
    kind = "phrase" if " " in text else "word"
    # Only an ASCII phrase is quoted, since folding puts spaces into scripts that have none.
    return (
        f"{kind} “{text}”"
        if len(text) <= LONGEST_QUOTED
        and (text.isascii() or kind == "word")
        and not withheld(text, links=False)
        else f"{kind} that you gave"
    )
