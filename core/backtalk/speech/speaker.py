"""The voice of a channel: sentences, answers and imitations."""

from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from random import Random

from backtalk.chain import census
from backtalk.chain.chain import Chain
from backtalk.chain.excerpt import Excerpt, Trail
from backtalk.chain.indexes import START
from backtalk.errors import NothingToSayError
from backtalk.speech import judge
from backtalk.speech.topic import Topic
from backtalk.text import marks
from backtalk.text.cleaning import LONGEST_MESSAGE, own_words, printable
from backtalk.text.wordlist import WordList, plain_form

Walker = Callable[[int, int], Awaitable[tuple[Excerpt, list[Trail]]]]
"""Given an order and a count, it makes that many walks."""

ROUNDS = ((2, 8), (2, 40), (1, 40))
"""The order and the number of walks of each try. Order 1 is for when order 2 can only repeat people."""
PHRASE_SAMPLE = 200
REMEMBERED = 32
EMPTY = "I have not learned anything here yet: I need a few messages first."


@dataclass
class Speaker:
    chain: Chain
    length: int = 30
    order: int = 2
    prefix: str = "!"
    blocked: WordList = field(default_factory=WordList)
    rng: Random = field(default_factory=Random)
    said: deque[int] = field(default_factory=lambda: deque(maxlen=REMEMBERED))
    """Hashes of the latest replies, which are not to be repeated."""

    async def say(self, seed: str = "", author: str | None = None) -> str:
        """A good sentence that holds the seed, from everyone's messages or from one author's."""
        phrase = self._phrase(seed)
        return await self._choose(await self._walker(phrase, author), seed, phrase, Topic(), author is None)

    async def answer(self, prompt: str) -> str:
        """A sentence on the prompt's topic, or on any if none of its words is known."""
        words = plain_form(own_words(prompt[:LONGEST_MESSAGE])).encode().split()
        topic = await Topic.of(self.chain, words, self.rng)
        telling = [word for word in topic.weights if not self.blocked.found_in(word.decode())][:3]

        async def walk(order: int, walks: int) -> tuple[Excerpt, list[Trail]]:
            return topic.related, [
                trail
                for word in telling
                for trail in topic.related.walk(word, order=order, walks=walks * 3, rng=self.rng)
            ]

        try:
            return await self._choose(walk, "", b"", topic, whole_chain=True)
        except NothingToSayError:
            return await self.say()

    async def raw(self, seed: str = "", author: str | None = None, count: int = 1) -> list[str]:
        """Plain walks, in proportion to what was learned. Only those with a blocked word are left out."""
        phrase = self._phrase(seed)
        walk = await self._walker(phrase or START, author)
        sentences: list[str] = []
        failures = 0
        while len(sentences) < count:
            excerpt, trails = await walk(self.order, min(count - len(sentences) + failures, 200))
            allowed = [text for text in map(excerpt.spell, trails) if not self.blocked.found_in(text)]
            sentences += allowed
            failures = 0 if allowed else failures + 1
            if failures > 20:
                raise await self._silence(seed, phrase)
        return sentences[:count]

    def _phrase(self, seed: str) -> bytes:
        phrase = plain_form(" ".join(printable(seed[:LONGEST_MESSAGE]).split())).encode()
        if self.blocked.found_in(seed):
            raise NothingToSayError("That word is blocked here.")
        if phrase.count(b" ") >= self.length:
            raise NothingToSayError(f"A seed can have {self.length} words at most, as that is my limit here.")
        return phrase

    async def _walker(self, start: bytes, author: str | None) -> Walker:
        if author is not None:
            theirs = await census.by_author(self.chain, author)
            if not theirs.records:
                raise NothingToSayError("I have learned nothing from that person here.")
            if start.strip() and not theirs.holds([start]):
                raise NothingToSayError(f"I have not heard them say {_quoted(start.decode())} here.")

            async def walk_theirs(order: int, walks: int) -> tuple[Excerpt, list[Trail]]:
                return theirs, theirs.walk(start, order=order, walks=walks, rng=self.rng)

            return walk_theirs

        among = await self.chain.holding(start.split(), PHRASE_SAMPLE) if b" " in start else []

        async def walk_all(order: int, walks: int) -> tuple[Excerpt, list[Trail]]:
            if b" " in start and not among:
                return Excerpt([]), []
            return await self.chain.walk(start, order=order, walks=walks, rng=self.rng, among=among)

        return walk_all

    async def _choose(self, walk: Walker, seed: str, phrase: bytes, topic: Topic, whole_chain: bool) -> str:
        echo = b" %b " % b" ".join(topic.prompt)
        repeats: list[tuple[bool, bool, list[bytes], str]] = []
        for order, walks in ROUNDS:
            excerpt, trails = await walk(min(order, self.order), walks)
            for words, trail in self._ranked(excerpt, trails, phrase, topic):
                stale, echoes = hash(tuple(words)) in self.said, judge.copies(words, echo)
                text = self._presentable(excerpt.spell(trail))
                if not text:
                    continue
                if (
                    stale
                    or echoes
                    or judge.copies(words, excerpt.text)
                    or (whole_chain and await self._known(words))
                ):
                    repeats.append((echoes, stale, words, text))
                else:
                    return self._remembered(words, text)
        if not repeats:
            raise await self._silence(seed, phrase)
        *_, words, text = min(repeats, key=lambda repeat: repeat[:2])
        return self._remembered(words, text)

    def _ranked(
        self, excerpt: Excerpt, trails: list[Trail], phrase: bytes, topic: Topic
    ) -> Iterator[tuple[list[bytes], Trail]]:
        scored = {}
        for walked in trails:
            trail = judge.without_cycles(excerpt, walked)
            if phrase and b" %b " % phrase not in b" %b " % b" ".join(excerpt.words_of(trail)):
                trail = walked
            words = excerpt.words_of(trail)
            if len(words) <= self.length:
                score = 3 * topic.coverage(words) + judge.naturalness(len(words)) + 0.2 * self.rng.random()
                scored[tuple(words)] = (score, words, trail)
        for _, words, trail in sorted(scored.values(), reverse=True):
            yield words, trail

    async def _known(self, words: list[bytes]) -> bool:
        """Whether a message that the walk did not visit says much the same."""
        core = judge.core(words)
        if len(core) < 2:
            return False
        return any(
            judge.copies(words, record.words) for _, record in await self.chain.holding(core, 50, pages=4)
        )

    def _presentable(self, text: str) -> str:
        text = marks.disarmed(marks.balanced(text), self.prefix)
        return "" if self.blocked.found_in(text) else text

    def _remembered(self, words: list[bytes], text: str) -> str:
        self.said.append(hash(tuple(words)))
        return text

    async def _silence(self, seed: str, phrase: bytes) -> NothingToSayError:
        """The reason why there is nothing to say."""
        words = phrase.split()
        messages, bags = await self.chain.bags("words", words, pages=0)
        unknown = [word for word, bag in zip(words, bags, strict=True) if not bag.size]
        if not messages:
            return NothingToSayError(EMPTY)
        if len(words) == 1 and unknown:
            return NothingToSayError(f"I don't know the word {_quoted(phrase.decode())} here.")
        if len(words) > 1 and not await self.chain.holding(words, 1):
            return NothingToSayError(f"I don't know the phrase {_quoted(seed)} here.")
        return NothingToSayError(f"I found no sentence of up to {self.length} words that I may say here.")


def _quoted(text: str) -> str:
    text = " ".join(printable(text).split())
    return f"“{text}”" if len(text) <= 40 else "that you gave"
