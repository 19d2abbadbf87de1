"""The voice of a channel: sentences, answers and imitations."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from backtalk.chain import census
from backtalk.chain.chain import Chain
from backtalk.chain.excerpt import Excerpt, Trail
from backtalk.chain.indexes import START
from backtalk.errors import NothingToSayError
from backtalk.speech import judge
from backtalk.speech.sources import AuthorReader, Source, source_for
from backtalk.speech.splicing import splices
from backtalk.speech.topic import Topic
from backtalk.text import marks
from backtalk.text.cleaning import LONGEST_MESSAGE, own_words, printable
from backtalk.text.wordlist import WordList, plain_form

ROUNDS = ((2, 4), (2, 12), (1, 10))
"""The order and the number of walks of each try. Order 1 is for when order 2 can only repeat people."""
PERSISTENCE = ((2, 100), (1, 100))
"""More tries, for when not even a repeat has been short enough and free of blocked words."""
RAW_ROUNDS = 20
REMEMBERED = 32


class Candidate(NamedTuple):
    words: list[bytes]
    excerpt: Excerpt
    trail: Trail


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
    by_author: AuthorReader = census.by_author

    async def say(self, seed: str = "", author: str | None = None) -> str:
        """A good sentence that holds the seed, from everyone's messages or from one author's."""
        return (await self.say_several(seed, author))[0]

    async def say_several(self, seed: str = "", author: str | None = None, count: int = 1) -> list[str]:
        source = await source_for(self.chain, self._phrase(seed), author, self.rng, self.by_author)
        sentences = []
        for _ in range(count):
            sentence = await _Choice(self, whole_chain=author is None).among_walks(source)
            if sentence is None:
                raise await source.silence(self.length)
            sentences.append(sentence)
        return sentences

    async def answer(self, prompt: str) -> str:
        """A sentence on the prompt's topic, or on any if none of its words is known."""
        words = plain_form(own_words(prompt[:LONGEST_MESSAGE])).encode().split()
        topic = await Topic.of(self.chain, words, self.rng)
        choice = _Choice(self, prompt=judge.spaced(words), merit=lambda said: 8 * topic.aptness(said))
        if sentence := await choice.among(topic.related, splices(topic, self.order, self.length)):
            return sentence
        telling = next((word for word in topic.weights if not self.blocked.found_in(word.decode())), b"")
        for start in (telling, b"") if telling else (b"",):
            source = await source_for(self.chain, start, None, self.rng)
            if sentence := await choice.among_walks(source):
                return sentence
        raise await source.silence(self.length)

    async def raw(self, seed: str = "", author: str | None = None, count: int = 1) -> list[str]:
        """Plain walks, in proportion to what was learned. Only those with a blocked word are left out."""
        source = await source_for(self.chain, self._phrase(seed) or START, author, self.rng, self.by_author)
        sentences: list[str] = []
        failures = 0
        while len(sentences) < count:
            excerpt, trails = await source.walk(self.order, count - len(sentences) + failures)
            allowed = [text for text in map(excerpt.spell, trails) if not self.blocked.found_in(text)]
            sentences += allowed
            failures = 0 if allowed else failures + 1
            if failures > RAW_ROUNDS:
                raise await source.silence()
        return sentences[:count]

    def _phrase(self, seed: str) -> bytes:
        if len(seed) > LONGEST_MESSAGE:
            raise NothingToSayError(f"That seed is too long: I read up to {LONGEST_MESSAGE:,} characters.")
        if self.blocked.found_in(seed):
            raise NothingToSayError("That word is blocked here.")
        phrase = plain_form(" ".join(printable(seed).split())).encode()
        if phrase.count(b" ") >= self.length:
            raise NothingToSayError(
                f"That seed is longer than my replies here, of up to {self.length} words."
            )
        return phrase


@dataclass
class _Choice:
    """The search for one reply. A fresh one ends it; the least bad repeat is kept as a last resort."""

    speaker: Speaker
    whole_chain: bool = True
    prompt: bytes = b""
    merit: Callable[[Sequence[bytes]], float] | None = None
    repeats: dict[int, tuple[tuple[bool, bool], Candidate]] = field(default_factory=dict)

    async def among_walks(self, source: Source) -> str | None:
        for attempt, (order, walks) in enumerate(ROUNDS + PERSISTENCE):
            if attempt >= len(ROUNDS) and self.repeats:
                break
            excerpt, trails = await source.walk(min(order, self.speaker.order), walks)
            trails = [judge.without_cycles(excerpt, trail, keeping=source.start) for trail in trails]
            if sentence := await self.among(excerpt, trails):
                return sentence
        for _, candidate in sorted(self.repeats.values(), key=lambda repeat: repeat[0]):
            if sentence := self._uttered(candidate):
                return sentence
        return None

    async def among(self, excerpt: Excerpt, trails: list[Trail]) -> str | None:
        for candidate in self._ranked(excerpt, trails):
            words = candidate.words
            if self.speaker.blocked.found_in(b" ".join(words).decode()):
                continue
            identity = hash(tuple(words))
            faults = (judge.copies(words, self.prompt), identity in self.speaker.said)
            if any(faults) or judge.copies(words, excerpt.text) or await self._said_elsewhere(words):
                self.repeats.setdefault(identity, (faults, candidate))
            elif sentence := self._uttered(candidate):
                return sentence
        return None

    def _ranked(self, excerpt: Excerpt, trails: list[Trail]) -> Iterator[Candidate]:
        scored = {}
        for trail in trails:
            words = excerpt.words_of(trail)
            if len(words) <= self.speaker.length:
                merit = self.merit(words) if self.merit else judge.naturalness(len(words))
                scored[merit + 0.1 * self.speaker.rng.random()] = Candidate(words, excerpt, trail)
        return map(scored.__getitem__, sorted(scored, reverse=True))

    async def _said_elsewhere(self, words: list[bytes]) -> bool:
        """Whether a message that the walk did not visit says much the same."""
        core = judge.core(words)
        if len(core) < 2 or not self.whole_chain:
            return False
        suspects = await self.speaker.chain.holding(core, most=50, pages=2)
        return any(judge.copies(words, record.words) for _, record in suspects)

    def _uttered(self, candidate: Candidate) -> str | None:
        speaker = self.speaker
        text = candidate.excerpt.spell(candidate.trail)
        if len(text) > judge.most_characters(speaker.length):
            return None
        text = marks.disarmed(marks.balanced(text), speaker.prefix)
        if not text or speaker.blocked.found_in(text):
            return None
        speaker.said.append(hash(tuple(candidate.words)))
        return text
