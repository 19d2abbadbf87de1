"""The search for one reply among many walks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from backtalk.chain.excerpt import Excerpt, Trail
from backtalk.speech import judge
from backtalk.speech.sentence import Sentence
from backtalk.speech.sources import Source
from backtalk.speech.spelling import postable
from backtalk.speech.topic import Topic

if TYPE_CHECKING:
    from backtalk.speech.speaker import Speaker

ROUNDS = ((2, 4), (2, 12), (1, 10))
"""The order and the number of walks of each try. Order 1 is for when order 2 can only repeat people."""
PERSISTENCE = ((2, 100), (1, 100))
"""More tries, for when not even a repeat has been short enough and free of blocked words."""
UNSPACED_WALKS = 40


class Candidate(NamedTuple):
    words: list[bytes]
    excerpt: Excerpt
    trail: Trail


@dataclass
class Choice:
    """A fresh sentence ends the search; the least bad repeat is kept as a last resort."""

    speaker: Speaker
    whole_chain: bool = True
    prompt: bytes = b""
    merit: Callable[[Sequence[bytes]], float] | None = None
    repeats: dict[int, tuple[tuple[bool, bool], Candidate]] = field(default_factory=dict)

    async def among_walks(self, source: Source) -> Sentence | None:
        for attempt, (order, walks) in enumerate(ROUNDS + PERSISTENCE):
            if attempt >= len(ROUNDS) and self.repeats:
                break
            excerpt, trails = await source.walk(min(order, self.speaker.order), walks)
            sample = excerpt.words_of(trails[0]) if trails and not attempt else []
            sentence = await self._with_more_context(source, sample)
            if sentence := sentence or await self.among(excerpt, trails, source.start):
                return sentence
        for _, candidate in sorted(self.repeats.values(), key=lambda repeat: repeat[0]):
            if sentence := self._uttered(candidate):
                return sentence
        return None

    async def _with_more_context(self, source: Source, sample: list[bytes]) -> Sentence | None:
        """If a sample walk is unspaced, walk with longer states through messages that are like it."""
        excerpt, like = source.theirs, source.start.split() or sample
        for order in self.speaker.longer_orders(sample):
            excerpt = excerpt or (await Topic.of(source.chain, like, source.rng)).related
            trails = excerpt.walk(source.start, order=order, walks=UNSPACED_WALKS, rng=source.rng)
            if sentence := await self.among(excerpt, trails, source.start):
                return sentence
        return None

    async def among(self, excerpt: Excerpt, trails: list[Trail], seed: bytes = b"") -> Sentence | None:
        trails = [judge.without_cycles(excerpt, trail, keeping=seed) for trail in trails]
        for candidate in self._ranked(excerpt, trails):
            words = candidate.words
            if self.speaker.blocked.found_in(b" ".join(words).decode()):
                continue
            identity = hash(tuple(words))
            faults = (judge.copies(words, self.prompt), self.speaker.said.repeats(words))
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

    def _uttered(self, candidate: Candidate) -> Sentence | None:
        speaker = self.speaker
        text = postable(candidate.excerpt, candidate.trail, prefix=speaker.prefix, links=speaker.links)
        if not 0 < len(text) <= judge.most_characters(speaker.length) or speaker.blocked.found_in(text):
            return None
        speaker.said.note(candidate.words)
        return Sentence.of(text, candidate.excerpt, candidate.trail)
